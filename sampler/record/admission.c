#include "sampler/record/admission.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "resolve/base/scoped.h"
#include "sampler/record/coverage.h"
#include "sampler/target/procfs.h"

#define FIRST_RETRY (100 * MILLISECOND) // A new process may be about to change its user.
#define LAST_RETRY (600 * SECOND)

// A process of the scope that is not recorded.
struct outsider {
	pid_t pid;
	bool is_refused;
	int64_t retry_at, delay;
	int64_t barred_until; // Not even an exec lets it in before.
	uint64_t round; // The last listing that it was found in.
	UT_hash_handle hh;
};

static struct outsider *find_outsider(const struct admission *admission, pid_t pid)
{
	struct outsider *outsider;
	HASH_FIND_INT(admission->outsiders, &pid, outsider);
	return outsider;
}

static void forget(struct admission *admission, struct outsider *outsider)
{
	if (!outsider)
		return;
	admission->refused -= outsider->is_refused;
	HASH_DEL(admission->outsiders, outsider);
	free(outsider);
}

static void leave_out(struct admission *admission, pid_t pid, int code, int64_t now)
{
	struct outsider *earlier = find_outsider(admission, pid);
	int64_t delay = earlier ? MIN(2 * earlier->delay, LAST_RETRY) : FIRST_RETRY;
	forget(admission, earlier);
	struct outsider *outsider = XNEW(struct outsider);
	*outsider = (struct outsider){ pid, code == EACCES || code == EPERM, now + delay, delay,
				       .round = admission->round };
	HASH_ADD_INT(admission->outsiders, pid, outsider);
	admission->refused += outsider->is_refused;
}

void admission_bar(struct admission *admission, pid_t pid, int64_t until)
{
	leave_out(admission, pid, ETIMEDOUT, 0);
	find_outsider(admission, pid)->barred_until = until;
}

static bool is_barred(const struct admission *admission, pid_t pid, int64_t now)
{
	const struct outsider *outsider = find_outsider(admission, pid);
	return outsider && now < outsider->barred_until;
}

bool admission_awaits_retry(const struct admission *admission, pid_t pid, int64_t now)
{
	const struct outsider *outsider = find_outsider(admission, pid);
	return outsider && now < MAX(outsider->retry_at, outsider->barred_until);
}

// Without perf, nothing can be learned of a process whose memory is closed to us.
static bool is_opaque(const struct recording *recording, const struct recorded_process *process)
{
	return process->peek_refused && !recording->perf.stream && recording->table.begun_at;
}

// Copies of livestack read remote files. It may have other children, as a container's first
// process.
static bool is_helper(const struct task_stat *stat, const char *program)
{
	SCOPED(free_pointer)
	char *own = stat->parent == getpid() ? procfs_read_link(AT_FDCWD, "/proc/self/exe") : NULL;
	return own && strcmp(own, program) == 0;
}

// Returns 0 or an errno. process_open() is patient with a refusal, so those are found beforehand.
static int attach(struct recording *recording, pid_t pid)
{
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(pid);
	struct task leader = task_at(tasks_fd, pid);
	struct task_stat stat;
	if (tasks_fd < 0 || !task_read_stat(&leader, &stat) ||
	    (stat.is_exiting && tasks_count(tasks_fd) <= 1))
		return ESRCH;
	if (stat.is_kernel_thread && !(recording->settings.kernel && recording->perf.on_cpus))
		return EINVAL;
	if (stat.is_kernel_thread) {
		process_table_add_bare(&recording->processes, pid);
		return 0;
	}
	SCOPED(free_pointer) char *program = task_read_link(&leader, "exe");
	if (!program && errno == EACCES)
		return EACCES;
	if (program && is_helper(&stat, program))
		return EINVAL;
	struct error *error = process_table_attach(&recording->processes, pid);
	int code = error ? error->code ?: EINVAL : 0;
	error_destroy(error);
	return code;
}

static struct recorded_process *conclude(struct recording *recording, pid_t pid, int code,
					 int64_t now)
{
	struct recorded_process *process = process_table_find(&recording->processes, pid);
	if (process && is_opaque(recording, process)) {
		process_table_let_go(&recording->processes, process, now);
		code = EACCES;
	}
	if (code || !process) {
		leave_out(&recording->admission, pid, code, now);
		return NULL;
	}
	forget(&recording->admission, find_outsider(&recording->admission, pid));
	if (recording->settings.with_commands)
		process_table_read_command(process);
	// Records that are still to be read may be of the program that it ran before.
	if (recording->perf.on_cpus && recording->table.begun_at)
		space_date_maps(process->target->space, clock_now());
	return process;
}

