#include "sampler/follow/attachment.h"

#include <poll.h>
#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/ptrace.h"
#include "sampler/target/procfs.h"
#include "sampler/target/refusal.h"
#include "sampler/target/sigchld.h"

#define SEIZE_ATTEMPTS 20
#define MIN_EVENTS_BETWEEN_TURNS 16
#define STATE_CHECK_INTERVAL (10 * MILLISECOND)
// How long a thread may be in uninterruptible sleep, as for a page, before we do without it.
#define DISK_PATIENCE (100 * MILLISECOND)

struct followed_process *attachment_find_process(const struct attachment *attachment, pid_t pid)
{
	struct followed_process *followed;
	HASH_FIND_INT(attachment->processes, &pid, followed);
	return followed;
}

struct followed_thread *attachment_find(const struct attachment *attachment, pid_t tid)
{
	struct followed_thread *tracee;
	HASH_FIND_INT(attachment->tracees, &tid, tracee);
	return tracee;
}

static struct followed_thread *add(struct attachment *attachment, pid_t pid, pid_t tid)
{
	struct followed_process *followed = attachment_find_process(attachment, pid);
	if (!followed) {
		followed = XCNEW(struct followed_process);
		*followed =
			(struct followed_process){ .pid = pid, .tasks_fd = procfs_open_tasks(pid) };
		HASH_ADD_INT(attachment->processes, pid, followed);
	}
	followed->thread_count++;
	struct followed_thread *tracee = XCNEW(struct followed_thread);
	*tracee = (struct followed_thread){ .tid = tid, .owner = followed, .stop_expected = true };
	HASH_ADD_INT(attachment->tracees, tid, tracee);
	return tracee;
}

struct followed_thread *attachment_adopt(struct attachment *attachment, pid_t tid)
{
	struct followed_thread *tracee = attachment_find(attachment, tid);
	pid_t pid = tracee ? 0 : procfs_process_of(tid);
	return pid ? add(attachment, pid, tid) : tracee;
}

void attachment_forget(struct attachment *attachment, struct followed_thread *tracee)
{
	struct followed_process *followed = tracee->owner;
	HASH_DEL(attachment->tracees, tracee);
	finding_destroy(tracee->call.finding);
	finding_destroy(tracee->interrupted_call.finding);
	free(tracee);
	if (--followed->thread_count)
		return;
	HASH_DEL(attachment->processes, followed);
	followed_close(followed);
	close_fd(&followed->tasks_fd);
	free(followed);
}

void attachment_release(struct attachment *attachment)
{
	hash_each(tracee, attachment->tracees)
		attachment_forget(attachment, tracee);
	arrfree(attachment->turns);
	arrfree(attachment->parting);
}

// There is no seccomp filter and no PTRACE_O_EXITKILL, so that the target can do without us.
static uintptr_t options_for(const struct follow_request *request)
{
	return PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
	       (request->settings->children ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0);
}

// Not before: an exec would wait for a thread in its exit stop, and our next seize for the exec.
void attachment_note_first_stop(const struct attachment *attachment, struct followed_thread *tracee)
{
	tracee->just_seized = false;
	if (!attachment->request->calls)
		ptrace_call(PTRACE_SETOPTIONS, tracee->tid, 0,
			    options_for(attachment->request) | PTRACE_O_TRACEEXIT);
}

// Returns 0, or the errno of a refusal.
static int seize_thread(struct attachment *attachment, pid_t pid, const struct task *task)
{
	struct task_stat stat;
	// This read also shows that the ID still belongs to the process.
	if (attachment_find(attachment, task->tid) || !task_read_stat(task, &stat))
		return 0;
	ptrace_call(PTRACE_SEIZE, task->tid, 0, options_for(attachment->request));
	int code = errno;
	// This also succeeds for a new thread that the kernel has attached for us.
	if (ptrace_call(PTRACE_INTERRUPT, task->tid, 0, 0) == 0) {
		struct followed_thread *tracee = add(attachment, pid, task->tid);
		tracee->just_seized = tracee->repair_due = true;
		return 0;
	}
	return code != ESRCH && task_read_stat(task, &stat) && !task_is_dead(&stat) ? code : 0;
}

