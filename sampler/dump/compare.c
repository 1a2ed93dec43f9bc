#include "sampler/dump/compare.h"

#include "resolve/base/containers.h"

// The innermost address of a thread that spins is never the same twice.
static bool has_same_callers(const struct trace *a, const struct trace *b)
{
	size_t depth = trace_user_depth(a);
	if (depth != trace_user_depth(b))
		return false;
	size_t top_a = trace_kernel_depth(a);
	size_t top_b = trace_kernel_depth(b);
	for (size_t i = depth > 1; i < depth; i++) {
		if (a->frames[top_a + i].pc.v != b->frames[top_b + i].pc.v)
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
