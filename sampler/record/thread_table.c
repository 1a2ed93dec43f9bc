#include "sampler/record/thread_table.h"

#include <fcntl.h>
#include <utlist.h>

#define KEPT_FDS 2

struct recorded_thread *thread_table_find(const struct thread_table *table, pid_t tid)
{
	struct recorded_thread *thread;
	HASH_FIND_INT(table->threads, &tid, thread);
	return thread;
}

struct recorded_thread *thread_table_add(struct thread_table *table,
					 struct recorded_process *process, pid_t tid)
{
	struct recorded_thread *thread = XCNEW(struct recorded_thread);
	thread->task =
		task_at(process->is_resting ? AT_FDCWD : process->target->proc.tasks_fd, tid);
	thread->process = process;
	thread->status = (struct thread_status){ .thread = ++table->last_number,
						 .process = process->number,
						 .pid = process->pid,
						 .tid = tid,
						 .state = 'R' };
	HASH_ADD_INT(table->threads, task.tid, thread);
	DL_APPEND(process->members, thread);
	process->threads++;
	process->uncovered++;
	table->uncovered++;
	return thread;
}

static void close_ledger(const struct thread_table *table, struct recorded_thread *thread,
			 int64_t time)
{
	struct schedstat stat;
	if (!thread->selected || !table->begun_at)
		return;
	struct polled_ledger *polled = thread->ledger.is_polled ? &thread->ledger.polled : NULL;
	if (polled && task_read_schedstat(&thread->task, &stat))
		polled_ledger_poll(polled, time, &stat);
	else if (polled && thread->perf.covered_at)
		polled_ledger_poll(polled, time, &polled->stat);
	else if (polled)
		polled_ledger_vanish(polled, time);
	ledger_close(&thread->ledger, time);
}

// A watch outlasts a ledger that is only replaced by one of the other kind.
static void open_watch(const struct thread_table *table, struct recorded_thread *thread,
		       int64_t time)
{
	struct stall_watch *watch = &thread->stalls.watch;
	bool is_exact = thread->perf.covered_at &&
			(table->watching->has_switches || thread->perf.switches.set);
	if (!table->watching->log.shortest || (watch->watching && watch->is_exact == is_exact))
		return;
	stall_watch_close(watch);
	stall_watch_open(watch, table->watching, thread->status.thread, time, is_exact);
}

static void open_ledger(struct thread_table *table, struct recorded_thread *thread, int64_t time,
			bool polled)
{
	struct schedstat stat = { 0 };
	if (polled && table->begun_at)
		task_read_schedstat(&thread->task, &stat);
	account_release(&thread->ledger.account);
	ledger_open(&thread->ledger, table->accounting, thread->status.thread, time,
		    polled ? &stat : NULL);
	thread->ledger.account.kernel_hidden =
		table->kernel_hidden && thread->perf.covered_at && !thread->perf.falls_short;
	open_watch(table, thread, time);
	if (!thread->active)
		arrput(table->active, thread);
	thread->active = true;
}

static void deactivate(struct thread_table *table, struct recorded_thread *thread)
{
	for (size_t i = arrlenu(table->active); thread->active && i--;) {
		if (table->active[i] == thread) {
			arrdelswap(table->active, i);
			thread->active = false;
		}
	}
}

// Whoever reads the batches shows a thread until one of them says that it has ended.
static void report_end(struct thread_table *table, struct recorded_thread *thread, int64_t time)
{
	if (!thread->selected)
		return;
	close_ledger(table, thread, time);
	stall_watch_close(&thread->stalls.watch);
	arrput(table->ended, thread_table_status(thread));
	arrlast(table->ended).state = 'X';
	arrlast(table->ended).command =
		strings_add(&table->ended_commands, arrlast(table->ended).command);
}

void thread_table_renumber(struct thread_table *table, struct recorded_thread *thread, int64_t time)
{
	report_end(table, thread, time);
	thread->status.thread = ++table->last_number;
	thread->status.process = thread->process->number;
	thread->status.stack = NULL;
	thread->status.wait = (struct wait){ 0 };
	if (thread->selected)
		open_ledger(table, thread, time, thread->ledger.is_polled);
}

static void recorded_thread_destroy(struct recorded_thread *thread)
{
	account_release(&thread->ledger.account);
	task_close(&thread->task);
	free(thread);
}

