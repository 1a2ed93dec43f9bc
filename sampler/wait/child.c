#include "sampler/wait/child.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"

#define MAX_PARENTS 64 // With more threads than this, the children are not sought.
#define MAX_CHILDREN 256
#define MAX_LISTED 3
#define ANY_CHILD "any child"
#define BY_PIDFD 3 // P_PIDFD, which older headers lack.

// A vector. Each thread has children of its own, but may wait for those of the others.
static pid_t *list_children(const struct process *process)
{
	pid_t *children = NULL;
	pid_t *tids = process_count_threads(process) <= MAX_PARENTS ? process_list_threads(process)
								    : NULL;
	vec_each(tid, tids) {
		struct task task = task_at(process->proc.tasks_fd, *tid);
		SCOPED(free_pointer) char *text = task_read_file(&task, "children");
		char *rest = text;
		for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10));)
			arrput(children, child);
	}
	arrfree(tids);
	return children;
}

pid_t *child_list_awaited(const struct process *process, const struct wait *wait)
{
	if (string_starts_with(wait->object, ANY_CHILD ":"))
		return list_children(process);
	pid_t *children = NULL;
	if (wait->owner)
		arrput(children, wait->owner);
	return children;
}

static struct task_name name_of(pid_t pid)
{
	struct task_stat stat;
	return task_read_stat_of_leader(pid, &stat) ? stat.name : (struct task_name){ "" };
}

static void set_texts(struct wait_query *query, const char *object, pid_t child)
{
	struct wait *wait = &query->wait;
	wait->kind = WAIT_CHILD;
	wait->object = wait_reader_keep(query->reader, object, "a child");
	wait->brief = "child";
	if (child <= 0)
		return;
	SCOPED(free_pointer) char *brief = concat("child ", name_of(child).text, NULL);
	wait->brief = wait_reader_keep(query->reader, brief, "child");
	wait->owner = child;
	wait->owner_state = OWNER_ELSEWHERE;
}

static void describe_one(struct wait_query *query, pid_t child)
{
	SCOPED(free_pointer) char *object = xasprintf("child %d %s", child, name_of(child).text);
	set_texts(query, child > 0 ? object : "a child", child);
}

static void describe_any(struct wait_query *query)
{
	pid_t *children = list_children(query->process);
	size_t count = arrlenu(children);
	char text[sizeof(struct task_name) + 32];
	SCOPED(free_pointer) char *list = xstrdup(ANY_CHILD);
	for (size_t i = 0; i < MIN(count, MAX_LISTED); i++) {
		snprintf(text, sizeof(text), "%c %d %s", i ? ',' : ':', children[i],
			 name_of(children[i]).text);
		list = reconcat(list, list, text, NULL);
	}
	if (count > MAX_LISTED) {
		snprintf(text, sizeof(text), " and %zu more", count - MAX_LISTED);
		list = reconcat(list, list, text, NULL);
	}
	set_texts(query, list, count == 1 ? children[0] : 0);
	arrfree(children);
}

// 0 if it cannot be found.
static pid_t translate(const struct process *process, pid_t inner)
{
	unsigned depth = owner_namespace_depth(process);
	if (!depth)
		return inner;
	SCOPED(close_fd) int proc_fd = descriptor_open(AT_FDCWD, "/proc", O_PATH);
	pid_t *children = list_children(process);
	pid_t outer = 0;
	for (size_t i = 0; i < MIN(arrlenu(children), MAX_CHILDREN) && !outer; i++) {
		if (owner_inner_id(proc_fd, children[i], depth) == inner)
			outer = children[i];
	}
	arrfree(children);
	return outer;
}

static void describe_group(struct wait_query *query)
{
	set_texts(query, "any child in a process group", 0);
}

void describe_waitpid(struct wait_query *query)
{
	pid_t id = (pid_t)query->arguments[0];
	if (id > 0)
		describe_one(query, translate(query->process, id));
	else if (id == -1)
		describe_any(query);
	else
		describe_group(query);
}

void describe_waitid(struct wait_query *query)
{
	int type = (int)query->arguments[0];
	int id = (int)query->arguments[1];
	if (type == P_PID)
		describe_one(query, translate(query->process, id));
	else if (type == BY_PIDFD)
		describe_one(query, (pid_t)wait_query_fd_number(query, id, "Pid"));
	else if (type == P_ALL)
		describe_any(query);
	else
		describe_group(query);
}
