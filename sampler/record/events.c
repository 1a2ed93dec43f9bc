#include "sampler/record/events.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/record/admission.h"
#include "sampler/record/coverage.h"
#include "sampler/record/jitter.h"
#include "sampler/record/kernel_time.h"
#include "sampler/record/run_queue.h"
#include "sampler/record/samples.h"
#include "sampler/record/short_lives.h"
#include "sampler/record/stall_finding.h"
#include "sampler/record/switch_limit.h"
#include "sampler/target/refusal.h"

#define EXTRA_SHARE 8 // Each kind of extra event may take this part as many descriptors again.

static void resync_all(struct recording *recording)
{
	hash_each(process, recording->processes.all)
		recording_request_resync(recording, process);
}

struct error *events_open(struct recording *recording, bool from_exec)
{
	struct perf_settings settings = { .period = recording->settings.period,
					  .with_switches = recording->perf.with_switches,
					  .with_kernel = recording->settings.kernel,
					  .with_children = recording_follows_children(recording),
					  .from_exec = from_exec,
					  .short_copy = recording->perf.short_copy,
					  .extra_fds = recording->perf.fd_limit / EXTRA_SHARE };
	struct error *error = perf_stream_open(&settings, &recording->perf.stream);
	if (error)
		return error;
	recording->stalls.watching.has_switches = recording->perf.with_switches;
	int code = coverage_begin(recording);
	// What was mapped before perf began to report would be missed.
	if (!from_exec)
		resync_all(recording);
	recording->perf.awaits_exec = from_exec;
	if (code) {
		events_close(recording);
		return refusal_perf_open(code);
	}
	if (from_exec)
		short_lives_launch(recording, recording->table.threads);
	return NULL;
}

void events_close(struct recording *recording)
{
	struct perf_state *perf = &recording->perf;
	perf_stream_close(TAKE(perf->stream));
	perf->on_cpus = false;
	coverage_release(&perf->coverage);
	arrfree(perf->attention);
	arrfree(perf->short_lives.timers);
	arrfree(perf->short_lives.births);
	hash_each(thread, recording->table.threads) {
		thread_table_set_covered(&recording->table, thread, 0);
		struct thread_perf kept = { .falls_short = thread->perf.falls_short };
		if (thread->perf.kernel_time.uses_stops)
			kept.kernel_time = thread->perf.kernel_time;
		thread->perf = kept;
	}
}

bool events_cover_late(struct recording *recording, struct recorded_thread *thread)
{
	if (!recording->perf.stream || thread->perf.covered_at || !coverage_add(recording, thread))
		return false;
	if (!thread->process->uncovered)
		recording_request_resync(recording, thread->process);
	return true;
}

static void on_switch(struct recording *recording, struct recorded_thread *thread, int64_t time,
		      enum phase phase)
{
	thread->perf.switches.seen_at = time;
	if (!thread->ledger.is_polled) {
		samples_count_cpu(thread, time);
		run_queue_switch(recording, thread, time, phase);
		switch_ledger_switch(&thread->ledger.switched, time, phase);
	}
	stalls_on_switch(recording, thread, time, phase);
	if (phase != PHASE_BLOCKED)
		return;
	recording->perf.blocked_at = time;
	thread_table_activate(&recording->table, thread, time);
}

// A ledger that has just been opened knows less than we do.
static void resume_ledger(struct recorded_thread *thread, enum phase phase)
{
	if (!thread->ledger.is_polled)
		thread->ledger.account.phase = phase;
	if (thread->perf.life.period)
		thread->ledger.account.period = thread->perf.life.period;
}

