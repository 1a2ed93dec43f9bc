// A process that waits for a dead filesystem may hold its memory map locked, and whoever reads its
// memory then waits too. So the looking is done by threads that can be left behind.
#include "sampler/dump/survey.h"

#include <fcntl.h>
#include <pthread.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/container.h"
#include "sampler/target/procfs.h"
#include "sampler/target/refusal.h"

#define RELIEF_AFTER (10 * MILLISECOND) // Without progress, another thread takes the next process.
#define PATIENCE_SHARE 5 // Of the time that is left, for the last answers.
#define NO_ANSWER "its memory map stays locked, as when it waits for a filesystem that is dead"

struct entry {
	struct surveyed process;
	int refusal;
	bool is_done, is_gone;
};

// The last of its users frees it.
struct shared {
	pthread_mutex_t lock;
	pthread_cond_t finished;
	unsigned users;
	struct entry *entries; // A vector.
	size_t next, done;
};

// Called with the lock.
static void leave(struct shared *shared)
{
	bool is_last = !--shared->users;
	pthread_mutex_unlock(&shared->lock);
	if (!is_last)
		return;
	vec_each(entry, shared->entries)
		arrfree(entry->process.uninterruptible);
	arrfree(shared->entries);
	free(shared);
}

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

// Called with the lock, which it releases meanwhile.
static void look_at(struct shared *shared, struct entry *entry)
{
	struct surveyed process = { .pid = entry->process.pid };
	pthread_mutex_unlock(&shared->lock);
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(process.pid);
	pid_t living = tasks_fd < 0 ? 0 : read_threads(tasks_fd, &process);
	process.container = container_read(process.pid);
	pthread_mutex_lock(&shared->lock);
	entry->process = process;
	pthread_mutex_unlock(&shared->lock);
	int refusal = living && !process.result ? touch_memory(tasks_fd, living) : 0;
	pthread_mutex_lock(&shared->lock);
	entry->refusal = refusal;
	entry->is_gone = !living || (process.result == SURVEY_KERNEL && !process.uninterruptible);
	entry->is_done = true;
}

static void *work(void *argument)
{
	struct shared *shared = argument;
	pthread_mutex_lock(&shared->lock);
	while (shared->next < arrlenu(shared->entries)) {
		look_at(shared, &shared->entries[shared->next++]);
		if (++shared->done == arrlenu(shared->entries))
			pthread_cond_signal(&shared->finished);
	}
	leave(shared);
	return NULL;
}

static void start_worker(struct shared *shared)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, work, shared) != 0)
		return;
	pthread_detach(thread);
	shared->users++;
}

static void supervise(struct shared *shared, int64_t deadline)
{
	size_t count = arrlenu(shared->entries);
	for (size_t seen = 0; shared->next < count && clock_now() < deadline;) {
		if (shared->next == seen)
			start_worker(shared);
		seen = shared->next;
		clock_cond_wait(&shared->finished, &shared->lock, clock_now() + RELIEF_AFTER);
	}
	deadline = clock_now() + (deadline - clock_now()) / PATIENCE_SHARE;
	while (shared->done < count && clock_cond_wait(&shared->finished, &shared->lock, deadline))
		;
}

static struct surveyed conclude(struct entry *entry, bool was_reached, struct strings *pool)
{
	struct surveyed process = entry->process;
	entry->process.uninterruptible = NULL;
	if (!entry->is_done) {
		process.result = SURVEY_FAILED;
		process.reason = was_reached ? NO_ANSWER : SURVEY_TOO_LATE;
	} else if (entry->refusal) {
		struct error *error = refusal_access(process.pid, entry->refusal);
		process.result = SURVEY_REFUSED;
		process.reason = strings_add(pool, error->message);
		error_destroy(error);
	}
	return process;
}

struct survey survey_take(const pid_t *pids, int64_t deadline, struct strings *pool)
{
	struct shared *shared = XCNEW(struct shared);
	shared->users = 1;
	pthread_mutex_init(&shared->lock, NULL);
	clock_cond_init(&shared->finished);
	vec_each(pid, pids)
		arrput(shared->entries, (struct entry){ .process.pid = *pid });
	pthread_mutex_lock(&shared->lock);
	supervise(shared, deadline);
	struct survey survey = { .has_left_threads = shared->done < shared->next };
	vec_each(entry, shared->entries) {
		if (!entry->is_gone)
			arrput(survey.processes,
			       conclude(entry, (size_t)(entry - shared->entries) < shared->next,
					pool));
	}
	shared->next = arrlenu(shared->entries);
	leave(shared);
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