struct recorded_thread *admission_add_thread(struct recording *recording,
					     struct recorded_process *process, pid_t tid,
					     int64_t now)
{
	struct thread_table *table = &recording->table;
	struct recorded_thread *thread = thread_table_find(table, tid);
	if (!thread) {
		struct task task = task_at(process->target->proc.tasks_fd, tid);
		struct task_stat stat;
		// perf reports an exit as it begins, and the kernel may take long to finish it.
		if (!task_read_stat(&task, &stat) || task_is_dead(&stat) || stat.is_exiting)
			return NULL;
		thread = thread_table_add(table, process, tid);
		thread->status.state = stat.state;
		thread->listing.found_at = now;
		if (recording->perf.on_cpus)
			coverage_begin_thread(recording, thread, now);
		bool polled = recording_polls(recording, thread);
		thread_table_rename(table, thread, stat.name, now, polled);
		if (thread->selected && polled && process->listing.complete_at && table->begun_at)
			polled_ledger_backdate(&thread->ledger.polled,
					       process->listing.complete_at);
	}
	thread->listing.round = process->listing.round;
	return thread;
}

struct recorded_process *admission_take_up(struct recording *recording, pid_t pid, int64_t now)
{
	return conclude(recording, pid, attach(recording, pid), now);
}

static struct recorded_process *take_up_from_record(struct recording *recording,
						    const struct perf_record *record)
{
	pid_t pid = record->pid;
	bool is_exec = record->kind == RECORD_EXEC;
	if ((is_exec ? is_barred : admission_awaits_retry)(&recording->admission, pid,
							   record->time))
		return NULL;
	int code = attach(recording, pid);
	// It has ended already, but the records that follow tell all that it has mapped.
	if (code == ESRCH && is_exec && procfs_is_capable(CAP_SYS_PTRACE)) {
		process_table_add_bare(&recording->processes, pid)->name = record->name;
		code = 0;
	}
	struct recorded_process *process = conclude(recording, pid, code, record->time);
	if (process && is_exec)
		process->held = true; // So the exec does not make another process of it.
	else if (process)
		recording_request_resync(recording, process);
	return process;
}

struct recorded_thread *admission_on_record(struct recording *recording,
					    const struct perf_record *record)
{
	// The idle task has no ID, nor has one outside our PID namespace or one that is dead.
	if (record->pid <= 0 || record->tid <= 0 || record->pid == recording->admission.own_pid ||
	    record->kind == RECORD_EXIT || record->kind == RECORD_OTHER ||
	    record->kind == RECORD_LOST)
		return NULL;
	if (record->kind == RECORD_FORK) {
		forget(&recording->admission, find_outsider(&recording->admission, record->tid));
		return NULL;
	}
	struct recorded_process *process = process_table_find(&recording->processes, record->pid);
	// One that has no threads left is ending, and the kernel still switches to it for that.
	if (process && !process->threads)
		return NULL;
	process = process ?: take_up_from_record(recording, record);
	if (!process || record->kind == RECORD_EXEC)
		return NULL;
	process_table_wake(&recording->processes, process);
	return admission_add_thread(recording, process, record->tid, record->time);
}

void admission_mark_listed(struct recording *recording, const pid_t *pids)
{
	struct admission *admission = &recording->admission;
	admission->round++;
	vec_each(pid, pids) {
		struct recorded_process *process = process_table_find(&recording->processes, *pid);
		struct outsider *outsider = process ? NULL : find_outsider(admission, *pid);
		if (process)
			process->admission_round = admission->round;
		else if (outsider)
			outsider->round = admission->round;
	}
	hash_each(outsider, admission->outsiders) {
		if (outsider->round != admission->round)
			forget(admission, outsider);
	}
}

struct error *admission_open(struct admission *admission, const char *cgroup)
{
	admission->own_pid = getpid();
	struct error *error = scope_open(cgroup, &admission->scope);
	admission_cgroup_is_new(admission);
	return error;
}

void admission_reconsider(struct admission *admission)
{
	hash_each(outsider, admission->outsiders)
		outsider->retry_at = outsider->is_refused ? outsider->retry_at : 0;
}

void admission_release(struct admission *admission)
{
	hash_release(admission->outsiders, free);
	scope_release(&admission->scope);
}

bool admission_cgroup_is_new(struct admission *admission)
{
	struct stat status;
	if (!admission->scope.directory || stat(admission->scope.directory, &status) < 0 ||
	    status.st_ino == admission->inode)
		return false;
	admission->inode = status.st_ino;
	return true;
}

const char *admission_describe_refusals(struct recording *recording)
{
	size_t count = recording->admission.refused;
	if (!count)
		return NULL;
	return strings_format(catalog_epoch_strings(recording->stacks.catalog),
			      "%zu %s left out, since you may not trace %s; run as root to see all",
			      count, count == 1 ? "process is" : "processes are",
			      count == 1 ? "it" : "them");
}
