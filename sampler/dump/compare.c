#include "sampler/dump/compare.h"

#include "resolve/base/containers.h"

// The innermost address of a thread that spins is never the same twice. Nor, in generated code,
// are the lines that it stands for.
static size_t first_caller(const struct trace *trace)
{
	size_t top = trace_kernel_depth(trace);
	size_t depth = arrlenu(trace->frames);
	size_t physical = top;
	while (physical < depth && trace->frames[physical].site->kind == SITE_RUNTIME)
		physical++;
	if (physical + 1 < depth && trace->frames[physical].site->kind == SITE_GENERATED)
		return physical + 1;
	return top + (depth - top > 1);
}

// An interpreter is at the same address whichever function it runs.
static bool is_same_call(const struct frame *a, const struct frame *b)
{
	if (a->site->kind != SITE_RUNTIME || b->site->kind != SITE_RUNTIME)
		return a->pc.v == b->pc.v;
	const struct source_frame *left = atomic_load(&a->site->naming)->frames;
	const struct source_frame *right = atomic_load(&b->site->naming)->frames;
	return strcmp(left->function, right->function) == 0;
}

static bool has_same_callers(const struct trace *a, const struct trace *b)
{
	size_t i = first_caller(a);
	size_t j = first_caller(b);
	if (arrlenu(a->frames) - i != arrlenu(b->frames) - j)
		return false;
	for (; i < arrlenu(a->frames); i++, j++) {
		if (!is_same_call(&a->frames[i], &b->frames[j]))
			return false;
	}
	return true;
}

static enum movement movement_between(const struct thread_snapshot *before,
				      const struct thread_snapshot *now)
{
	// After a stop, the count is read late enough to miss a step to another call like the last.
	bool elsewhere = thread_snapshot_complete(before) && thread_snapshot_complete(now) &&
			 !has_same_callers(&before->trace, &now->trace);
	if (!elsewhere && now->progress.first_slices &&
	    now->progress.first_slices == before->progress.last_slices)
		return MOVEMENT_NONE;
	if (!trace_user_depth(&now->trace) || !trace_user_depth(&before->trace))
		return MOVEMENT_UNKNOWN;
	return has_same_callers(&before->trace, &now->trace) ? MOVEMENT_IN_PLACE : MOVEMENT_ONWARD;
}

void snapshot_compare(struct snapshot *later, const struct snapshot *earlier)
{
	vec_each(thread, later->threads) {
		const struct thread_snapshot *before = snapshot_find_thread(earlier, thread->tid);
		enum movement movement =
			before && before->progress.start_time == thread->progress.start_time
				? movement_between(before, thread)
				: MOVEMENT_UNKNOWN;
		if (!movement)
			continue;
		thread->progress.movement = MAX(movement, before->progress.movement);
		thread->progress.dumps = MAX(before->progress.dumps, 1) + 1;
	}
}
