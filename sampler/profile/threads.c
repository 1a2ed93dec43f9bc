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
	return threads ? bsearch(&number, threads, arrlenu(threads), sizeof(*threads),
				 compare_number)
		       : NULL;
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

bool threads_drop_ended(struct profile_thread *threads, size_t limit)
{
	size_t ended = 0;
	vec_each(thread, threads)
		ended += thread->status.state == 'X';
	if (ended <= limit)
		return false;
	size_t kept = 0;
	vec_each(thread, threads) {
		if (thread->status.state == 'X' && ended > limit / 2)
			ended--;
		else
			threads[kept++] = *thread;
	}
	arrdeln(threads, kept, arrlenu(threads) - kept);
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
