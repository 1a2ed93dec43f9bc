#include "resolve/runtime/task.h"

#include <string.h>

#include "resolve/base/containers.h"

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

static int compare_traces(const struct trace *a, const struct trace *b)
{
	if (a == b || !a || !b)
		return COMPARE(!a, !b);
	size_t depth = arrlenu(a->frames);
	int order = COMPARE(depth, arrlenu(b->frames)) ?: COMPARE(a->end, b->end);
	for (size_t i = 0; !order && i < depth; i++)
		order = frame_compare(&a->frames[i], &b->frames[i]);
	return order;
}

// A task that has no frames is told from others only by the thread that has them.
static pid_t stack_holder(const struct runtime_task *task)
{
	return arrlen(task->trace->frames) ? 0 : task->tid;
}

static int compare_alike(const struct runtime_task *a, const struct runtime_task *b)
{
	int order = COMPARE(stack_holder(a), stack_holder(b)) ?: compare_texts(a->state, b->state);
	order = order ?: compare_texts(a->waits_on, b->waits_on);
	order = order ?: compare_traces(a->trace, b->trace);
	return order ?: compare_traces(a->creator, b->creator);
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

struct trace *task_list_add_trace(struct task_list *list)
{
	arrput(list->traces, XCNEW(struct trace));
	return arrlast(list->traces);
}

void task_list_release(struct task_list *list)
{
	vec_each(task, list->tasks)
		arrfree(task->awaited_by);
	vec_each(trace, list->traces) {
		trace_release(*trace);
		free(*trace);
	}
	arrfree(list->tasks);
	arrfree(list->traces);
}

bool task_is_goroutine(const struct runtime_task *task)
{
	return strcmp(task->kind, TASK_GOROUTINE) == 0;
}

bool task_is_folded(const struct runtime_task *task)
{
	vec_each(frame, task->trace->frames) {
		if (!frame->is_plumbing)
			return false;
	}
	return task->is_system;
}

char *task_describe_state(const struct runtime_task *task)
{
	if (!task->waits_on)
		return xstrdup(task->state);
	if (!task_is_goroutine(task))
		return xasprintf("%s for %s", task->state, task->waits_on);
	return strcmp(task->state, "waiting") == 0
		       ? xstrdup(task->waits_on)
		       : xasprintf("%s (%s)", task->waits_on, task->state);
}
