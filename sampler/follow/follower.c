#include "sampler/follow/follower.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/ptrace.h"
#include "sampler/follow/detach_policy.h"
#include "sampler/follow/serve.h"
#include "sampler/target/family.h"
#include "sampler/target/procfs.h"

#define REAP_MILLISECONDS 10
#define EXIT_CHECK_INTERVAL (100 * MICROSECOND)

struct follower {
	struct follow_request request;
	pthread_t thread;
	bool started;
	pid_t tid;
	int attached_fd, done_fd; // Eventfds.
	_Atomic pid_t seizing;
	_Atomic bool ending;

	// These belong to the thread, until it says that it has attached or is done.
	pid_t *pids; // A vector.
	size_t required;
	struct error *_Atomic error;
	struct handle *survivors; // A vector.
};

static struct error *seize(struct follower *follower, struct attachment *attachment, pid_t pid)
{
	const struct follow_request *request = &follower->request;
	// This explains what a seize would not, such as a kernel thread or an unsupported ABI.
	struct process *process = NULL;
	struct error *error = process_open(pid, request->catalog, request->unwinder, &process);
	process_destroy(process);
	follower->seizing = pid;
	if (error || (error = attachment_seize(attachment, pid)))
		return error;
	struct followed_process *followed = attachment_find_process(attachment, pid);
	followed->before_exec = pid == request->launched && request->before_exec;
	if (followed->before_exec)
		followed->calls_to_watch = WATCH_FOREVER;
	else
		detach_policy_note_program(attachment, followed, false);
	return NULL;
}

static struct error *seize_all(struct follower *follower, struct attachment *attachment)
{
	for (size_t i = 0; i < arrlenu(follower->pids); i++) {
		struct error *error = seize(follower, attachment, follower->pids[i]);
		if (error && i < follower->required)
			return error;
		if (error && error->code != ESRCH)
			findings_put_notice(follower->request.findings, error);
		else
			error_destroy(error);
		// A process may start another before it is seized.
		if (i + 1 == arrlenu(follower->pids) && follower->request.settings->children)
			family_add_descendants(&follower->pids);
	}
	return NULL;
}

static void *follow(void *argument)
{
	struct follower *follower = argument;
	struct attachment attachment = { .request = &follower->request };
	follower->tid = gettid();
	struct error *error = seize_all(follower, &attachment);
	follower->error = error;
	eventfd_write(follower->attached_fd, 1);
	if (!error)
		serve_until(&attachment, &follower->ending);
	serve_last_stops(&attachment);
	hash_each(followed, attachment.processes)
		handles_add(&follower->survivors, followed->pid);
	attachment_release(&attachment);
	eventfd_write(follower->done_fd, 1);
	return NULL;
}

static void reap_killed(pid_t pid)
{
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(pid);
	pid_t *tids = procfs_list(tasks_fd, ".");
	vec_each(tid, tids)
		ptrace_reap_if_killed(pid, *tid);
	arrfree(tids);
}

struct error *follower_start(const struct follow_request *request, const pid_t *pids,
			     size_t required, struct follower **ret)
{
	struct follower *follower = *ret = XCNEW(struct follower);
	follower->request = *request;
	follower->required = required;
	vec_each(pid, pids)
		arrput(follower->pids, *pid);
	follower->attached_fd = eventfd(0, EFD_CLOEXEC);
	follower->done_fd = eventfd(0, EFD_CLOEXEC);
	if (follower->done_fd < 0 ||
	    (errno = pthread_create(&follower->thread, NULL, follow, follower)))
		return error_new(errno, "cannot start a thread: %m; raise ulimit -u or -n");
	follower->started = true;
	struct pollfd attached = { .fd = follower->attached_fd, .events = POLLIN };
	pid_t seizing = 0;
	for (int64_t deadline = clock_now() + request->timeout;
	     poll(&attached, 1, REAP_MILLISECONDS) <= 0;) {
		if (seizing != follower->seizing)
			deadline = clock_now() + request->timeout;
		seizing = follower->seizing;
		reap_killed(seizing);
		if (clock_now() > deadline)
			return error_new(ETIMEDOUT,
					 "could not attach in time; the process may be stuck in "
					 "the kernel, or raise --timeout");
	}
	return atomic_exchange(&follower->error, NULL);
}

int follower_fd(const struct follower *follower)
{
	return follower->done_fd;
}

bool follower_stop(struct follower *follower, struct handle **survivors)
{
	follower->ending = true;
	if (follower->started) {
		pthread_kill(follower->thread, SIGCHLD);
		// It may be in the middle of a crash, which has a deadline of its own.
		struct timespec until = clock_timespec(clock_read(CLOCK_REALTIME) +
						       2 * follower->request.timeout + 2 * SECOND);
		if (pthread_timedjoin_np(follower->thread, NULL, &until) != 0)
			return false;
		// A thread can be joined a moment before the kernel detaches its tracees.
		while (tgkill(getpid(), follower->tid, 0) == 0)
			nanosleep(&(struct timespec){ .tv_nsec = EXIT_CHECK_INTERVAL }, NULL);
	}
	*survivors = follower->survivors;
	error_destroy(follower->error);
	close_fd(&follower->attached_fd);
	close_fd(&follower->done_fd);
	arrfree(follower->pids);
	free(follower);
	return true;
}
