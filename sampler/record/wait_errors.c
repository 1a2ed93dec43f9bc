#include "sampler/record/wait_errors.h"

#include <sched.h>
#include <string.h>

#include "resolve/base/containers.h"

#define MIXED_UP_FROM_AFAR (8 * MICROSECOND)
#define MISSED_PERCENT 175 // Of the time in which stops are outrun.
#define PEEKS_PER_CPU_CHECK 2
#define MAX_CPU_CHECKS 64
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
	count->may_mix = may_mix;
	if (!wait_count_is_mixed(count) || !count->cpu_checks)
		return;
	// On the thread's CPU, our timer also ends a sleep that is within its slack.
	int64_t from_slack = MIXED_UP_TIME * count->shared_cpu_checks / count->cpu_checks;
	errors->mixed_up += count->unjudged * MAX(from_slack, MIXED_UP_FROM_AFAR);
	count->unjudged = 0;
}

// Stops that are called off at the last look do not show as outrun, but widen the gap as well.
void wait_errors_count_outrun(struct wait_errors *errors, int64_t time)
{
	errors->outrun += time * MISSED_PERCENT / 100;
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
	if (!call)
		return;
	if (!strstr(call, "nanosleep"))
		count->other_peeks++;
	else if (++count->sleep_peeks % PEEKS_PER_CPU_CHECK == 0 && count->may_mix &&
		 wait_count_is_mixed(count))
		check_cpu(count, task);
}
