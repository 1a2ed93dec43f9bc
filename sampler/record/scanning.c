#include "sampler/record/scanning.h"

#include "sampler/record/discovery.h"
#include "sampler/record/events.h"
#include "sampler/record/stall_finding.h"

#define TURN_INTERVAL MILLISECOND // One process has its turn this often,
#define MAX_ROUND SECOND // or sooner, so that each has one within this time.
#define STALL_TURNS 1024 // A stall may begin at any tick, in any process.
#define RESYNC_TURNS 256
#define MAX_TICK (2 * MILLISECOND)
#define POLL_INTERVAL MILLISECOND // Of a process that runs, one idle thread is polled this often.
#define ACCOUNT_INTERVAL (100 * MILLISECOND)

static bool is_idle_and_polled(const struct recorded_thread *thread)
{
	return thread->selected && !thread->active && thread->ledger.is_polled;
}

// Their counters are as they were at the last poll.
static void extend_waits(struct recording *recording, struct recorded_process *process, int64_t now)
{
	each_thread_of(thread, process) {
		if (!is_idle_and_polled(thread) ||
		    now - thread->ledger.account.until < ACCOUNT_INTERVAL)
			continue;
		struct schedstat stat = thread->ledger.polled.stat;
		stalls_on_reading(recording, thread, now, &stat);
		polled_ledger_poll(&thread->ledger.polled, now, &stat);
	}
}

static void poll_threads(struct recording *recording, struct recorded_process *process, int64_t now)
{
	process->scan.next_poll_at = now;
	each_thread_of(thread, process) {
		if (is_idle_and_polled(thread)) {
			thread_table_queue_visit(&recording->table, thread);
			process->scan.next_poll_at += POLL_INTERVAL;
		}
		// One that runs in short bursts is seldom caught at it. As in peeking.c, the record
		// of its birth gets time to arrive.
		if (thread->active_at && thread->polling.seen_running)
			events_cover_late(recording, thread);
		thread->polling.seen_running |= thread->active_at != 0;
	}
}

static void scan(struct recording *recording, struct recorded_process *process)
{
	bool is_polled = process->uncovered || !recording->perf.with_switches;
	if (!is_polled && !process->resync_due)
		return;
	int64_t now = clock_now();
	int64_t cpu_time = tasks_cpu_time(process->pid);
	if (process->resync_due) {
		bool has_run = cpu_time != process->scan.synced_cpu_time;
		process->scan.synced_cpu_time = cpu_time;
		events_resync(recording, process, has_run);
	}
	bool needs_polls = is_polled && cpu_time != process->scan.polled_cpu_time;
	if (needs_polls && now >= process->scan.next_poll_at) {
		process->scan.polled_cpu_time = cpu_time;
		poll_threads(recording, process, now);
	} else if (is_polled && !needs_polls) {
		extend_waits(recording, process, now);
	}
	// A listing that its pacer has put off leaves the time of the last complete one as it was.
	if (needs_polls || process->listing.thread_ended || process->scan.needs_listing) {
		discovery_update(recording, process, now);
		process->scan.needs_listing = process->listing.complete_at != now;
	}
}

void scanning_tick(struct recording *recording, int64_t interval)
{
	size_t count = HASH_COUNT(recording->processes.all);
	size_t *resync_turns = &recording->discovery.resync_turns;
	if (recording->perf.resync_due)
		*resync_turns = count;
	recording->perf.resync_due = false;
	size_t turns = MIN(*resync_turns, RESYNC_TURNS);
	if (recording->table.uncovered || !recording->perf.with_switches) {
		int64_t gap = MIN(TURN_INTERVAL, MAX_ROUND / (int64_t)MAX(count, 1));
		size_t due = (size_t)howmany(MIN(interval, MAX_ROUND), gap);
		turns = MAX(MAX(turns, due), recording->settings.sought_stalls ? STALL_TURNS : 0);
	}
	int64_t now = clock_now();
	for (turns = MIN(turns, count); turns && clock_now() - now < MAX_TICK; turns--) {
		scan(recording, process_table_next_in_turn(&recording->processes));
		*resync_turns -= *resync_turns > 0;
	}
}
