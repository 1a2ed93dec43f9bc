#include "sampler/capture/scheduling.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define SAME_SWITCH MICROSECOND
#define RECHECK_INTERVAL (100 * MILLISECOND)

// struct sched_attr, which older C libraries lack.
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

void scheduling_be_punctual(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	// Since Linux 6.12, a thread that asks for a short slice preempts others when it wakes.
	struct scheduling scheduling = { .size = sizeof(scheduling),
					 .policy = SCHED_OTHER,
					 .nice = getpriority(PRIO_PROCESS, 0),
					 .runtime = 100 * MICROSECOND };
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

struct wakeup scheduling_note_wakeup(int64_t due, bool with_switch)
{
	struct wakeup wakeup = { .due = due, .at = clock_now() };
	struct task_switches own;
	if (with_switch && task_read_own_switches(&own))
		wakeup.switched_at = own.accounted_at;
	return wakeup;
}

bool scheduling_pin(struct pinning *pinning, int cpu)
{
	if (!pinning->pinned)
		pinning->pinned =
			sched_getaffinity(0, sizeof(pinning->before), &pinning->before) == 0;
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET((size_t)cpu, &set);
	return pinning->pinned && CPU_ISSET((size_t)cpu, &pinning->before) &&
	       sched_setaffinity(0, sizeof(set), &set) == 0;
}

void scheduling_unpin(struct pinning *pinning)
{
	if (pinning->pinned)
		sched_setaffinity(0, sizeof(pinning->before), &pinning->before);
	pinning->pinned = false;
}

enum run_place scheduling_locate(struct queue_watch *watch, const struct task *task,
				 const struct schedstat *stat, const struct wakeup *wakeup)
{
	struct task_switches switches;
	if (!task_read_switches(task, &switches))
		return RUN_PLACE_UNKNOWN;
	// A thread on a CPU has arrived once more than it has left. The kernel misses an arrival
	// now and then, which shows as a difference that is neither 0 nor 1.
	int64_t departed = (int64_t)(switches.departures - stat->slices);
	// If it has run between the two readings, to believe them would hide its later waits.
	struct schedstat now;
	if (departed > watch->uncounted &&
	    (!task_read_schedstat(task, &now) || now.slices != stat->slices))
		return RUN_PLACE_UNKNOWN;
	watch->uncounted = MIN(MAX(watch->uncounted, departed), departed + 1);
	// A switch stamps both of its threads with the same time.
	bool displaced = llabs(switches.accounted_at - wakeup->switched_at) <= SAME_SWITCH;
	watch->stat = *stat;
	watch->queued_at = departed == watch->uncounted && !displaced ? clock_now() : 0;
	if (displaced)
		return RUN_PLACE_DISPLACED;
	return watch->queued_at ? RUN_PLACE_QUEUE : RUN_PLACE_CPU;
}

bool scheduling_is_still_queued(const struct queue_watch *watch, const struct schedstat *stat)
{
	return watch->queued_at && clock_now() - watch->queued_at < RECHECK_INTERVAL &&
	       stat->slices == watch->stat.slices && stat->running == watch->stat.running;
}
