#include "sampler/record/events.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/target/refusal.h"
#include "sampler/target/unwinding.h"

#define MAX_SWITCHES_PER_SECOND 20000
#define SHORTFALL_WINDOW 32 // Samples. If an eighth of them fall short, perf's copy is too small.
#define LATE_COVER_SHARE 4 // One part in this many descriptors is kept for threads that wake later.

static void request_resync(struct recording *recording, struct recorded_process *process)
{
	process->resync_due = recording->perf.resync_due = true;
}

static void resync_all(struct recording *recording)
{
	hash_each(process, recording->processes.all)
		request_resync(recording, process);
}

static bool cover(struct recording *recording, struct recorded_thread *thread, size_t reserve)
{
	size_t cost = perf_stream_cost(recording->perf.stream);
	errno = EMFILE;
	if (recording->perf.spare_fds < cost + reserve ||
	    !perf_stream_cover(recording->perf.stream, thread->task.tid))
		return false;
	recording->perf.spare_fds -= cost;
	recording->table.kernel_hidden = perf_stream_hides_kernel(recording->perf.stream);
	struct schedstat stat;
	if (thread->status.state != 'R' && task_read_schedstat(&thread->task, &stat))
		thread->perf.asleep_slices = stat.slices;
	int64_t now = clock_now();
	thread_table_set_covered(&recording->table, thread, now);
	thread_table_reopen(&recording->table, thread, now, recording_polls(recording, thread));
	return true;
}

struct error *events_open(struct recording *recording, bool from_exec)
{
	struct perf_settings settings = { .period = recording->settings.period,
					  .with_switches = recording->perf.with_switches,
					  .with_kernel = recording->settings.kernel,
					  .with_children = recording->settings.children,
					  .from_exec = from_exec };
	struct error *error = perf_stream_open(&settings, &recording->perf.stream);
	if (error)
		return error;
	recording->perf.spare_fds = recording->perf.fd_limit;
	size_t reserve = 0;
	int code = ESRCH;
	hash_each(thread, recording->table.threads) {
		if (cover(recording, thread, reserve))
			reserve = recording->perf.fd_limit / LATE_COVER_SHARE;
		else if (errno != ESRCH)
			code = errno;
	}
	// What was mapped before perf began to report would be missed.
	if (!from_exec)
		resync_all(recording);
	recording->perf.awaits_exec = from_exec;
	if (recording->perf.spare_fds < recording->perf.fd_limit)
		return NULL;
	perf_stream_close(TAKE(recording->perf.stream));
	return refusal_perf_open(code);
}

bool events_cover_late(struct recording *recording, struct recorded_thread *thread)
{
	if (!recording->perf.stream || thread->perf.covered_at || !cover(recording, thread, 0))
		return false;
	if (!thread->process->uncovered)
		request_resync(recording, thread->process);
	return true;
}

static void watch_for_shortfall(struct recording *recording, struct recorded_thread *thread,
				const struct capture *capture)
{
	const struct trace *trace = &recording->trace;
	if (trace->end == END_STACK_MISSING) {
		thread->perf.shortfalls++;
		copy_plan_extend(&thread->plan, thread->process->target, capture, trace->missing);
	}
	if (++thread->perf.samples == SHORTFALL_WINDOW)
		thread->perf.samples = thread->perf.shortfalls = 0;
	if (thread->perf.shortfalls < SHORTFALL_WINDOW / 8 ||
	    recording->settings.sampler != SAMPLER_AUTO || thread->process->stops.retry_at ||
	    thread->process->peek_refused)
		return;
	thread->perf.falls_short = true;
	thread_table_reopen(&recording->table, thread, capture->time, true);
}

static const struct stack *top_of_sample(struct recording *recording, struct bytes callchain)
{
	if (!callchain.size)
		return NULL;
	kernel_frames_of_sample(&recording->perf.kernel_symbols, callchain,
				recording->stacks.catalog, &recording->kernel_frames);
	return stacks_add_top(&recording->stacks, recording->kernel_frames, NULL);
}

