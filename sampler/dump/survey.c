// A process that waits for a dead filesystem may hold its memory map locked, and whoever reads its
// memory then waits too. So the looking is done by threads that can be left behind.
#include "sampler/dump/survey.h"

#include <fcntl.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/blocking_calls.h"
#include "sampler/target/container.h"
#include "sampler/target/procfs.h"
#include "sampler/target/refusal.h"

#define PATIENCE_SHARE 5 // Of the time that is left, for a process to answer.
#define NO_ANSWER "its memory map stays locked, as when it waits for a filesystem that is dead"

// One whose call is left under way is never freed.
struct entry {
	struct blocking_call call;
	struct surveyed process;
	pid_t living; // One of its threads; 0 if all have exited.
	int refusal;
	bool was_read, has_answered;
};

// Returns a thread that lives, or 0.
static pid_t read_threads(int tasks_fd, struct surveyed *process)
{
	pid_t living = 0;
	pid_t *tids = procfs_list(tasks_fd, ".");
	vec_each(tid, tids) {
		struct task task = task_at(tasks_fd, *tid);
		struct task_stat stat;
		if (!task_read_stat(&task, &stat))
			continue;
		if (*tid == process->pid)
			process->name = stat.name;
		if (stat.is_kernel_thread)
			process->result = SURVEY_KERNEL;
		if (!living && !task_is_dead(&stat))
			living = *tid;
		process->is_running |= stat.state == 'R';
		if (stat.state == 'D')
			arrput(process->uninterruptible,
			       ((struct uninterruptible){ *tid, stat.name,
							  task_read_wchan(&task) }));
	}
	arrfree(tids);
	return living;
}

static int open_file(int tasks_fd, pid_t tid, const char *name)
{
	char path[32];
	snprintf(path, sizeof(path), "%d/%s", tid, name);
	return descriptor_open(tasks_fd, path, O_RDONLY);
}

// Returns the errno of a refusal, or 0. Yama refuses the memory, and still lets perf have a sample.
static int touch_memory(int tasks_fd, pid_t tid)
{
	SCOPED(close_fd) int mem_fd = open_file(tasks_fd, tid, "mem");
	char byte;
	if (mem_fd >= 0 && pread(mem_fd, &byte, 1, 0))
		return 0;
	SCOPED(close_fd) int maps_fd = open_file(tasks_fd, tid, "maps");
	if (maps_fd >= 0 && read(maps_fd, &byte, 1) >= 0)
		return 0;
	return errno == EACCES || errno == EPERM ? errno : 0;
}

static void read_entry(void *argument)
{
	struct entry *entry = argument;
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(entry->process.pid);
	entry->living = tasks_fd < 0 ? 0 : read_threads(tasks_fd, &entry->process);
	entry->process.container = container_read(entry->process.pid);
	entry->was_read = true;
}

static void touch_entry(void *argument)
{
	struct entry *entry = argument;
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(entry->process.pid);
	entry->refusal = touch_memory(tasks_fd, entry->living);
	// The files of a process that is exiting belong to root.
	if (entry->refusal && tasks_are_ending(entry->process.pid))
		entry->refusal = 0;
	entry->has_answered = true;
}

// Fills the vector @processes with what can be read without their memory. Returns a vector with the
// entry of each, or NULL for one that did not answer.
static struct entry **read_entries(const pid_t *pids, int64_t patience, struct surveyed **processes)
{
	struct entry **all = NULL;
	struct blocking_call **calls = NULL;
	vec_each(pid, pids) {
		struct entry *entry = XNEW(struct entry);
		*entry = (struct entry){ .call = { .function = read_entry, .argument = entry },
					 .process.pid = *pid };
		arrput(all, entry);
		arrput(calls, &entry->call);
	}
	blocking_calls_make_within(calls, patience);
	struct entry **entries = NULL;
	vec_each(each, all) {
		struct entry *entry = *each;
		if (entry->call.under_way || !entry->was_read) {
			arrput(*processes, (struct surveyed){ .pid = pids[each - all] });
			arrput(entries, NULL);
		} else if (entry->living &&
			   (!entry->process.result || entry->process.uninterruptible)) {
			arrput(*processes, entry->process);
			arrput(entries, entry);
		} else {
			arrfree(entry->process.uninterruptible);
			free(entry);
		}
	}
	arrfree(all);
	return entries;
}

// Frees @entry, and returns true, unless it is still in use.
static bool conclude(struct entry *entry, struct surveyed *process, struct strings *pool)
{
	bool is_left = !entry || entry->call.under_way;
	if (is_left || (!process->result && !entry->has_answered)) {
		process->result = SURVEY_FAILED;
		process->reason = is_left ? NO_ANSWER : SURVEY_TOO_LATE;
	} else if (entry->refusal) {
		struct error *error = refusal_access(process->pid, entry->refusal);
		process->result = SURVEY_REFUSED;
		process->reason = strings_add(pool, error->message);
		error_destroy(error);
	}
	if (!is_left)
		free(entry);
	return !is_left;
}

struct survey survey_take(const pid_t *pids, int64_t deadline, struct strings *pool)
{
	int64_t patience = (deadline - clock_now()) / PATIENCE_SHARE;
	struct survey survey = { 0 };
	struct entry **entries = read_entries(pids, patience, &survey.processes);
	struct blocking_call **calls = NULL;
	vec_each(entry, entries) {
		if (!*entry || (*entry)->process.result)
			continue;
		(*entry)->call.function = touch_entry;
		arrput(calls, &(*entry)->call);
	}
	blocking_calls_make_within(calls, patience);
	vec_each(entry, entries)
		survey.has_left_threads |=
			!conclude(*entry, &survey.processes[entry - entries], pool);
	arrfree(entries);
	return survey;
}

static int compare_pid(const void *pid, const void *process)
{
	return COMPARE(*(const pid_t *)pid, ((const struct surveyed *)process)->pid);
}

struct surveyed *survey_find(const struct survey *survey, pid_t pid)
{
	return survey->processes ? bsearch(&pid, survey->processes, arrlenu(survey->processes),
					   sizeof(*survey->processes), compare_pid)
				 : NULL;
}

void survey_release(struct survey *survey)
{
	vec_each(process, survey->processes)
		arrfree(process->uninterruptible);
	arrfree(survey->processes);
}
