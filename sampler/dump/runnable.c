#include "sampler/dump/runnable.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define MIN_QUEUED MILLISECOND
#define COUNTER_LAG                                                                                \
	(10 * MILLISECOND) // A running thread's CPU time is updated at least this often.
#define NOTABLE_PERCENT 10

// /proc says "running" for both, so this goes by what the thread got while we were capturing it.
void gathering_begin_runnable(struct gathering *gathering)
{
	struct runnable_watch *watch = &gathering->runnable;
	vec_each(dumped, gathering->threads) {
		if (dumped->stat.state != 'R' ||
		    !task_read_schedstat(&dumped->task, &dumped->first_counters) || watch->began_at)
			continue;
		*watch = (struct runnable_watch){
			.began_at = clock_now(),
			.own_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID),
			.quota = cpu_quota_read(gathering->process->proc.dir_fd, CGROUP_MOUNTS),
		};
	}
}

static bool has_waited(const struct runnable_watch *watch, const struct dumped_thread *dumped)
{
	const struct schedstat *before = &dumped->first_counters;
	struct schedstat after;
	if (!before->slices || !task_read_schedstat(&dumped->task, &after))
		return false;
	int64_t elapsed = clock_now() - watch->began_at;
	// A wait for a CPU is counted only once it is over.
	if (after.slices == before->slices)
		return after.running == before->running && elapsed > 2 * COUNTER_LAG;
	// We may have taken its CPU ourselves.
	int64_t queued = after.ready - before->ready -
			 (clock_read(CLOCK_PROCESS_CPUTIME_ID) - watch->own_cpu);
	return queued > MAX(after.running - before->running, MIN_QUEUED);
}

void gathering_find_runnable(struct gathering *gathering)
{
	const struct runnable_watch *watch = &gathering->runnable;
	vec_each(dumped, gathering->threads) {
		bool waited = dumped->thread->state == 'R' && has_waited(watch, dumped);
		pthread_mutex_lock(gathering->lock);
		dumped->thread->waits_for_cpu = waited;
		pthread_mutex_unlock(gathering->lock);
	}
	if (watch->quota.cpus <= 0)
		return;
	struct cpu_quota quota = cpu_quota_read(gathering->process->proc.dir_fd, CGROUP_MOUNTS);
	int64_t percent = 100 * quota.throttled_periods / MAX(quota.periods, 1);
	if (percent < NOTABLE_PERCENT && quota.throttled_periods <= watch->quota.throttled_periods)
		return;
	pthread_mutex_lock(gathering->lock);
	gathering->snapshot->cpu_quota = quota.cpus;
	gathering->snapshot->throttled_percent = (int)MAX(percent, 1);
	pthread_mutex_unlock(gathering->lock);
}
