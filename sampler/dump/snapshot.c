#include "sampler/dump/snapshot.h"

#include <sys/utsname.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/command.h"

struct snapshot snapshot_begin(const struct process *process, bool with_command)
{
	struct utsname system;
	uname(&system);
	return (struct snapshot){ .taken_at = time(NULL),
				  .system = strings_format(catalog_strings(process->catalog),
							   "%s %s", system.sysname, system.release),
				  .pid = process->proc.pid,
				  .name = process->name,
				  .holds_locals = unwinder_reads_locals(process->unwinder),
				  .parent = process->parent,
				  .command = with_command ? command_read(&process->proc) : NULL,
				  .arch = process->arch };
}

struct trace **snapshot_list_traces(const struct snapshot *snapshot)
{
	struct trace **traces = NULL;
	vec_each(thread, snapshot->threads)
		arrput(traces, &thread->trace);
	vec_each(trace, snapshot->runtime.tasks.traces)
		arrput(traces, *trace);
	return traces;
}

static int compare_tid(const void *tid, const void *thread)
{
	return COMPARE(*(const pid_t *)tid, ((const struct thread_snapshot *)thread)->tid);
}

const struct thread_snapshot *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid)
{
	const struct thread_snapshot *threads = snapshot->threads;
	size_t count = arrlenu(threads);
	const struct thread_snapshot *found =
		count ? bsearch(&tid, threads, count, sizeof(*threads), compare_tid) : NULL;
	// They are nearly always in order.
	for (size_t i = 0; !found && tid && i < count; i++)
		found = threads[i].tid == tid ? &threads[i] : NULL;
	return found;
}

struct deadlock *snapshot_find_deadlocks(const struct snapshot *snapshot,
					 const struct waiter_probe *probe)
{
	struct waiter *waiters = NULL;
	vec_each(thread, snapshot->threads)
		arrput(waiters, ((struct waiter){ thread->tid, &thread->wait, thread, 0 }));
	struct deadlock *deadlocks = deadlocks_find(waiters, probe);
	arrfree(waiters);
	return deadlocks;
}

bool thread_snapshot_complete(const struct thread_snapshot *thread)
{
	// A leader that has exited before its threads has no stack to miss.
	return thread->state == 'Z' ||
	       (trace_user_depth(&thread->trace) && thread->trace.end == END_COMPLETE);
}

const char *thread_snapshot_state(const struct thread_snapshot *thread)
{
	return thread->crash.signal ? "crashed" : task_state_text(thread->state);
}

char *thread_snapshot_end(const struct thread_snapshot *thread)
{
	if (thread_snapshot_complete(thread))
		return xstrdup(trace_end_text(END_COMPLETE));
	const char *end = trace_end_text(thread->trace.end);
	if (!thread->obstacle)
		return xstrdup(end);
	bool walked = thread->method || trace_user_depth(&thread->trace);
	return walked && !thread->obstacle_alone ? xasprintf("%s; %s", end, thread->obstacle)
						 : xstrdup(thread->obstacle);
}

void snapshot_release(struct snapshot *snapshot)
{
	vec_each(thread, snapshot->threads)
		trace_release(&thread->trace);
	vec_each(thread, snapshot->threads)
		arrfree(thread->peers);
	command_free(TAKE(snapshot->command));
	deadlocks_free(snapshot->deadlocks);
	snapshot->deadlocks = NULL;
	arrfree(snapshot->threads);
	arrfree(snapshot->absent);
	task_list_release(&snapshot->runtime.tasks);
}
