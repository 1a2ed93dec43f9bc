#include "sampler/record/statuses.h"

#include "resolve/base/clock.h"

#define STATS_PER_BATCH 64
#define NEWEST_WATCHED 32
#define NAMED_WITHIN (500 * MILLISECOND)
#define SLEEPERS_PER_BATCH 4 // Of those whose every change perf reports, unless it loses records.

// The stack and the wait that are shown must belong together.
static void show_state(struct recorded_thread *thread, char state)
{
	struct thread_status *status = &thread->status;
	status->state = state;
	if (state == 'R')
		status->wait = (struct wait){ 0 };
	const struct stack *stack = state == 'R' ? thread->ledger.account.running_stack
						 : thread->ledger.account.wait_stack;
	if (status->wait.syscall || !stack || stack->kind == STACK_LABEL)
		return;
	status->stack = stack;
	if (stack->wait)
		status->wait = *stack->wait;
}

// A new name may be that of a new program, and the time so far belongs to the old one.
static void update_name(struct recording *recording, struct recorded_thread *thread,
			struct task_name name, int64_t now)
{
	struct recorded_process *process = thread->process;
	bool differs = strcmp(name.text, thread->status.name.text) != 0;
	// Unless it is lost, perf's record of the change has been read by the next time.
	bool awaits_record = differs && thread->perf.covered_at && !thread->last_stat.name_differs;
	thread->last_stat.name_differs = thread->needs_stat = awaits_record;
	if (awaits_record)
		return;
	if (differs && thread->task.tid == process->pid) {
		process_table_wake(&recording->processes, process);
		process_refresh(process->target);
	}
	process_table_follow_exec(&recording->processes, process, now);
	if (differs)
		thread_table_rename(&recording->table, thread, name, now,
				    recording_polls(recording, thread));
}

void statuses_watch_names(struct recording *recording, int64_t now)
{
	const struct thread_table *table = &recording->table;
	if (!table->pattern || !table->threads)
		return;
	struct recorded_thread *thread =
		ELMT_FROM_HH(table->threads->hh.tbl, table->threads->hh.tbl->tail);
	for (unsigned i = 0; thread && i < NEWEST_WATCHED; i++, thread = thread->hh.prev) {
		bool is_new =
			thread->process->held || now - thread->listing.found_at < NAMED_WITHIN;
		struct task_stat stat;
		if (is_new && !thread->selected && !thread->perf.covered_at &&
		    task_read_stat(&thread->task, &stat) && !task_is_dead(&stat))
			update_name(recording, thread, stat.name, now);
	}
}

void statuses_update(struct recording *recording, int64_t now)
{
	struct thread_table *table = &recording->table;
	size_t count = HASH_COUNT(table->threads);
	size_t index = 0;
	recording->status_round++;
	hash_each(thread, table->threads) {
		// Another thread can rename an idle one, and a signal can stop it.
		bool asleep = thread->selected && !thread->ledger.is_polled &&
			      thread->ledger.switched.wait_known;
		bool is_quiet = asleep || (recording->settings.all && !thread->active);
		size_t stride = count / (is_quiet ? SLEEPERS_PER_BATCH : STATS_PER_BATCH) + 1;
		// One that has waited long for a CPU may be doing so again.
		bool starved = asleep && thread->ledger.switched.wake_delay;
		bool due = thread->needs_stat || starved ||
			   (index++ + recording->status_round) % stride == 0;
		struct task_stat stat;
		thread->needs_stat = false;
		if (!due)
			continue;
		if (!task_read_stat(&thread->task, &stat) || task_is_dead(&stat)) {
			// The record of its exit may have been lost.
			process_table_wake(&recording->processes, thread->process);
			if (process_has_exited(thread->process->target))
				process_table_let_go(&recording->processes, thread->process,
						     clock_now());
			continue;
		}
		if (!thread->ledger.is_polled)
			thread->ledger.switched.out_of_kernel =
				stat.system_time == thread->last_stat.system_time;
		if (!thread->ledger.is_polled && stat.state == 'R')
			switch_ledger_woken(&thread->ledger.switched, now);
		thread->last_stat.system_time = stat.system_time;
		show_state(thread, stat.state);
		update_name(recording, thread, stat.name, now);
	}
}
