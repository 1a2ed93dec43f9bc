#include "sampler/capture/woken.h"

#include "resolve/base/clock.h"

#define LEAVING_TIME (25 * MICROSECOND) // From getting a CPU, with cold caches.

bool woken_has_left(const struct schedstat *in_wait, const struct schedstat *later)
{
	// Counters that go back are another thread's.
	return later->running < in_wait->running ||
	       later->running - in_wait->running >= LEAVING_TIME;
}

bool woken_await_leaving(const struct task *task, const struct schedstat *in_wait,
			 struct schedstat *stat)
{
	if (stat->running != in_wait->running || stat->slices == in_wait->slices)
		return woken_has_left(in_wait, stat);
	// It has a CPU, and its time there is not counted until it leaves or the kernel ticks.
	for (int64_t end = clock_now() + LEAVING_TIME; clock_now() < end;)
		;
	return task_read_schedstat(task, stat) &&
	       (stat->running == in_wait->running || woken_has_left(in_wait, stat));
}