void thread_table_remove(struct thread_table *table, struct recorded_thread *thread, int64_t time)
{
	report_end(table, thread, time);
	deactivate(table, thread);
	if (table->idle_cursor == thread)
		table->idle_cursor = thread->hh.next;
	table->spare_fds += thread->kept_fds;
	table->uncovered -= !thread->perf.covered_at;
	thread->process->uncovered -= !thread->perf.covered_at;
	table->any_ending |= !--thread->process->threads;
	DL_DELETE(thread->process->members, thread);
	perf_set_close(thread->perf.switches.set);
	perf_set_close(thread->perf.jitter.timer);
	perf_set_close(thread->perf.queueing.set);
	HASH_DEL(table->threads, thread);
	recorded_thread_destroy(thread);
}

void thread_table_release(struct thread_table *table)
{
	hash_release(table->threads, recorded_thread_destroy);
	arrfree(table->active);
	arrfree(table->ended);
	strings_release(&table->ended_commands);
}

struct thread_status thread_table_status(const struct recorded_thread *thread)
{
	struct thread_status status = thread->status;
	if (thread->runtime_name_of == status.process && thread->runtime_name.text[0])
		status.name = thread->runtime_name;
	if (status.process == thread->process->number) {
		status.process_name = thread->process->name;
		status.container = thread->process->container;
		status.command = thread->process->command;
	}
	return status;
}

void thread_table_begin(struct thread_table *table, int64_t time)
{
	table->begun_at = time;
	vec_clear(table->accounting->charges);
	table->accounting->blocked_total = 0;
	hash_each(thread, table->threads) {
		stall_watch_close(&thread->stalls.watch);
		if (thread->selected)
			open_ledger(table, thread, time, thread->ledger.is_polled);
	}
	vec_clear(table->watching->log.stalls);
}

void thread_table_settle(struct thread_table *table, int64_t time)
{
	hash_each(thread, table->threads)
		close_ledger(table, thread, time);
}

void thread_table_rename(struct thread_table *table, struct recorded_thread *thread,
			 struct task_name name, int64_t time, bool polled)
{
	bool selected = task_matches(table->pattern, thread->task.tid, name.text);
	if (selected && !thread->selected) {
		open_ledger(table, thread, time, polled);
	} else if (!selected && thread->selected) {
		report_end(table, thread, time);
		thread->status.thread = ++table->last_number;
		deactivate(table, thread);
	}
	thread->status.name = name;
	if (thread->task.tid == thread->process->pid)
		thread->process->name = name;
	thread->selected = selected;
	table->any_selected |= selected;
}

void thread_table_reopen(struct thread_table *table, struct recorded_thread *thread, int64_t time,
			 bool polled)
{
	close_ledger(table, thread, time);
	if (thread->selected)
		open_ledger(table, thread, time, polled);
}

void thread_table_queue_visit(struct thread_table *table, struct recorded_thread *thread)
{
	if (!thread->active && thread->selected) {
		arrput(table->active, thread);
		thread->active = true;
	}
}

void thread_table_activate(struct thread_table *table, struct recorded_thread *thread, int64_t time)
{
	thread->active_at = time;
	thread->needs_stat = thread->process->has_run = true;
	thread_table_queue_visit(table, thread);
}

void thread_table_redirect(struct thread_table *table, struct recorded_process *process,
			   int tasks_fd)
{
	each_thread_of(thread, process) {
		task_close(&thread->task);
		thread->task.tasks_fd = tasks_fd;
		table->spare_fds += thread->kept_fds;
		thread->kept_fds = 0;
	}
}

void thread_table_keep_open(struct thread_table *table, struct recorded_thread *thread)
{
	if (thread->kept_fds || table->spare_fds < KEPT_FDS)
		return;
	table->spare_fds -= KEPT_FDS;
	thread->kept_fds = KEPT_FDS;
	task_keep_open(&thread->task);
}

void thread_table_keep_stat_open(struct thread_table *table, struct recorded_thread *thread)
{
	if (thread->kept_fds != KEPT_FDS || !table->spare_fds)
		return;
	table->spare_fds--;
	thread->kept_fds++;
	task_keep_stat_open(&thread->task);
}

void thread_table_set_covered(struct thread_table *table, struct recorded_thread *thread,
			      int64_t time)
{
	size_t change = (size_t)(!time - !thread->perf.covered_at);
	table->uncovered += change;
	thread->process->uncovered += change;
	thread->perf.covered_at = time;
}

struct recorded_thread *thread_table_next_in_turn(struct thread_table *table)
{
	struct recorded_thread *thread = table->idle_cursor ? table->idle_cursor : table->threads;
	table->idle_cursor = thread ? thread->hh.next : NULL;
	return thread;
}