static void on_fork(struct recording *recording, struct recorded_process *process,
		    const struct perf_record *record)
{
	struct thread_table *table = &recording->table;
	struct recorded_thread *parent = thread_table_find(table, record->parent_tid);
	struct recorded_thread *thread = thread_table_find(table, record->tid);
	// A parent that was still being covered has passed on only some of its events.
	if (!parent || !parent->perf.covered_at || parent->perf.covered_at > record->time)
		return;
	// A process of this ID is an earlier one, unless /proc has shown us the child first.
	bool found_first =
		thread && (!thread->perf.covered_at || thread->perf.covered_at > record->time);
	if (record->pid == record->tid && !found_first && recording_follows_children(recording)) {
		process_table_wake(&recording->processes, parent->process);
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
	thread->perf.cover = parent->perf.cover;
	thread_table_set_covered(table, thread, record->time);
	thread_table_reopen(table, thread, record->time, recording_polls(recording, thread));
	thread_table_rename(table, thread, parent->status.name, record->time,
			    recording_polls(recording, thread));
	short_lives_fork(recording, parent, thread);
	resume_ledger(thread, PHASE_PREEMPTED);
	stalls_on_switch(recording, thread, record->time, PHASE_PREEMPTED);
}

static void on_exec(struct recording *recording, struct recorded_process *process,
		    struct recorded_thread *leader, const struct perf_record *record)
{
	struct thread_table *table = &recording->table;
	// perf has sampled the program from here on, however late our thread has started.
	if (recording->perf.awaits_exec && table->begun_at > record->time) {
		recording->stats.started_at -= table->begun_at - record->time;
		thread_table_begin(table, record->time);
	}
	recording->perf.awaits_exec = false;
	// Whichever thread called it now has the leader's ID, and is the only one.
	struct cover *cover = NULL;
	process_table_wake(&recording->processes, process);
	each_thread_of(thread, process) {
		if (thread == leader || !thread->perf.covered_at ||
		    thread->perf.covered_at >= record->time)
			continue;
		cover = thread->perf.cover;
		thread_table_remove(table, thread, record->time);
	}
	process_note_exec(process->target);
	// Whatever was lost before, the new program's maps are reported from the start.
	process->resync_due &= !recording->perf.on_cpus;
	process_table_follow_exec(&recording->processes, process, record->time);
	if (!leader) {
		leader = thread_table_add(table, process, record->tid);
		leader->perf.cover = cover;
		thread_table_set_covered(table, leader,
					 cover || recording->perf.on_cpus ? record->time : 0);
	}
	thread_table_rename(table, leader, record->name, record->time,
			    recording_polls(recording, leader));
	leader->plan = (struct copy_plan){ 0 };
	leader->perf.in_exec = true;
	resume_ledger(leader, PHASE_RUNNING);
}

static void on_thread_exit(struct recording *recording, struct recorded_thread *thread,
			   int64_t time)
{
	samples_count_cpu(thread, time);
	short_lives_exit(recording, thread);
	thread_table_remove(&recording->table, thread, time);
}

static void on_map(struct process *target, struct recorded_thread *thread, struct mapping *mapping)
{
	space_map(target->space, mapping);
	// An exec maps the vDSO last.
	if (thread && image_name_is_vdso(mapping->path))
		thread->perf.in_exec = false;
}

static bool was_asleep(const struct recorded_thread *thread)
{
	const struct ledger *ledger = &thread->ledger;
	return !ledger->is_polled &&
	       (ledger->switched.wait_known || ledger->switched.peeked_stack ||
		ledger->account.phase == PHASE_UNKNOWN);
}

// Threads that were asleep throughout are unharmed, but any other may have changed its phase.
static void check_loss(struct recording *recording, struct recorded_thread *thread, int64_t time)
{
	struct schedstat stat;
	thread->perf.unchecked_loss = 0;
	if (!thread->selected || (was_asleep(thread) && task_read_schedstat(&thread->task, &stat) &&
				  stat.slices == thread->perf.asleep_slices))
		return;
	stalls_on_loss(thread, time);
	if (thread->ledger.is_polled)
		return;
	run_queue_lose(thread);
	switch_ledger_lose(&thread->ledger.switched, time);
	thread_table_activate(&recording->table, thread, time);
}

static void on_lost(struct recording *recording, const struct perf_record *record)
{
	recording->stats.lost += record->lost;
	samples_name_ring_limit(recording);
	resync_all(recording);
	hash_each(thread, recording->table.threads) {
		// To read every sleeper of a machine now would only lose more records.
		if (recording->settings.all && was_asleep(thread))
			thread->perf.unchecked_loss = record->time;
		else
			check_loss(recording, thread, record->time);
	}
}

static void on_record(void *context, struct perf_record *record)
{
	struct recording *recording = context;
	struct recorded_thread *thread = thread_table_find(&recording->table, record->tid);
	if (!thread && recording->perf.on_cpus)
		thread = admission_on_record(recording, record);
	if (thread && thread->perf.unchecked_loss && record->kind != RECORD_LOST)
		check_loss(recording, thread, thread->perf.unchecked_loss);
	struct recorded_process *process =
		thread && thread->process->pid == record->pid
			? thread->process
			: process_table_find(&recording->processes, record->pid);
	if (record->kind == RECORD_SAMPLE && record->origin.role == PERF_FAST_TIMER)
		short_lives_sample(recording, thread, record);
	// The records cost as much if they are of a process that is left out.
	recording->perf.switch_limit.recorded += record->kind == RECORD_SWITCH_IN;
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
			samples_take(recording, thread, record);
		break;
	case RECORD_SWITCH_IN:
	case RECORD_PREEMPTED:
	case RECORD_BLOCKED:
		process->switches += record->kind == RECORD_SWITCH_IN;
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
			on_thread_exit(recording, thread, record->time);
		break;
	case RECORD_LOST:
		on_lost(recording, record);
		break;
	case RECORD_OTHER:
		break;
	}
}

