#include "resolve/unwind/unwinder.h"

#include <errno.h>

#include "resolve/base/containers.h"
#include "resolve/runtime/registry.h"
#include "resolve/unwind/libunwind.h"
#include "resolve/unwind/runtime_walk.h"
#include "resolve/values/thread_state.h"

struct unwinder {
	struct catalog *catalog;
	struct rule_cache *cache;
	enum walker_kind walker;
	struct libunwind *libunwind; // NULL unless it was chosen.
	size_t max_frames;
	enum frames_mode frames;
	bool names_plumbing;
	bool locals;
	struct runtime_stack runtime_stack; // Of a thread that is held.
	struct runtime_walk runtime_walk;
};

struct unwinder *unwinder_create(struct catalog *catalog, const struct unwind_settings *settings)
{
	struct unwinder *unwinder = XNEW(struct unwinder);
	*unwinder = (struct unwinder){
		.catalog = catalog,
		.cache = rule_cache_create(settings->debug_dirs),
		.walker = settings->walker,
		.libunwind = settings->walker == WALKER_LIBUNWIND ? libunwind_create() : NULL,
		.max_frames = settings->max_frames,
		.frames = settings->frames,
		.names_plumbing = settings->names_plumbing,
		.locals = settings->locals,
	};
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	libunwind_destroy(unwinder->libunwind);
	rule_cache_destroy(unwinder->cache);
	runtime_stack_release(&unwinder->runtime_stack);
	runtime_walk_release(&unwinder->runtime_walk);
	free(unwinder);
}

bool unwinder_reads_locals(const struct unwinder *unwinder)
{
	return unwinder->locals;
}

void unwinder_forget_rules(struct unwinder *unwinder)
{
	rule_cache_clear(unwinder->cache);
}

struct error *unwinder_check(const struct unwinder *unwinder, const struct arch *arch)
{
	if (unwinder->walker == WALKER_LIBUNWIND && !unwinder->libunwind)
		return error_new(
			ENOENT,
			"libunwind cannot be loaded; install libunwind8, or leave out --unwinder");
	if (!unwinder->libunwind || libunwind_supports(arch))
		return NULL;
	return error_new(ENOTSUP,
			 "libunwind cannot unwind %s code on this host; leave out --unwinder",
			 arch->name);
}

static void add_heap_frames(struct unwinder *unwinder, struct runtime *runtime,
			    const struct capture *capture, struct trace *trace)
{
	if (unwinder->frames == FRAMES_MIXED && !unwinder->names_plumbing &&
	    !runtime->shares_module)
		runtime->memory.module->image->use->symbols_suffice = true;
	runtime->reads_locals = unwinder_reads_locals(unwinder);
	struct runtime_stack *stack = capture->runtime_stack;
	if (capture->held_tid && runtime_interprets(runtime, trace)) {
		stack = &unwinder->runtime_stack;
		// Other threads may change what its variables point to.
		runtime_read_stack(runtime, capture->held_tid,
				   runtime->reads_locals ? 0 : capture->time, stack);
	}
	runtime_merge(runtime, stack, unwinder->frames, trace);
}

static void keep_state(const struct space *space, const struct capture *capture,
		       struct trace *trace)
{
	struct thread_state *state = trace->state;
	size_t count = MIN(arrlenu(trace->frames), MAX_FRAMES_WITH_VALUES);
	thread_state_set_registers(state, 0, &capture->regs, UINT64_MAX);
	for (size_t i = 0; i < count; i++) {
		if (i == arrlenu(state->frames))
			arrput(state->frames, (struct frame_state){ 0 });
		state->frames[i].module = trace->frames[i].module;
		state->frames[i].site = trace->frames[i].site;
		state->frames[i].stated_cfa = trace->frames[i].cfa;
		// A chain of frame pointers may have passed over the caller.
		if (i + 1 < arrlenu(trace->frames) && trace->frames[i + 1].via != VIA_FRAME_POINTER)
			state->frames[i].cfa = trace->frames[i].cfa;
	}
	thread_state_keep_memory(state, space, capture);
	if (capture->faulted)
		trace->registers = registers_list(capture->arch, &capture->regs, &trace->store);
}

// With the help of @runtime, if that is not NULL and can give any.
static void walk(struct unwinder *unwinder, struct space *space, const struct capture *capture,
		 struct runtime *runtime, struct trace *ret)
{
	struct walk_request request = { unwinder->catalog, unwinder->cache, space, capture,
					.max_frames = unwinder->max_frames };
	if (runtime_begin_steps(runtime)) {
		request.runtime = &unwinder->runtime_walk;
		request.runtime->runtime = runtime;
		request.runtime->mode = unwinder->frames;
		vec_clear(request.runtime->placed);
		request.stepped_code = runtime->stepped_code;
		if (request.stepped_code.end.v)
			request.stepped_image = runtime->memory.module->image;
	}
	if (unwinder->locals)
		trace_release(ret);
	*ret = (struct trace){ .frames = ret->frames };
	if (unwinder->locals) {
		ret->state = XCNEW(struct thread_state);
		ret->state->arch = capture->arch;
	}
	// The target may exec a program of another architecture after the check.
	if (unwinder->libunwind && libunwind_supports(capture->arch))
		libunwind_walk(unwinder->libunwind, &request, ret);
	else
		walk_by_rules(&request, ret);
	if (unwinder->locals)
		keep_state(space, capture, ret);
	if (request.runtime)
		runtime_merge_placed(runtime, request.runtime->placed, unwinder->frames, ret);
}

void unwinder_attach(struct unwinder *unwinder, struct space *space)
{
	if (unwinder->frames != FRAMES_NATIVE)
		runtime_attach(unwinder->catalog, space, unwinder->max_frames);
}

void unwinder_walk(struct unwinder *unwinder, struct space *space, const struct capture *capture,
		   struct trace *ret)
{
	bool reads_runtime = unwinder->frames != FRAMES_NATIVE;
	struct runtime *runtime = reads_runtime ? space_runtime(space) : NULL;
	walk(unwinder, space, capture, runtime, ret);
	if (reads_runtime && (!runtime || runtime->type->gives_way)) {
		runtime = runtime_detect(unwinder->catalog, space, ret, unwinder->max_frames);
		if (runtime)
			runtime->shows_plumbing = unwinder->frames == FRAMES_ALL;
		if (runtime && runtime->type->step)
			walk(unwinder, space, capture, runtime, ret);
	}
	if (runtime_has_heap_frames(runtime))
		add_heap_frames(unwinder, runtime, capture, ret);
}
