#include "ui/report/dump/dump_tasks.h"

#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/dump/dump_goroutines.h"
#include "ui/report/dump/dump_stack.h"
#include "ui/report/text.h"

#define NAMES_SHOWN 3

static void write_name(FILE *stream, const struct runtime_task *tasks, uint64_t id)
{
	const struct runtime_task *task = vec_floor(tasks, id);
	if (task && task->id == id && task->name)
		text_print(stream, task->name);
	else
		fprintf(stream, "0x%" PRIx64, id);
}

// Takes @ids, a vector.
static void write_names(FILE *stream, const struct runtime_task *tasks, uint64_t *ids)
{
	vec_sort(ids, compare_leading_key);
	size_t count = 0;
	vec_each(id, ids) {
		if ((id > ids && id[-1] == *id) || ++count > NAMES_SHOWN)
			continue;
		fputs(count > 1 ? ", " : " ", stream);
		write_name(stream, tasks, *id);
	}
	if (count > NAMES_SHOWN)
		fprintf(stream, " and %zu more", count - NAMES_SHOWN);
	arrfree(ids);
}

static void write_heading(FILE *stream, const struct runtime_task *tasks,
			  const struct task_group *group)
{
	const struct runtime_task *first = group->tasks[0];
	size_t count = arrlenu(group->tasks);
	uint64_t *members = NULL;
	uint64_t *awaiters = NULL;
	vec_each(task, group->tasks) {
		arrput(members, (*task)->id);
		vec_each(id, (*task)->awaited_by)
			arrput(awaiters, *id);
	}
	fprintf(stream, "\n%zu ", count);
	text_print(stream, first->kind);
	fputs(count == 1 ? " task" : " tasks", stream);
	write_names(stream, tasks, members);
	fputs(": ", stream);
	SCOPED(free_pointer) char *state = task_describe_state(first);
	text_print(stream, state);
	if (first->tid)
		fprintf(stream, " on thread %d", first->tid);
	if (awaiters)
		fputs("; awaited by", stream);
	write_names(stream, tasks, awaiters);
	fputc('\n', stream);
}

bool dump_tasks_come_first(const struct snapshot *snapshot)
{
	const struct runtime_task *tasks = snapshot->runtime.tasks.tasks;
	return arrlen(tasks) && task_is_goroutine(tasks) &&
	       !(arrlen(snapshot->threads) && snapshot->threads->crash.signal);
}

void dump_write_tasks(FILE *stream, const struct snapshot *snapshot)
{
	const struct runtime_task *tasks = snapshot->runtime.tasks.tasks;
	struct task_group *groups = task_groups_list(tasks);
	if (groups && task_is_goroutine(tasks)) {
		dump_write_goroutines(stream, groups);
	} else {
		vec_each(group, groups) {
			write_heading(stream, tasks, group);
			dump_write_trace(stream, group->tasks[0]->trace);
		}
	}
	task_groups_free(groups);
}
