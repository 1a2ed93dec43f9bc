#include "sampler/record/task_polling.h"

#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "resolve/runtime/runtime.h"
#include "sampler/record/runtime_polling.h"

#define PACE ((struct pace){ .share = 50, .burst = 200 * MILLISECOND })
#define MIN_GAP SECOND // Between two counts.
#define PART_TASKS 4000
#define PART_TIME (10 * MILLISECOND) // After this much CPU time, no other part is begun.
#define PATIENCE SECOND // For a runtime that cannot list a part.
#define MAX_GROUPS 200 // Of one process.
#define MAX_COUNTED_GROUPS 20000

// The place that made it stands below its outermost frame.
static const struct stack *stack_of(struct recording *recording, const struct runtime_task *task)
{
	SCOPED(trace_release) struct trace trace = { .end = task->trace->end };
	if (task->creator) {
		struct site *label = catalog_label(recording->stacks.catalog, TASK_CREATOR_LABEL);
		arrput(trace.frames, (struct frame){ .site = label });
		arrput(trace.frames, task->creator->frames[0]);
	}
	trace_prepend(&trace, task->trace->frames);
	return arrlen(trace.frames) ? stacks_add(&recording->stacks, NULL, &trace) : NULL;
}

static struct task_summary summarise(struct recording *recording, uint32_t process,
				     const struct task_group *group)
{
	const struct runtime_task *first = group->tasks[0];
	SCOPED(free_pointer) char *state = task_describe_state(first);
	SCOPED(free_pointer) char *id = xasprintf("%" PRIu64, first->id);
	struct task_summary summary = {
		.process = process,
		.count = (uint32_t)arrlenu(group->tasks),
		.kind = runtime_fit_name(first->kind),
		.name = runtime_fit_name(first->name
						 ?: task_is_goroutine(first) ? id
									     : ""),
		.state = runtime_fit_name(state),
		.stack = stack_of(recording, first),
	};
	vec_each(task, group->tasks)
		summary.waited = MAX(summary.waited, (*task)->waited);
	return summary;
}

static int compare_alike(const void *left, const void *right)
{
	const struct task_summary *a = left;
	const struct task_summary *b = right;
	int order = COMPARE(a->process, b->process);
	order = order ?: COMPARE((uintptr_t)a->stack, (uintptr_t)b->stack);
	return order ?: strcmp(a->state.text, b->state.text);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct task_summary *a = left;
	const struct task_summary *b = right;
	return COMPARE(a->process, b->process) ?: COMPARE(b->count, a->count) ?: strverscmp(a->name.text, b->name.text);
}

static void merge_alike(struct task_summary **summaries)
{
	vec_sort(*summaries, compare_alike);
	size_t kept = 0;
	vec_each(summary, *summaries) {
		struct task_summary *last = kept ? &(*summaries)[kept - 1] : NULL;
		if (!last || compare_alike(last, summary)) {
			(*summaries)[kept++] = *summary;
			continue;
		}
		last->count += summary->count;
		last->waited = MAX(last->waited, summary->waited);
		if (strverscmp(summary->name.text, last->name.text) < 0)
			last->name = summary->name;
	}
	arrsetlen(*summaries, kept);
}

static void drop_groups(struct task_summary **summaries, uint32_t process)
{
	for (size_t i = arrlenu(*summaries); i--;) {
		if ((*summaries)[i].process == process)
			arrdelswap(*summaries, i);
	}
}

static void count_part(struct recording *recording, struct recorded_process *process)
{
	struct task_summary **summaries = &recording->runtimes.counted;
	struct task_request request = { .deadline = clock_now() + PATIENCE,
					.first = process->tasks.next,
					.limit = PART_TASKS };
	struct task_list list = runtime_list_tasks(space_runtime(process->target->space), &request);
	struct task_group *groups = task_groups_list(list.tasks);
	vec_each(group, groups) {
		if (!task_is_folded(group->tasks[0]))
			arrput(*summaries, summarise(recording, process->number, group));
	}
	if (groups)
		merge_alike(summaries);
	// Counts from a part of the tasks would be wrong.
	bool too_many = list.out_of_time || arrlen(*summaries) > MAX_COUNTED_GROUPS;
	if (too_many) {
		drop_groups(summaries, process->number);
		recording_warn(
			recording,
			error_new(0, "there are too many tasks to list them live; take a dump"));
	} else if (list.is_unreadable) {
		recording_warn(recording, error_new(0, "%s", list.problem));
	}
	process->tasks.next = too_many ? 0 : list.next;
	process->tasks.is_counted = !process->tasks.next;
	task_groups_free(groups);
	task_list_release(&list);
}

void task_publish(struct recording *recording, struct batch *batch)
{
	struct task_summary *largest = NULL;
	size_t rank = 0;
	vec_sort(recording->runtimes.counted, compare_sizes);
	vec_each(summary, recording->runtimes.counted) {
		rank = largest && arrlast(largest).process == summary->process ? rank + 1 : 0;
		if (rank < MAX_GROUPS)
			arrput(largest, *summary);
	}
	batch_encode_tasks(&recording->encoder, batch, largest);
	arrfree(largest);
	arrfree(recording->runtimes.counted);
	hash_each(process, recording->processes.all)
		process->tasks.is_counted = false;
}

bool task_poll(struct recording *recording, int64_t now)
{
	if (!recording->settings.with_tasks || !pacer_is_due(&recording->runtimes.tasks, now) ||
	    now < recording->runtimes.next_count_at)
		return false;
	int64_t cpu_before = clock_thread_cpu();
	bool is_whole = true;
	bool any = false;
	hash_each(process, recording->processes.all) {
		if (!space_runtime(process->target->space))
			continue;
		if (!process->tasks.is_counted && clock_thread_cpu() - cpu_before < PART_TIME)
			count_part(recording, process);
		is_whole &= process->tasks.is_counted;
		any = true;
	}
	if (is_whole && any)
		recording->runtimes.next_count_at = now + MIN_GAP;
	pacer_charge(&recording->runtimes.tasks, PACE, clock_thread_cpu() - cpu_before);
	return is_whole;
}
