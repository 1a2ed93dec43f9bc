#include "sampler/record/wait_errors.h"

#include <sched.h>
#include <string.h>

#include "resolve/base/containers.h"

#define MIXED_UP_FROM_AFAR (8 * MICROSECOND)
#define PEEKS_PER_CPU_CHECK 4
#define MAX_CPU_CHECKS 64
#define SHARINGS_PER_SIGHTING 4 // A thread that we wake on our CPU mostly moves to another.
#define MIN_PEEKS 4 // At the rarer kind,
#define MAX_RATIO 8 // and the most at the other for each of those.

bool wait_count_is_mixed(const struct wait_count *count)
{
	uint64_t fewer = MIN(count->sleep_peeks, count->other_peeks);
	return fewer >= MIN_PEEKS &&
	       MAX(count->sleep_peeks, count->other_peeks) <= MAX_RATIO * fewer;
}

void wait_errors_count(struct wait_errors *errors, struct wait_count *count, int64_t waits,
		       bool may_mix)
{
	errors->blind += waits * BLIND_TIME;
	count->unjudged += may_mix ? waits : 0;
	if (!wait_count_is_mixed(count) || !count->cpu_checks)
		return;
	// On the thread's CPU, our timer also ends a sleep that is within its slack.
	unsigned shared = MIN(count->shared_cpu_checks * SHARINGS_PER_SIGHTING, count->cpu_checks);
	int64_t from_slack = (MIXED_UP_TIME - MIXED_UP_FROM_AFAR) * shared / count->cpu_checks;
	errors->mixed_up += count->unjudged * (MIXED_UP_FROM_AFAR + from_slack);
	count->unjudged = 0;
}

static void check_cpu(struct wait_count *count, const struct task *task)
{
	struct task_stat stat;
	if (!task_read_stat(task, &stat))
		return;
	count->shared_cpu_checks += stat.cpu == sched_getcpu();
	if (++count->cpu_checks == MAX_CPU_CHECKS) {
		count->cpu_checks /= 2;
		count->shared_cpu_checks /= 2;
	}
}

void wait_count_peek(struct wait_count *count, const struct task *task, const char *call)
{
	if (call && strstr(call, "nanosleep"))
		count->sleep_peeks++;
	else if (call)
		count->other_peeks++;
	if (call && wait_count_is_mixed(count) &&
	    (count->sleep_peeks + count->other_peeks) % PEEKS_PER_CPU_CHECK == 0)
		check_cpu(count, task);
}