static int seize_threads(struct attachment *attachment, pid_t pid, int tasks_fd)
{
	int code = 0;
	// A thread may start another before it is seized.
	for (unsigned before = UINT32_MAX; !code && before != HASH_COUNT(attachment->tracees);) {
		before = HASH_COUNT(attachment->tracees);
		pid_t *tids = procfs_list(tasks_fd, ".");
		for (size_t i = 0; i < arrlenu(tids) && !code; i++) {
			struct task task = task_at(tasks_fd, tids[i]);
			code = seize_thread(attachment, pid, &task);
		}
		arrfree(tids);
	}
	return code || attachment_find_process(attachment, pid) ? code : ESRCH;
}

struct error *attachment_seize(struct attachment *attachment, pid_t pid)
{
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(pid);
	// During an exec a thread may refuse, or be under neither of its IDs.
	for (unsigned attempt = 1;; attempt++) {
		int code = seize_threads(attachment, pid, tasks_fd);
		if (!code)
			return NULL;
		if (attempt == SEIZE_ATTEMPTS)
			return code == ESRCH ? error_new(ESRCH, "process %d has exited", pid)
					     : refusal_access(pid, code);
		poll(NULL, 0, 1);
	}
}

// With WNOWAIT a signal stays the thread's, so that it is delivered even if we are killed.
static int look(idtype_t type, pid_t tid, siginfo_t *ret)
{
	ret->si_pid = 0;
	return waitid(type, (id_t)tid, ret, WEXITED | WNOWAIT | WNOHANG | __WALL | __WNOTHREAD);
}

bool attachment_event_of(pid_t tid, struct event *ret)
{
	siginfo_t info;
	*ret = (struct event){ .kind = EVENT_GONE, .tid = tid };
	// Another of our threads has reaped it, or an exec has taken its ID away.
	if (look(P_PID, tid, &info) < 0)
		return true;
	if (info.si_pid)
		*ret = event_decode(&info);
	return info.si_pid;
}

bool attachment_is_stopped(pid_t tid)
{
	struct event event;
	return attachment_event_of(tid, &event) && event.kind != EVENT_GONE &&
	       event.kind != EVENT_EXITING;
}

// The kernel reports the first stopped thread on its list, so a busy one would starve the rest.
static bool take_turn(struct attachment *attachment, struct event *ret)
{
	size_t interval = MAX(HASH_COUNT(attachment->tracees), MIN_EVENTS_BETWEEN_TURNS);
	if (!arrlen(attachment->turns) && ++attachment->events_since_turns > interval) {
		attachment->events_since_turns = 0;
		hash_each(tracee, attachment->tracees)
			arrput(attachment->turns, tracee->tid);
	}
	while (arrlen(attachment->turns)) {
		siginfo_t info;
		if (look(P_PID, arrpop(attachment->turns), &info) == 0 && info.si_pid) {
			*ret = event_decode(&info);
			return true;
		}
	}
	return false;
}

bool attachment_next_event(struct attachment *attachment, struct event *ret)
{
	if (take_turn(attachment, ret))
		return true;
	siginfo_t info;
	if (look(P_ALL, 0, &info) < 0)
		return attachment->tracees && attachment_event_of(attachment->tracees->tid, ret);
	if (info.si_pid)
		*ret = event_decode(&info);
	return info.si_pid;
}

void attachment_await_stop(const struct attachment *attachment, struct task task, int64_t since)
{
	int64_t deadline = since + attachment->request->timeout;
	struct event event;
	struct task_stat stat;
	while (!attachment_event_of(task.tid, &event) && clock_now() < deadline &&
	       task_read_stat(&task, &stat) && !task_is_dead(&stat) &&
	       (stat.state != 'D' || clock_now() < since + DISK_PATIENCE))
		sigchld_await(MIN(deadline, clock_now() + STATE_CHECK_INTERVAL));
}

struct process *followed_open(const struct attachment *attachment,
			      struct followed_process *followed)
{
	const struct follow_request *request = attachment->request;
	if (!followed->process && !followed->refusal)
		followed->refusal = process_open(followed->pid, request->catalog, request->unwinder,
						 &followed->process);
	return followed->process;
}

void followed_close(struct followed_process *followed)
{
	process_destroy(TAKE(followed->process));
	error_destroy(TAKE(followed->refusal));
}
