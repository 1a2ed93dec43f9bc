#include "ui/report/profile/owners.h"

#include "resolve/base/scoped.h"
#include "ui/report/text.h"

const struct profile_thread *owner_of(const struct profile *profile,
				      const struct profile_entry *entry)
{
	uint32_t number = (uint32_t)entry->key.thread;
	struct profile_thread *thread;
	HASH_FIND(hh, profile->threads, &number, sizeof(number), thread);
	return thread;
}

int owners_compare(const struct profile_thread *a, const struct profile_thread *b)
{
	if (!a || !b)
		return COMPARE(!a, !b);
	int order = COMPARE(b->weight.cpu, a->weight.cpu);
	order = order ? order : COMPARE(a->status.tid, b->status.tid);
	return order ? order : COMPARE(a->status.thread, b->status.thread);
}

static int compare_threads(const void *left, const void *right)
{
	return owners_compare(*(struct profile_thread *const *)left,
			      *(struct profile_thread *const *)right);
}

const struct profile_thread **owners_list_threads(const struct profile *profile)
{
	const struct profile_thread **threads = NULL;
	hash_each(thread, profile->threads)
		arrput(threads, thread);
	vec_sort(threads, compare_threads);
	return threads;
}

// Within a process the newest thread comes first, since it has the name after any exec.
static int compare_pids(const void *left, const void *right)
{
	const struct thread_status *a = &(*(struct profile_thread *const *)left)->status;
	const struct thread_status *b = &(*(struct profile_thread *const *)right)->status;
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(b->thread, a->thread);
}

static int compare_processes(const void *left, const void *right)
{
	const struct owning_process *a = left, *b = right;
	int order = COMPARE(b->weight.cpu, a->weight.cpu);
	return order ? order : COMPARE(a->pid, b->pid);
}

struct owning_process *owners_list_processes(const struct profile *profile)
{
	const struct profile_thread **threads = owners_list_threads(profile);
	vec_sort(threads, compare_pids);
	struct owning_process *processes = NULL;
	vec_each(thread, threads) {
		const struct thread_status *status = &(*thread)->status;
		if (!processes || arrlast(processes).pid != status->pid)
			arrput(processes,
			       ((struct owning_process){ .pid = status->pid,
							 .name = status->process_name.text }));
		struct owning_process *process = &arrlast(processes);
		process->threads++;
		process->weight.cpu += (*thread)->weight.cpu;
		process->weight.wall += (*thread)->weight.wall;
	}
	arrfree(threads);
	vec_sort(processes, compare_processes);
	return processes;
}

bool owners_span_processes(const struct profile *profile)
{
	hash_each(thread, profile->threads) {
		if (thread->status.pid != profile->threads->status.pid)
			return true;
	}
	return false;
}

char *owners_describe(const struct profile_report *report)
{
	SCOPED(free_pointer) char *name = text_escape(report->profile->stats.name.text);
	size_t count = report->profile->stats.processes;
	return count > 1 ? xasprintf("process %d %s and %zu more", report->pid, name, count - 1)
			 : xasprintf("process %d %s", report->pid, name);
}