// Only after a drain is it known what each thread is doing now.
static void adjust_events(struct recording *recording)
{
	int64_t now = clock_now();
	short_lives_apply(recording, now);
	vec_each(tid, recording->perf.attention) {
		struct recorded_thread *thread = thread_table_find(&recording->table, *tid);
		if (!thread)
			continue;
		thread->perf.needs_attention = false;
		jitter_apply(recording, thread, now);
		run_queue_apply(recording, thread, now);
	}
	vec_clear(recording->perf.attention);
}

void events_resync(struct recording *recording, struct recorded_process *process, bool has_run)
{
	process->resync_due = false;
	each_thread_of(thread, process) {
		if (has_run && thread->perf.unchecked_loss)
			check_loss(recording, thread, thread->perf.unchecked_loss);
		thread->perf.unchecked_loss = 0;
	}
	if (!has_run)
		return;
	// Mappings, forks and exits may have been lost too.
	process_table_wake(&recording->processes, process);
	process_refresh(process->target);
	process->maps_trusted_from = clock_now();
	process->listing.pacer.due_at = 0;
	process->listing.thread_ended = true;
}

void events_drain(struct recording *recording, int64_t horizon)
{
	if (!recording->perf.stream)
		return;
	perf_stream_drain(recording->perf.stream, horizon, on_record, recording);
	adjust_events(recording);
	// Those of a scope are too many for one go, and are left to scanning.c.
	if (!recording->perf.resync_due || recording->settings.all)
		return;
	hash_each(process, recording->processes.all) {
		if (process->resync_due)
			events_resync(recording, process, true);
	}
	recording->perf.resync_due = false;
}

void events_review(struct recording *recording, int64_t now)
{
	hash_each(thread, recording->table.threads) {
		jitter_review(recording, thread, now);
		run_queue_review(thread, now);
		kernel_time_review(recording, thread, now);
	}
	coverage_review(recording, now);
}

void events_reopen_if_needed(struct recording *recording, int64_t interval)
{
	struct perf_state *perf = &recording->perf;
	if (!perf->stream)
		return;
	bool with_switches = switch_limit_review(recording, interval);
	// One loss may be of the start, before anyone read the rings.
	perf->lossy_batches += recording->stats.lost > perf->lost_before;
	perf->lost_before = recording->stats.lost;
	bool overflows =
		perf->lossy_batches > 1 && perf_stream_limits(perf->stream).can_shorten_copy;
	bool cgroup_is_new = admission_cgroup_is_new(&recording->admission);
	if (with_switches == perf->with_switches && !overflows && !cgroup_is_new &&
	    !perf_stream_lacks_cpu(perf->stream))
		return;
	int64_t now = clock_now();
	events_drain(recording, now);
	events_close(recording);
	perf->with_switches = with_switches;
	recording->visits.has_caught_up = false;
	perf->short_copy |= overflows;
	hash_each(thread, recording->table.threads)
		thread_table_reopen(&recording->table, thread, now, true);
	struct error *error = events_open(recording, false);
	if (error && recording->table.threads)
		recording_warn(recording, error);
	else
		error_destroy(error);
}
