#include "resolve/runtime/task.h"

#include <string.h>

#include "resolve/base/containers.h"

static int compare_texts(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "");
}

static int compare_alike(const struct runtime_task *a, const struct runtime_task *b)
{
	size_t depth = arrlenu(a->trace.frames);
	int order = COMPARE(a->tid, b->tid) ?: compare_texts(a->state, b->state);
	order = order ?: compare_texts(a->waits_on, b->waits_on);
	order = order ?: COMPARE(depth, arrlenu(b->trace.frames));
	for (size_t i = 0; !order && i < depth; i++)
		order = frame_compare(&a->trace.frames[i], &b->trace.frames[i]);
	return order;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct runtime_task *a = *(const struct runtime_task *const *)left;
	const struct runtime_task *b = *(const struct runtime_task *const *)right;
	return compare_alike(a, b) ?: COMPARE(a->id, b->id);
}

static int compare_groups(const void *left, const void *right)
{
	const struct task_group *a = left;
	const struct task_group *b = right;
	return COMPARE(arrlenu(b->tasks), arrlenu(a->tasks))
		       ?: COMPARE(a->tasks[0]->id, b->tasks[0]->id);
}

struct task_group *task_groups_list(const struct runtime_task *tasks)
{
	const struct runtime_task **sorted = NULL;
	vec_each(task, tasks)
		arrput(sorted, task);
	vec_sort(sorted, compare_tasks);
	struct task_group *groups = NULL;
	vec_each(task, sorted) {
		if (task == sorted || compare_alike(task[-1], *task))
			arrput(groups, (struct task_group){ 0 });
		arrput(arrlast(groups).tasks, *task);
	}
	arrfree(sorted);
	vec_sort(groups, compare_groups);
	return groups;
}

void task_groups_free(struct task_group *groups)
{
	vec_each(group, groups)
		arrfree(group->tasks);
	arrfree(groups);
}

void runtime_tasks_free(struct runtime_task *tasks)
{
	vec_each(task, tasks) {
		trace_release(&task->trace);
		arrfree(task->awaited_by);
	}
	arrfree(tasks);
}
