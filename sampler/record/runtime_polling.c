#include "sampler/record/runtime_polling.h"

#include <stdio.h>

#include "resolve/runtime/runtime.h"

#define NAMES_PACE                                                                                 \
	((struct pace){ .share = 1000, .burst = 5 * MILLISECOND, .max_gap = 10 * SECOND })
#define TASKS_PACE ((struct pace){ .share = 50, .min_gap = SECOND })
#define TASKS_PATIENCE SECOND
#define MAX_GROUPS 200 // Of one process.

// A name that does not fit is cut between two characters.
static struct task_name fit(const char *text)
{
	struct task_name name = { "" };
	size_t length = strnlen(text, sizeof(name.text) - 1);
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	memcpy(name.text, text, length);
	return name;
}

static void read_names(struct recording *recording, struct recorded_process *process)
{
	struct space *space = process->target->space;
	struct runtime_thread *names = runtime_list_threads(space_runtime(space));
	for (struct recorded_thread *thread = recording->table.threads; names && thread;
	     thread = thread->hh.next) {
		if (thread->process != process)
			continue;
		uint64_t tid = (uint64_t)space_inner_tid(space, thread->task.tid);
		const struct runtime_thread *found = vec_floor(names, tid);
		if (found && found->tid == tid) {
			thread->runtime_name = fit(found->name);
			thread->runtime_name_of = process->number;
		}
	}
	arrfree(names);
}

void runtime_poll_names(struct recording *recording, int64_t now)
{
	if (!pacer_is_due(&recording->runtimes.names, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	hash_each(process, recording->processes.all)
		read_names(recording, process);
	pacer_charge(&recording->runtimes.names, NAMES_PACE, clock_thread_cpu() - cpu_before);
}

static struct task_summary summarise(struct recording *recording, uint32_t process,
				     const struct task_group *group)
{
	const struct runtime_task *first = group->tasks[0];
	char state[2 * sizeof(struct task_name)];
	snprintf(state, sizeof(state), "%s%s%s", first->state, first->waits_on ? " for " : "",
		 first->waits_on ?: "");
	return (struct task_summary){ process,
				      (uint32_t)arrlenu(group->tasks),
				      0,
				      fit(first->kind),
				      fit(first->name ?: ""),
				      fit(state),
				      arrlen(first->trace.frames)
					      ? stacks_add(&recording->stacks, NULL, &first->trace)
					      : NULL };
}

// Only the live view shows them.
void runtime_poll_tasks(struct recording *recording, int64_t now, struct batch *batch)
{
	if (!recording->settings.with_waits || !pacer_is_due(&recording->runtimes.tasks, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	int64_t deadline = clock_now() + TASKS_PATIENCE;
	struct task_summary *summaries = NULL;
	bool any = false;
	hash_each(process, recording->processes.all) {
		struct runtime *runtime = space_runtime(process->target->space);
		struct runtime_task *tasks = runtime_list_tasks(runtime, deadline);
		struct task_group *groups = task_groups_list(tasks);
		for (size_t i = 0; i < MIN(arrlenu(groups), MAX_GROUPS); i++)
			arrput(summaries, summarise(recording, process->number, &groups[i]));
		task_groups_free(groups);
		runtime_tasks_free(tasks);
		any |= runtime != NULL;
	}
	// Counts from a part of the tasks would be wrong.
	if (clock_now() >= deadline) {
		vec_clear(summaries);
		recording_warn(
			recording,
			error_new(0, "there are too many tasks to list them live; take a dump"));
	}
	batch_encode_tasks(&recording->encoder, batch, summaries);
	arrfree(summaries);
	if (any)
		pacer_charge(&recording->runtimes.tasks, TASKS_PACE,
			     clock_thread_cpu() - cpu_before);
}
