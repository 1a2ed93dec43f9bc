#include "sampler/record/discovery.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "sampler/record/admission.h"
#include "sampler/record/events.h"

#define LISTING_PACE ((struct pace){ .share = 50, .max_gap = SECOND })
#define PROCESSES_PER_TICK 16

static void remove_unlisted(struct thread_table *table, const struct recorded_process *process,
			    int64_t now)
{
	each_thread_of(thread, process) {
		// A listing can miss a thread when another exits meanwhile.
		struct schedstat stat;
		if (thread->listing.round != process->listing.round &&
		    !task_read_schedstat(&thread->task, &stat) &&
		    (!thread->perf.covered_at || thread->listing.missed))
			thread_table_remove(table, thread, now);
		else
			thread->listing.missed = thread->listing.round != process->listing.round;
	}
}

void discovery_update(struct recording *recording, struct recorded_process *process, int64_t now)
{
	process_table_wake(&recording->processes, process);
	if (!process->listing.thread_ended &&
	    process_count_threads(process->target) == process->threads + process->listing.dead) {
		process->listing.complete_at = now;
		return;
	}
	if (!pacer_is_due(&process->listing.pacer, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	process->listing.round++;
	process->listing.thread_ended = false;
	process->listing.dead = 0;
	pid_t *tids = process_list_threads(process->target);
	// Threads that perf follows from birth, or to their end, are announced by its records.
	events_drain(recording, clock_now());
	process_table_wake(&recording->processes, process);
	vec_each(tid, tids)
		process->listing.dead += !admission_add_thread(recording, process, *tid, now) &&
					 *tid == process->pid;
	arrfree(tids);
	process->listing.complete_at = now;
	remove_unlisted(&recording->table, process, now);
	pacer_charge(&process->listing.pacer, LISTING_PACE, clock_thread_cpu() - cpu_before);
}

static void list_children(struct recording *recording, int64_t now)
{
	int64_t cpu_before = clock_thread_cpu();
	pid_t *pids = NULL;
	hash_each(process, recording->processes.all)
		arrput(pids, process->pid);
	size_t known = arrlenu(pids);
	descendants_add(&recording->discovery.descendants, &pids);
	pacer_charge(&recording->discovery.searches, LISTING_PACE, clock_thread_cpu() - cpu_before);
	if (arrlenu(pids) > known)
		events_drain(recording, clock_now());
	for (size_t i = known; i < arrlenu(pids); i++) {
		if (process_table_find(&recording->processes, pids[i]))
			continue;
		struct error *error = process_table_attach(&recording->processes, pids[i]);
		// It is tried again, until there is room for it.
		if (error && error->code == EMFILE)
			descendants_defer(&recording->discovery.descendants, pids[i]);
		if (!error)
			discovery_update(recording,
					 process_table_find(&recording->processes, pids[i]), now);
		else if (error->code != ESRCH)
			recording_warn(recording, error);
		else
			error_destroy(error);
	}
	arrfree(pids);
}

void discovery_tick(struct recording *recording, int64_t now)
{
	if (recording->settings.children && pacer_is_due(&recording->discovery.searches, now))
		list_children(recording, now);
	for (size_t turns = MIN(HASH_COUNT(recording->processes.all), PROCESSES_PER_TICK); turns--;)
		discovery_update(recording, process_table_next_in_turn(&recording->processes), now);
}
