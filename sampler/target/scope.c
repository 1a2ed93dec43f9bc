#include "sampler/target/scope.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/container.h"
#include "sampler/target/procfs.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU // The kernel's PROC_PID_INIT_INO.
#define ROOT_CGROUP_INODE 1
#define MAX_DEPTH 64

typedef bool cgroup_visitor(const char *directory, void *context);

// Those below a cgroup are visited only if @visit returns true for it.
static void walk(const char *directory, unsigned depth, cgroup_visitor *visit, void *context)
{
	struct stat status;
	// A directory has two links, and one more for each directory in it.
	if (!visit(directory, context) || depth == MAX_DEPTH || stat(directory, &status) < 0 ||
	    status.st_nlink == 2)
		return;
	DIR *dir = opendir(directory);
	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0)
			continue;
		SCOPED(free_pointer) char *below = xasprintf("%s/%s", directory, entry->d_name);
		walk(below, depth + 1, visit, context);
	}
	closedir(dir);
}

static bool is_cgroup(const char *path)
{
	struct statfs system;
	SCOPED(close_fd) int fd = descriptor_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

// Where systemd's tree is, with version 2 alone, with both versions, and with version 1 alone.
static const char *find_root(void)
{
	static const char *const roots[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified",
					     "/sys/fs/cgroup/systemd" };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (is_cgroup(roots[i]))
			return roots[i];
	}
	return NULL;
}

struct search {
	const char *root, *name, *service;
	char *found[2];
};

static bool look_for_name(const char *directory, void *context)
{
	struct search *search = context;
	const char *last = strrchr(directory, '/') + 1;
	if (strcmp(directory, search->root) == 0)
		return true;
	if (strcmp(last, search->name) != 0 && strcmp(last, search->service) != 0 &&
	    strcmp(container_of_cgroup(directory + strlen(search->root)).text, search->name) != 0)
		return true;
	if (!search->found[1])
		search->found[search->found[0] != NULL] = xstrdup(directory);
	return false;
}

static struct error *find_by_name(const char *root, const char *name, char **ret)
{
	SCOPED(free_pointer) char *service = xasprintf("%s.service", name);
	struct search search = { root, name, service, { NULL, NULL } };
	walk(root, 0, look_for_name, &search);
	SCOPED(free_pointer) char *first = search.found[0];
	SCOPED(free_pointer) char *second = search.found[1];
	if (second)
		return error_new(EINVAL,
				 "several cgroups are called '%s'; give a path, such as %s or %s",
				 name, first + strlen(root), second + strlen(root));
	if (!first)
		return error_new(ENOENT,
				 "there is no cgroup or running unit '%s' under %s; "
				 "/proc/PID/cgroup has the path of a process's own",
				 name, root);
	*ret = TAKE(first);
	return NULL;
}

struct error *scope_open(const char *cgroup, struct process_scope *ret)
{
	*ret = (struct process_scope){ 0 };
	if (!cgroup || (is_cgroup(cgroup) && (ret->directory = realpath(cgroup, NULL))))
		return NULL;
	const char *root = find_root();
	if (!root)
		return error_new(ENOENT,
				 "'%s' is no directory of a cgroup, and none is mounted at "
				 "/sys/fs/cgroup; use -p with --children",
				 cgroup);
	SCOPED(free_pointer) char *path = xasprintf("%s/%s", root, cgroup);
	if (strchr(cgroup, '/') && is_cgroup(path) && (ret->directory = realpath(path, NULL)))
		return NULL;
	return find_by_name(root, cgroup, &ret->directory);
}

void scope_release(struct process_scope *scope)
{
	free(TAKE(scope->directory));
}

static bool add_members(const char *directory, void *context)
{
	pid_t **pids = context;
	SCOPED(free_pointer) char *path = xasprintf("%s/cgroup.procs", directory);
	SCOPED(free_pointer) char *text = procfs_read_all(AT_FDCWD, path);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		arrput(*pids, (pid_t)strtol(line, NULL, 10));
	return true;
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

pid_t *scope_list(const struct process_scope *scope)
{
	pid_t *found = scope->directory ? NULL : procfs_list(AT_FDCWD, "/proc");
	if (scope->directory)
		walk(scope->directory, 0, add_members, &found);
	vec_sort(found, compare_pids);
	// One that is moved meanwhile is listed twice, and one outside our PID namespace as 0.
	pid_t *pids = NULL;
	pid_t own = getpid();
	vec_each(pid, found) {
		if (*pid && *pid != own && (!pids || *pid != arrlast(pids)))
			arrput(pids, *pid);
	}
	arrfree(found);
	return pids;
}

struct task_name scope_title(const struct process_scope *scope)
{
	struct task_name title;
	snprintf(title.text, sizeof(title.text), "%s",
		 scope->directory ? lbasename(scope->directory) : "all processes");
	return title;
}

bool scope_suits_cpu_events(const struct process_scope *scope)
{
	struct stat status;
	if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == FIRST_PID_NAMESPACE)
		return true;
	return scope->directory && stat(scope->directory, &status) == 0 &&
	       status.st_ino != ROOT_CGROUP_INODE;
}
