#include "ui/list/opened_view.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/signals.h"
#include "ui/cli/status.h"

// It holds when the process to view was started, since its ID may pass to another meanwhile.
#define START_VARIABLE "LIVESTACK_LISTED_START"
#define SIGNAL_GRACE (3 * SECOND)
#define MAX_MESSAGE_BYTES 65536

struct view {
	pid_t pid;
	int messages_fd;
	char *messages; // A vector.
	int64_t deadline; // NEVER until a signal has asked it to end.
};

bool opened_view_begin(void)
{
	if (!getenv(START_VARIABLE))
		return false;
	prctl(PR_SET_NAME, "livestack", 0, 0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
	return true;
}

struct error *opened_view_check(const char *id)
{
	if (process_started_at((pid_t)strtol(id, NULL, 10),
			       strtoll(getenv(START_VARIABLE) ?: "", NULL, 10)))
		return NULL;
	return error_new(ESRCH, "process %s has exited", id);
}

// Returns an errno value, or 0.
static int start(struct view *view, const struct listed_process *process)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return errno;
	view->messages_fd = ends[0];
	SCOPED(close_fd) int write_fd = ends[1];
	SCOPED(free_pointer) char *target = xasprintf("--pid=%d", process->pid);
	SCOPED(free_pointer)
	char *variable = xasprintf(START_VARIABLE "=%" PRId64, process->activity.start_time);
	char **environment = NULL;
	arrput(environment, variable);
	for (char **entry = environ; arrlast(environment); entry++)
		arrput(environment, *entry);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, write_fd, STDERR_FILENO);
	char *arguments[] = { program_invocation_name, target, NULL };
	int code =
		posix_spawn(&view->pid, "/proc/self/exe", &actions, NULL, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	arrfree(environment);
	return code;
}

// The shell must not take the terminal before the view has restored it.
static void suspend_both(const struct view *view)
{
	siginfo_t info = { 0 };
	for (int64_t deadline = clock_now() + SIGNAL_GRACE;
	     !info.si_pid && clock_now() < deadline;) {
		poll(NULL, 0, 5);
		waitid(P_PID, (id_t)view->pid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT);
	}
	signal_raise_default(SIGTSTP);
	kill(view->pid, SIGCONT);
}

static void pass_on_signals(struct view *view, int signal_fd)
{
	for (struct caught_signal caught; (caught = signals_take(signal_fd)).number;) {
		if (!caught.from_terminal)
			kill(view->pid, caught.number);
		if (caught.number == SIGTSTP)
			suspend_both(view);
		if (signal_ends_run(caught.number))
			view->deadline = MIN(view->deadline, clock_now() + SIGNAL_GRACE);
	}
}

// False at their end, which is the view's.
static bool read_messages(struct view *view)
{
	char text[4096];
	ssize_t length = read(view->messages_fd, text, sizeof(text));
	if (length > 0 && arrlen(view->messages) < MAX_MESSAGE_BYTES)
		memcpy(arraddnptr(view->messages, (size_t)length), text, (size_t)length);
	return length > 0;
}

// Returns its wait status.
static int await_end(struct view *view, int signal_fd)
{
	struct pollfd fds[] = { { .fd = view->messages_fd, .events = POLLIN },
				{ .fd = signal_fd, .events = POLLIN } };
	do {
		if (clock_now() >= view->deadline) {
			kill(view->pid, SIGKILL);
			return W_EXITCODE(0, SIGKILL);
		}
		poll(fds, ARRAY_SIZE(fds), view->deadline == NEVER ? -1 : 100);
		pass_on_signals(view, signal_fd);
	} while (!fds[0].revents || read_messages(view));
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(view->pid, &status, 0));
	return status;
}

struct view_ending opened_view_run(const struct listed_process *process, int signal_fd)
{
	struct view view = { .messages_fd = -1, .deadline = NEVER };
	int code = start(&view, process);
	int status = code ? 0 : await_end(&view, signal_fd);
	close_fd(&view.messages_fd);
	arrput(view.messages, '\0');
	struct view_ending ending = { .quits = view.deadline != NEVER ||
					       (!code && status == STATUS_DONE),
				      .was_killed = WIFSIGNALED(status) };
	if (code)
		ending.messages = xasprintf(
			"cannot start the live view: %s; see ulimit -u and -n\n", strerror(code));
	else if (WIFSIGNALED(status) && !ending.quits)
		ending.messages = xasprintf("the live view died of signal %d\n", WTERMSIG(status));
	else
		ending.messages = xstrdup(view.messages);
	arrfree(view.messages);
	return ending;
}
