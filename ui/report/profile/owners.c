#include "ui/report/profile/owners.h"

#include "resolve/base/scoped.h"
#include "ui/report/text.h"

int owners_compare(const struct thread_time *a, const struct thread_time *b)
{
	if (!a || !b)
		return COMPARE(!a, !b);
	int order = COMPARE(b->sums.total.cpu, a->sums.total.cpu);
	order = order ? order : COMPARE(a->status->tid, b->status->tid);
	return order ? order : COMPARE(a->status->thread, b->status->thread);
}

// For structs that are a thread's time, or start with one.
static int compare_times(const void *left, const void *right)
{
	return owners_compare(left, right);
}

struct thread_time *owners_list_threads(const struct tally *tally)
{
	struct thread_time *threads = NULL;
	vec_each(thread, tally->threads) {
		if (thread->status)
			arrput(threads, *thread);
	}
	vec_sort(threads, compare_times);
	return threads;
}

static int compare_processes(const void *left, const void *right)
{
	const struct thread_status *a = ((const struct thread_time *)left)->status;
	const struct thread_status *b = ((const struct thread_time *)right)->status;
	int order = COMPARE(a->process, b->process) ?: COMPARE(a->pid, b->pid);
	return order ? order : COMPARE(b->thread, a->thread);
}

struct process_time *owners_list_processes(const struct tally *tally)
{
	struct thread_time *threads = owners_list_threads(tally);
	vec_sort(threads, compare_processes);
	struct process_time *processes = NULL;
	vec_each(thread, threads) {
		if (!processes || !thread->status->pid || !arrlast(processes).time.status->pid ||
		    arrlast(processes).time.status->process != thread->status->process)
			arrput(processes, (struct process_time){ .time.status = thread->status });
		arrlast(processes).threads++;
		weight_add(&arrlast(processes).time.sums.total, thread->sums.total);
		arrlast(processes).time.sums.queued += thread->sums.queued;
	}
	arrfree(threads);
	vec_sort(processes, compare_times);
	return processes;
}

const char *owners_name_process(const struct tally *tally, const struct thread_status *status)
{
	return status->command && !tally->query.hides_commands ? status->command
							       : status->process_name.text;
}

bool owners_have_commands(const struct tally *tally)
{
	vec_each(thread, tally->threads) {
		if (thread->status && thread->status->command)
			return !tally->query.hides_commands;
	}
	return false;
}

bool owners_span_processes(const struct tally *tally)
{
	struct process_time *processes = owners_list_processes(tally);
	bool several = arrlen(processes) > 1;
	arrfree(processes);
	return several;
}

char *owners_describe(const struct tally *tally)
{
	const struct recording_stats *stats = &tally->snapshot->stats;
	SCOPED(free_pointer) char *name = text_escape(stats->name.text);
	if (stats_are_of_scope(stats))
		return TAKE(name);
	if (stats->processes > 1)
		return xasprintf("process %d %s and %zu more", stats->pid, name,
				 stats->processes - 1);
	return xasprintf("process %d %s", stats->pid, name);
}
