#include "sampler/record/scope_listing.h"

#include "sampler/record/admission.h"
#include "sampler/record/discovery.h"
#include "sampler/record/events.h"

#define LISTING_PACE ((struct pace){ 400, .min_gap = 100 * MILLISECOND, .max_gap = 5 * SECOND })
#define RELAXED_LISTING_PACE ((struct pace){ 2000, .min_gap = 250 * MILLISECOND })
#define MAX_TICK (5 * MILLISECOND) // Of CPU time. The other newcomers wait for the next.

// Returns whether it has got to the end of @pids.
static bool take_up_newcomers(struct recording *recording, const pid_t *pids, int64_t now)
{
	int64_t cpu_before = 0;
	vec_each(pid, pids) {
		if (process_table_find(&recording->processes, *pid) ||
		    admission_awaits_retry(&recording->admission, *pid, now))
			continue;
		// A child that perf follows from birth is announced by its records.
		if (!cpu_before) {
			cpu_before = clock_thread_cpu();
			events_drain(recording, clock_now());
		} else if (recording->table.begun_at &&
			   clock_thread_cpu() - cpu_before > MAX_TICK) {
			return false;
		}
		if (process_table_find(&recording->processes, *pid))
			continue;
		struct recorded_process *process = admission_take_up(recording, *pid, now);
		if (process)
			discovery_update(recording, process, clock_now());
	}
	return true;
}

static bool is_absent(const struct recording *recording, const struct recorded_process *process)
{
	return process->admission_round != recording->admission.round && process->threads;
}

// They have left the cgroup, or exited. A listing also misses one that is moved within the scope.
static void let_go_if_absent(struct recording *recording)
{
	bool any = false;
	hash_each(process, recording->processes.all)
		any |= is_absent(recording, process);
	if (!any)
		return;
	pid_t *pids = scope_list(&recording->admission.scope);
	int64_t now = clock_now();
	vec_each(pid, pids) {
		struct recorded_process *process = process_table_find(&recording->processes, *pid);
		if (process)
			process->admission_round = recording->admission.round;
	}
	hash_each(process, recording->processes.all) {
		if (is_absent(recording, process))
			process_table_let_go(&recording->processes, process, now);
	}
	arrfree(pids);
}

void scope_listing_tick(struct recording *recording, int64_t now)
{
	struct admission *admission = &recording->admission;
	if (!pacer_is_due(&admission->listings, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	// perf reports an exit for one that runs a setuid program. It is judged anew once dropped.
	hash_each(process, recording->processes.all) {
		if (!process->threads)
			process_table_let_go(&recording->processes, process, now);
	}
	pid_t *pids = scope_list(&admission->scope);
	admission_mark_listed(recording, pids);
	let_go_if_absent(recording);
	int64_t cost = clock_thread_cpu() - cpu_before;
	if (take_up_newcomers(recording, pids, now))
		pacer_charge(&admission->listings,
			     recording->perf.on_cpus ? RELAXED_LISTING_PACE : LISTING_PACE, cost);
	arrfree(pids);
}
