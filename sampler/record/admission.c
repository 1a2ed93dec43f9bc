#include "sampler/record/admission.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "resolve/base/scoped.h"
#include "sampler/record/discovery.h"
#include "sampler/record/events.h"
#include "sampler/target/procfs.h"

#define LISTING_PACE ((struct pace){ 400, .min_gap = 100 * MILLISECOND, .max_gap = 5 * SECOND })
#define RELAXED_LISTING_PACE ((struct pace){ 2000, .min_gap = 250 * MILLISECOND })
#define MAX_TICK (5 * MILLISECOND) // Of CPU time. The other newcomers wait for the next.
#define FIRST_RETRY (100 * MILLISECOND) // A new process may be about to change its user.
#define LAST_RETRY (600 * SECOND)

// A process of the scope that is not recorded.
struct outsider {
	pid_t pid;
	bool is_refused;
	int64_t retry_at, delay;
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

static bool awaits_retry(const struct admission *admission, pid_t pid, int64_t now)
{
	const struct outsider *outsider = find_outsider(admission, pid);
	return outsider && now < outsider->retry_at;
}

// Without perf, nothing can be learned of a process whose memory is closed to us.
static bool is_opaque(const struct recording *recording, const struct recorded_process *process)
{
	return process->peek_refused && !recording->perf.stream && recording->table.begun_at;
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
	// Our children are the helpers that read remote files.
	if (stat.parent == getpid() ||
	    (stat.is_kernel_thread && !(recording->settings.kernel && recording->perf.on_cpus)))
		return EINVAL;
	if (stat.is_kernel_thread) {
		process_table_add_bare(&recording->processes, pid);
		return 0;
	}
	SCOPED(free_pointer) char *program = task_read_link(&leader, "exe");
	if (!program && errno == EACCES)
		return EACCES;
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

static struct recorded_process *take_up_from_record(struct recording *recording,
						    const struct perf_record *record)
{
	pid_t pid = record->pid;
	bool is_exec = record->kind == RECORD_EXEC;
	if (!is_exec && awaits_retry(&recording->admission, pid, record->time))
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
		events_request_resync(recording, process);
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
	return discovery_admit(recording, process, record->tid, record->time);
}

// Returns whether it has got to the end of @pids.
static bool take_up_newcomers(struct recording *recording, const pid_t *pids, int64_t now)
{
	int64_t cpu_before = 0;
	vec_each(pid, pids) {
		if (process_table_find(&recording->processes, *pid) ||
		    awaits_retry(&recording->admission, *pid, now))
			continue;
		// A child that perf follows from birth is announced by its records.
		if (!cpu_before) {
			cpu_before = clock_thread_cpu();
			events_drain(recording, clock_now());
		} else if (recording->table.begun_at &&
			   clock_thread_cpu() - cpu_before > MAX_TICK) {
			return false;
		}
		if (process_table_find(&recording->processes, *pid))
			continue;
		struct recorded_process *process =
			conclude(recording, *pid, attach(recording, *pid), now);
		if (process)
			discovery_update(recording, process, clock_now());
	}
	return true;
}

static void mark_listed(struct recording *recording, const pid_t *pids)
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

static bool is_absent(const struct recording *recording, const struct recorded_process *process)
{
	return process->admission_round != recording->admission.round && process->threads;
}

// They have left the cgroup, or exited. A listing also misses one that is moved within the scope.
static void let_go_if_absent(struct recording *recording)
{
	bool any = false;
	hash_each(process, recording->processes.all)
		any |= is_absent(recording, process);
	if (!any)
		return;
	pid_t *pids = scope_list(&recording->admission.scope);
	int64_t now = clock_now();
	vec_each(pid, pids) {
		struct recorded_process *process = process_table_find(&recording->processes, *pid);
		if (process)
			process->admission_round = recording->admission.round;
	}
	hash_each(process, recording->processes.all) {
		if (is_absent(recording, process))
			process_table_let_go(&recording->processes, process, now);
	}
	arrfree(pids);
}

void admission_tick(struct recording *recording, int64_t now)
{
	struct admission *admission = &recording->admission;
	if (!pacer_is_due(&admission->listings, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	// perf reports an exit for one that runs a setuid program. It is judged anew once dropped.
	hash_each(process, recording->processes.all) {
		if (!process->threads)
			process_table_let_go(&recording->processes, process, now);
	}
	pid_t *pids = scope_list(&admission->scope);
	mark_listed(recording, pids);
	let_go_if_absent(recording);
	int64_t cost = clock_thread_cpu() - cpu_before;
	if (take_up_newcomers(recording, pids, now))
		pacer_charge(&admission->listings,
			     recording->perf.on_cpus ? RELAXED_LISTING_PACE : LISTING_PACE, cost);
	arrfree(pids);
}

struct error *admission_open(struct recording *recording)
{
	struct admission *admission = &recording->admission;
	admission->own_pid = getpid();
	struct error *error = scope_open(recording->settings.cgroup, &admission->scope);
	if (error)
		return error;
	admission_cgroup_is_new(admission);
	admission_tick(recording, clock_now());
	return NULL;
}

void admission_look_again(struct recording *recording)
{
	hash_each(outsider, recording->admission.outsiders)
		outsider->retry_at = outsider->is_refused ? outsider->retry_at : 0;
	recording->admission.listings.due_at = 0;
	admission_tick(recording, clock_now());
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