static void on_sample(struct recording *recording, struct recorded_thread *thread,
		      const struct perf_record *record)
{
	thread->perf.in_exec &= record->in_kernel;
	if (thread->perf.falls_short)
		return;
	const struct stack *stack = recording->accounting.kernel;
	if (record->capture.arch && !thread->perf.in_exec) {
		struct recorded_process *process = thread->process;
		bool reported = !process->uncovered && !process->resync_due &&
				record->time > process->maps_trusted_from;
		process_unwind(process->target, &record->capture,
			       reported ? MAPS_REPORTED : MAPS_POLLED, &recording->trace);
		if (recording->trace.end == END_MAPS_CHANGED)
			return;
		stack = thread->status.stack =
			stacks_add(&recording->stacks, top_of_sample(recording, record->callchain),
				   &recording->trace);
	}
	thread->status.state = 'R';
	thread->status.wait = (struct wait){ 0 };
	recording->stats.samples++;
	recording->stats.methods |= CAPTURE_PERF;
	ledger_sample(&thread->ledger, record->time, stack);
	if (thread->ledger.is_polled)
		thread_table_activate(&recording->table, thread, record->time);
	if (stack != recording->accounting.kernel)
		watch_for_shortfall(recording, thread, &record->capture);
}

static void on_switch(struct recording *recording, struct recorded_thread *thread, int64_t time,
		      enum phase phase)
{
	if (!thread->ledger.is_polled)
		switch_ledger_switch(&thread->ledger.switched, time, phase);
	if (phase != PHASE_BLOCKED)
		return;
	recording->perf.blocked_at = time;
	thread_table_activate(&recording->table, thread, time);
}

static void on_fork(struct recording *recording, struct recorded_process *process,
		    const struct perf_record *record)
{
	struct thread_table *table = &recording->table;
	const struct recorded_thread *parent = thread_table_find(table, record->parent_tid);
	struct recorded_thread *thread = thread_table_find(table, record->tid);
	// A parent that was still being covered has passed on only some of its events.
	if (!parent || !parent->perf.covered_at || parent->perf.covered_at > record->time)
		return;
	// A process of this ID is an earlier one, unless /proc has shown us the child first.
	bool found_first =
		thread && (!thread->perf.covered_at || thread->perf.covered_at > record->time);
	if (record->pid == record->tid && !found_first && recording->settings.children) {
		struct error *error = process_table_add_child(
			&recording->processes, parent->process, record->pid, record->time);
		if (error)
			recording_warn(recording, error);
		process = process_table_find(&recording->processes, record->pid);
		thread = NULL;
	}
	if (!process || (thread && thread->perf.covered_at))
		return;
	recording->perf.resync_due |= process->resync_due;
	if (!thread)
		thread = thread_table_add(table, process, record->tid);
	thread->listing.round = process->listing.round;
	thread_table_set_covered(table, thread, record->time);
	thread_table_reopen(table, thread, record->time, recording_polls(recording, thread));
	thread_table_rename(table, thread, parent->status.name, record->time,
			    recording_polls(recording, thread));
	if (!thread->ledger.is_polled)
		thread->ledger.account.phase = PHASE_PREEMPTED;
}

static void on_exec(struct recording *recording, struct recorded_process *process,
		    struct recorded_thread *leader, const struct perf_record *record)
{
	struct thread_table *table = &recording->table;
	// perf has sampled the program from here on, however late our thread has started.
	if (recording->perf.awaits_exec && table->begun_at > record->time)
		thread_table_begin(table, record->time);
	recording->perf.awaits_exec = false;
	// Whichever thread called it now has the leader's ID, and is the only one.
	hash_each(thread, table->threads) {
		if (thread->process == process && thread != leader && thread->perf.covered_at &&
		    thread->perf.covered_at < record->time)
			thread_table_remove(table, thread, record->time);
	}
	process_note_exec(process->target);
	process_table_follow_exec(&recording->processes, process, record->time);
	if (!leader) {
		leader = thread_table_add(table, process, record->tid);
		thread_table_set_covered(table, leader, record->time);
	}
	thread_table_rename(table, leader, record->name, record->time,
			    recording_polls(recording, leader));
	leader->plan = (struct copy_plan){ 0 };
	leader->perf.in_exec = true;
}

static void on_map(struct process *target, struct recorded_thread *thread, struct mapping *mapping)
{
	space_map(target->space, mapping);
	// An exec maps the vDSO last.
	if (thread && strcmp(mapping->path, "[vdso]") == 0)
		thread->perf.in_exec = false;
}

