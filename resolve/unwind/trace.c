#include "resolve/unwind/trace.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/values/thread_state.h"

int frame_compare(const struct frame *a, const struct frame *b)
{
	int order = COMPARE(a->pc.v, b->pc.v) ?: COMPARE(a->site->kind, b->site->kind);
	if (order || (a->site->kind != SITE_KERNEL && a->site->kind != SITE_RUNTIME))
		return order;
	// These have no address of their own, but their strings are interned.
	const struct source_frame *left = atomic_load(&a->site->naming)->frames;
	const struct source_frame *right = atomic_load(&b->site->naming)->frames;
	order = COMPARE((uintptr_t)left->function, (uintptr_t)right->function);
	order = order ?: COMPARE((uintptr_t)left->file, (uintptr_t)right->file);
	return order ?: COMPARE(left->line, right->line);
}

int frame_compare_with_values(const struct frame *a, const struct frame *b)
{
	return frame_compare(a, b) ?: variables_compare(a->variables, b->variables);
}

const char *trace_end_text(enum trace_end end)
{
	static const char *const texts[] = {
		[END_COMPLETE] = "complete",
		[END_NO_RULE] = "no unwind information",
		[END_REGISTER_MISSING] = "a register was not captured",
		[END_STACK_MISSING] = "stack memory is missing",
		[END_NOT_CODE] = "the next address is not in code",
		[END_NOT_RETURN] = "the next address follows no call",
		[END_LOOP] = "the frames form a loop",
		[END_FRAME_LIMIT] = "too many frames; raise --max-frames",
		[END_MAPS_CHANGED] = "a library was loaded or unloaded meanwhile",
		[END_RUNNING] = "it is running",
		[END_ENTERING_HANDLER] = "the callers are being replaced by an exception's handler",
		[END_CODE_REPLACED] = "the generated code was replaced meanwhile",
		[END_CALLER_MISSING] = "one caller is unknown: the link register was not captured",
	};
	return texts[end];
}

const char *frame_via_text(enum frame_via via)
{
	static const char *const texts[] = {
		[VIA_REGISTERS] = "registers", [VIA_CFI] = "cfi",
		[VIA_CODE] = "code",	       [VIA_FRAME_POINTER] = "frame-pointer",
		[VIA_UNKNOWN] = "unknown",     [VIA_KERNEL] = "kernel",
		[VIA_RUNTIME] = "runtime",     [VIA_TAIL_CALL] = "tail-call",
		[VIA_LAYOUT] = "layout",
	};
	return texts[via];
}

size_t trace_kernel_depth(const struct trace *trace)
{
	size_t depth = 0;
	while (depth < arrlenu(trace->frames) && trace->frames[depth].site->kind == SITE_KERNEL)
		depth++;
	return depth;
}

size_t trace_user_depth(const struct trace *trace)
{
	return arrlenu(trace->frames) - trace_kernel_depth(trace);
}

void trace_prepend(struct trace *trace, const struct frame *frames)
{
	if (!arrlen(frames))
		return;
	size_t depth = arrlenu(trace->frames);
	(void)arraddnptr(trace->frames, arrlenu(frames));
	memmove(trace->frames + arrlen(frames), trace->frames, depth * sizeof(*frames));
	memcpy(trace->frames, frames, arrlenu(frames) * sizeof(*frames));
}

void trace_release(struct trace *trace)
{
	arrfree(trace->frames);
	variable_store_release(&trace->store);
	thread_state_destroy(TAKE(trace->state));
}

bool trace_has_loose_code(const struct trace *trace)
{
	vec_each(frame, trace->frames) {
		if (frame->site->kind == SITE_GENERATED || (frame->module && !frame->module->image))
			return true;
	}
	return false;
}
