#include "resolve/runtime/merge.h"

#include "resolve/base/containers.h"

static bool holds(const struct runtime *runtime, const struct frame *frames, size_t index,
		  uint64_t address)
{
	return frames[index].module == runtime->memory.module && address < frames[index].cfa &&
	       (!index || address >= frames[index - 1].cfa);
}

static struct frame frame_of(struct site *site)
{
	return (struct frame){ .site = site, .via = VIA_RUNTIME };
}

static struct frame copy_frame(const struct runtime_frame *source, struct trace *owner)
{
	struct frame frame = frame_of(source->site);
	struct variable *variables = NULL;
	vec_each(variable, source->variables)
		arrput(variables, *variable);
	frame.variables = variable_store_keep(&owner->store, variables);
	return frame;
}

// False if some frames belong to no native frame, although none of those is missing.
static bool interleave(const struct runtime *runtime, const struct runtime_stack *stack,
		       struct trace *native, enum frames_mode mode, struct frame **ret)
{
	size_t count = arrlenu(stack->frames);
	size_t next = 0;
	for (size_t i = 0; i < arrlenu(native->frames); i++) {
		struct frame frame = native->frames[i];
		for (;
		     next < count && holds(runtime, native->frames, i, stack->frames[next].anchor);
		     next++) {
			arrput(*ret, copy_frame(&stack->frames[next], native));
			frame.is_plumbing = mode == FRAMES_MIXED;
		}
		arrput(*ret, frame);
	}
	if (next < count && native->end == END_COMPLETE)
		return false;
	// Where the native frames end early, the interpreted ones still go on to the root.
	for (; next < count; next++)
		arrput(*ret, copy_frame(&stack->frames[next], native));
	return true;
}

static void give_up(const struct runtime *runtime, struct trace *trace, const char *problem)
{
	trace->runtime_label = runtime->type->unread_label;
	trace->runtime_problem = problem;
}

static void finish(struct runtime *runtime, enum frames_mode mode, struct trace *trace)
{
	if (arrlenu(trace->frames) > runtime->max_frames) {
		arrsetlen(trace->frames, runtime->max_frames);
		trace->end = END_FRAME_LIMIT;
	}
	if (mode == FRAMES_MIXED && runtime->type->mark_plumbing)
		runtime->type->mark_plumbing(runtime, trace);
}

void runtime_merge(struct runtime *runtime, struct runtime_stack *stack, enum frames_mode mode,
		   struct trace *trace)
{
	bool is_read = stack && stack->is_read;
	trace->holds_gil = is_read && stack->holds_gil;
	if (!is_read || stack->problem) {
		if (!runtime_interprets(runtime, trace))
			return;
		trace->needs_stop = !is_read;
		give_up(runtime, trace,
			is_read ? stack->problem
				: "they can be read only while the thread is stopped or blocked");
		return;
	}
	if (!arrlen(stack->frames))
		return;
	if (runtime->type->anchor)
		runtime->type->anchor(runtime, trace, stack);
	struct frame *mixed = NULL;
	arrsetcap(mixed, arrlenu(trace->frames) + arrlenu(stack->frames));
	if (!interleave(runtime, stack, trace, mode, &mixed)) {
		arrfree(mixed);
		give_up(runtime, trace, "they do not fit the native stack");
		return;
	}
	arrfree(trace->frames);
	trace->frames = mixed;
	finish(runtime, mode, trace);
}

void runtime_merge_placed(struct runtime *runtime, const struct placed_site *placed,
			  enum frames_mode mode, struct trace *trace)
{
	size_t physical = arrlenu(trace->frames);
	size_t left = arrlenu(placed);
	if (!left)
		return;
	(void)arraddnptr(trace->frames, left);
	// From the root, so that each frame moves once.
	for (; left; left--) {
		for (; physical > placed[left - 1].index; physical--)
			trace->frames[physical - 1 + left] = trace->frames[physical - 1];
		trace->frames[physical + left - 1] = frame_of(placed[left - 1].site);
	}
	finish(runtime, mode, trace);
}

void runtime_label_gil_wait(struct runtime *runtime, pid_t tid, uint64_t address,
			    struct trace *trace)
{
	if (!arrlen(trace->frames) ||
	    runtime_describe_wait(runtime, tid, address, NULL).kind != RUNTIME_WAIT_GIL)
		return;
	bool hides = false;
	vec_each(frame, trace->frames)
		hides |= frame->is_plumbing;
	// The label takes the place of the C library's frames and the interpreter's.
	vec_each(frame, trace->frames) {
		if (!hides || (frame->module != trace->frames[0].module &&
			       frame->module != runtime->memory.module))
			break;
		frame->is_plumbing = true;
	}
	arrput(trace->frames, (struct frame){ 0 });
	memmove(trace->frames + 1, trace->frames,
		(arrlenu(trace->frames) - 1) * sizeof(*trace->frames));
	trace->frames[0] = frame_of(catalog_label(runtime->catalog, "[waiting for the GIL]"));
}