static bool has_slept_throughout(const struct recorded_thread *thread)
{
	const struct ledger *ledger = &thread->ledger;
	bool was_asleep = ledger->switched.wait_known || ledger->switched.peeked_stack ||
			  ledger->account.phase == PHASE_UNKNOWN;
	struct schedstat stat;
	return was_asleep && task_read_schedstat(&thread->task, &stat) &&
	       stat.slices == thread->perf.asleep_slices;
}

// Threads that were asleep throughout are unharmed, but any other may have changed its phase.
static void on_lost(struct recording *recording, const struct perf_record *record)
{
	recording->stats.lost += record->lost;
	resync_all(recording);
	hash_each(thread, recording->table.threads) {
		if (!thread->selected || thread->ledger.is_polled || has_slept_throughout(thread))
			continue;
		switch_ledger_lose(&thread->ledger.switched, record->time);
		thread_table_activate(&recording->table, thread, record->time);
	}
}

static void on_record(void *context, struct perf_record *record)
{
	struct recording *recording = context;
	struct recorded_thread *thread = thread_table_find(&recording->table, record->tid);
	struct recorded_process *process =
		thread && thread->process->pid == record->pid
			? thread->process
			: process_table_find(&recording->processes, record->pid);
	// Old kernels let child processes inherit the events whether or not we ask.
	if (!process && record->kind != RECORD_LOST && record->kind != RECORD_FORK)
		return;
	// An ID that has passed to another process ends the thread that had it.
	if (thread && thread->process != process && record->kind != RECORD_LOST)
		thread_table_remove(&recording->table, TAKE(thread), record->time);
	bool wanted = thread && thread->selected;
	switch (record->kind) {
	case RECORD_SAMPLE:
		if (wanted)
			on_sample(recording, thread, record);
		break;
	case RECORD_SWITCH_IN:
	case RECORD_PREEMPTED:
	case RECORD_BLOCKED:
		recording->perf.switches += record->kind == RECORD_SWITCH_IN;
		if (wanted)
			on_switch(recording, thread, record->time,
				  record->kind == RECORD_SWITCH_IN   ? PHASE_RUNNING
				  : record->kind == RECORD_PREEMPTED ? PHASE_PREEMPTED
								     : PHASE_BLOCKED);
		break;
	case RECORD_MAP:
		on_map(process->target, thread, &record->mapping);
		break;
	case RECORD_RENAME:
		if (thread)
			thread_table_rename(&recording->table, thread, record->name, record->time,
					    recording_polls(recording, thread));
		break;
	case RECORD_EXEC:
		on_exec(recording, process, thread, record);
		break;
	case RECORD_FORK:
		on_fork(recording, process, record);
		break;
	case RECORD_EXIT:
		if (thread && thread->perf.covered_at)
			thread_table_remove(&recording->table, thread, record->time);
		break;
	case RECORD_LOST:
		on_lost(recording, record);
		break;
	case RECORD_OTHER:
		break;
	}
}

void events_drain(struct recording *recording, int64_t horizon)
{
	if (!recording->perf.stream)
		return;
	perf_stream_drain(recording->perf.stream, horizon, on_record, recording);
	if (!recording->perf.resync_due)
		return;
	// Mappings, forks and exits may have been lost too.
	hash_each(process, recording->processes.all) {
		if (!process->resync_due)
			continue;
		process_refresh(process->target);
		process->maps_trusted_from = clock_now();
		process->listing.pacer.due_at = 0;
		process->listing.thread_ended = true;
		process->resync_due = false;
	}
	recording->perf.resync_due = false;
}

void events_check_switch_rate(struct recording *recording, int64_t interval)
{
	int64_t switches = (int64_t)recording->perf.switches;
	recording->perf.switches = 0;
	if (!recording->perf.stream ||
	    switches * SECOND <= MAX_SWITCHES_PER_SECOND * MAX(interval, 100 * MILLISECOND))
		return;
	int64_t now = clock_now();
	events_drain(recording, now);
	perf_stream_close(TAKE(recording->perf.stream));
	recording->perf.with_switches = false;
	hash_each(thread, recording->table.threads) {
		thread_table_set_covered(&recording->table, thread, 0);
		thread_table_reopen(&recording->table, thread, now, true);
	}
	struct error *error = events_open(recording, false);
	if (error)
		recording_warn(recording, error);
}
