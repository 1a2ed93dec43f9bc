#include "sampler/record/wait_errors.h"

#include <sched.h>

#include "resolve/base/containers.h"

#define MIXED_UP_FROM_AFAR (8 * MICROSECOND)
#define MISSED_PERCENT 175 // Of the time in which stops are outrun.
#define PEEKS_PER_CPU_CHECK 2
#define MAX_CPU_CHECKS 64
#define JUDGED_TIME (20 * MILLISECOND) // At once, so as not to estimate at every poll.
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) // For hashing.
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

void wait_errors_count_skew(struct wait_errors *errors, struct wait_count *count, int64_t time)
{
	if (!sleep_skew_is_possible(&count->skew))
		return;
	count->unjudged_time += time;
	if (count->unjudged_time < JUDGED_TIME)
		return;
	double shared = (double)count->shared_cpu_checks / MAX(count->cpu_checks, 1);
	// As measured: a thread that is only sometimes on our CPU was often apart from our timer.
	double share = sleep_skew_share(&count->skew, shared * shared);
	if (share <= 0)
		return;
	double in_sleeps =
		(double)count->sleep_peeks / (double)(count->sleep_peeks + count->other_peeks);
	errors->skewed += (int64_t)((double)count->unjudged_time * in_sleeps * share);
	count->unjudged_time = 0;
}

// Returns whether the thread is on our CPU.
static bool check_cpu(struct wait_count *count, const struct task *task)
{
	struct task_stat stat;
	if (!task_read_stat(task, &stat))
		return false;
	bool shared = stat.cpu == sched_getcpu();
	count->shared_cpu_checks += shared;
	if (++count->cpu_checks == MAX_CPU_CHECKS) {
		count->cpu_checks /= 2;
		count->shared_cpu_checks /= 2;
	}
	return shared;
}

void wait_count_sleep(struct wait_count *count, const struct task *task, const struct stack *stack,
		      int64_t length)
{
	struct skewed_sleep *sleep = stack ? sleep_skew_peek(&count->skew, stack) : NULL;
	bool may_be_skewed = sleep_skew_is_possible(&count->skew);
	if (++count->sleep_peeks % PEEKS_PER_CPU_CHECK || !count->may_mix ||
	    !(may_be_skewed || wait_count_is_mixed(count)))
		return;
	// On our CPU, the thread cannot have run on and changed the call's arguments.
	if (check_cpu(count, task) && may_be_skewed && sleep)
		skewed_sleep_measure(sleep, length);
}

static uint64_t bit_of(uint64_t place)
{
	return UINT64_C(1) << (place * GOLDEN_RATIO >> 58);
}

void wait_count_long_timeout(struct wait_count *count, uint64_t place)
{
	count->long_timeouts |= bit_of(place);
	count->sleep_peeks = 0; // They may have been at that place.
	count->other_peeks = 1;
}

bool wait_count_has_long_timeout(const struct wait_count *count, uint64_t place)
{
	return count->long_timeouts & bit_of(place);
}
