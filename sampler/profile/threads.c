#include "sampler/profile/threads.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define LOAD_HORIZON SECOND

static int compare_number(const void *number, const void *thread)
{
	return COMPARE(*(const uint32_t *)number,
		       ((const struct profile_thread *)thread)->status.thread);
}

struct profile_thread *threads_find(struct profile_thread *threads, uint32_t number)
{
	if (!arrlen(threads))
		return NULL;
	// Numbers have no gaps until threads end.
	size_t guess = number - threads->status.thread;
	if (guess < arrlenu(threads) && threads[guess].status.thread == number)
		return &threads[guess];
	return bsearch(&number, threads, arrlenu(threads), sizeof(*threads), compare_number);
}

void threads_set_status(struct profile_thread **threads, const struct thread_status *status)
{
	struct profile_thread *thread = threads_find(*threads, status->thread);
	if (!thread) {
		thread = arraddnptr(*threads, 1);
		for (; thread > *threads && thread[-1].status.thread > status->thread; thread--)
			thread[0] = thread[-1];
		*thread = (struct profile_thread){ 0 };
		memset(thread->cpu_history, BEFORE_THREAD, CPU_HISTORY_SECONDS);
	}
	const char *command = status->command ?: thread->status.command;
	thread->status = *status;
	thread->status.command = command;
}

static void update_history(struct profile_thread *thread, int64_t from, int64_t to)
{
	size_t seconds = (size_t)MIN(to / SECOND - from / SECOND, CPU_HISTORY_SECONDS);
	if (seconds) {
		memmove(thread->cpu_history + seconds, thread->cpu_history,
			CPU_HISTORY_SECONDS - seconds);
		memset(thread->cpu_history, 0, seconds);
		thread->second_cpu = thread->second_length = 0;
	}
	thread->second_cpu += thread->in_batch.total.cpu;
	thread->second_length += to - from;
	thread->cpu_history[0] =
		(int8_t)MIN(100 * thread->second_cpu / MAX(thread->second_length, 1), 100);
}

// A moving average of the share of each @interval that was spent on something.
static double average(double load, int64_t spent, int64_t interval, int64_t elapsed)
{
	double horizon = (double)MAX(MIN(elapsed, LOAD_HORIZON), MAX(interval, 1));
	return MIN(load * (1 - (double)interval / horizon) + (double)spent / horizon, 1);
}

void threads_update_loads(struct profile_thread *threads, int64_t from, int64_t to)
{
	vec_each(thread, threads) {
		update_history(thread, from, to);
		thread->cpu_load =
			average(thread->cpu_load, thread->in_batch.total.cpu, to - from, to);
		thread->queued_load =
			average(thread->queued_load, thread->in_batch.queued, to - from, to);
		if (thread->status.state == 'X')
			thread->cpu_load = thread->queued_load = 0;
		thread->in_batch = (struct time_sums){ 0 };
	}
}

static bool is_merged(const struct profile_thread *thread)
{
	return thread->status.state == 'X' && !thread->status.pid;
}

static bool has_same_groups(const struct thread_status *a, const struct thread_status *b)
{
	return strcmp(a->process_name.text, b->process_name.text) == 0 &&
	       strcmp(a->container.text, b->container.text) == 0;
}

// Returns whether @thread is still needed, as the first of its kind. @merged is a vector.
static bool merge(struct profile_thread *thread, struct profile_thread ***merged, size_t limit,
		  struct thread_merge **merges)
{
	const struct thread_status status = thread->status;
	bool is_leader = status.tid == status.pid;
	vec_each(into, *merged) {
		if (!has_same_groups(&(*into)->status, &status))
			continue;
		(*into)->merged_processes += is_leader;
		arrput(*merges, ((struct thread_merge){ status.thread, (*into)->status.thread }));
		return false;
	}
	if (arrlenu(*merged) >= limit)
		return false;
	thread->status = (struct thread_status){ .thread = status.thread,
						 .process = status.process,
						 .process_name = status.process_name,
						 .name.text = "[ended threads]",
						 .container = status.container,
						 .state = 'X' };
	thread->merged_processes = is_leader;
	arrput(*merged, thread);
	return true;
}

bool threads_drop_ended(struct profile_thread *threads, size_t limit, struct thread_merge **merges)
{
	size_t ended = 0;
	vec_each(thread, threads)
		ended += thread->status.state == 'X' && !(merges && is_merged(thread));
	if (ended <= limit)
		return false;
	struct profile_thread **merged = NULL;
	vec_each(thread, threads) {
		if (merges && is_merged(thread))
			arrput(merged, thread);
	}
	bool *goes = XCNEWVEC(bool, arrlenu(threads));
	for (size_t i = 0; ended > limit / 2; i++) {
		if (threads[i].status.state != 'X' || (merges && is_merged(&threads[i])))
			continue;
		ended--;
		goes[i] = !merges || !merge(&threads[i], &merged, limit, merges);
	}
	size_t kept = 0;
	for (size_t i = 0; i < arrlenu(threads); i++) {
		if (!goes[i])
			threads[kept++] = threads[i];
	}
	arrdeln(threads, kept, arrlenu(threads) - kept);
	free(goes);
	arrfree(merged);
	return true;
}

void threads_copy_strings(struct profile_thread *threads, struct strings *pool)
{
	struct command_copier commands = { .pool = pool };
	vec_each(thread, threads) {
		wait_copy_strings(&thread->status.wait, pool);
		thread->status.command = command_copy(&commands, thread->status.command);
	}
}
