#include "ui/commands/program.h"

#include <poll.h>
#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "sampler/dump/crash.h"
#include "ui/cli/message.h"
#include "ui/cli/options.h"

#define EXIT_CHECK_MILLISECONDS 10
#define NOTABLE_CHILD_TIME (50 * MILLISECOND)
#define GRACE (2 * SECOND) // Between SIGTERM and SIGKILL.

int program_start(struct program *program, char *const *argv, const struct inheritance *inheritance,
		  int output_fd, program_attacher *attach, void *context)
{
	struct launch launch;
	struct error *error = launch_prepare(argv, inheritance, output_fd, &launch);
	if (error)
		return message_failure(error, STATUS_CANNOT_RUN);
	if ((error = attach(context, launch.pid))) {
		launch_cancel(&launch);
		return message_failure(error, STATUS_FAILED);
	}
	error = launch_release(&launch);
	const char *prefix = error && error->code == ENOENT ? options_suggest(argv[0]) : NULL;
	if (prefix) {
		error_destroy(error);
		error = error_new(ENOENT, "no program on PATH is called %s; you may mean %s%s",
				  argv[0], prefix, argv[0]);
	}
	if (error)
		return message_failure(error, error->code == ENOENT ? STATUS_NOT_FOUND
								    : STATUS_CANNOT_RUN);
	program->launch = launch;
	return STATUS_DONE;
}

bool program_is_running(const struct program *program)
{
	return program->launch.pid && !launch_has_ended(&program->launch);
}

void program_forward_signal(const struct program *program, struct caught_signal caught)
{
	if (program->launch.pid && signal_ends_run(caught.number) && !caught.from_terminal)
		kill(program->launch.pid, caught.number);
}

void program_note_children(struct program *program)
{
	if (program->launch.pid)
		children_use_check(&program->children, program->launch.pid, clock_now());
}

static int reap(struct program *program)
{
	children_use_finish(&program->children, program->launch.pid);
	int status = launch_wait(&program->launch);
	program->launch.pid = 0;
	return status;
}

void program_wait(struct program *program, int signal_fd)
{
	if (!program->launch.pid)
		return;
	while (program_is_running(program)) {
		poll(&(struct pollfd){ .fd = signal_fd, .events = POLLIN }, 1,
		     EXIT_CHECK_MILLISECONDS);
		struct caught_signal caught = signals_take(signal_fd);
		program_forward_signal(program, caught);
		if (signal_suspends(caught.number))
			signal_raise_default(caught.number);
	}
	int status = reap(program);
	program->exited = true;
	program->killed = WIFSIGNALED(status);
	program->status = !WIFSIGNALED(status)	       ? WEXITSTATUS(status)
			  : WTERMSIG(status) == SIGINT ? STATUS_INTERRUPTED
						       : 128 + WTERMSIG(status);
}

void program_end(struct program *program, struct handle **others, bool with_descendants)
{
	pid_t pid = program->launch.pid;
	if (!pid)
		return;
	children_use_add_living(&program->children, pid);
	handles_add(others, pid);
	handles_end(others, with_descendants, GRACE);
	// It may be stuck in the kernel, or hidden in /proc since it has changed its user.
	if (program_is_running(program))
		kill(pid, SIGKILL);
	else
		reap(program);
	program->launch.pid = 0;
}

void program_suggest_children(const struct program *program)
{
	const struct children_use *children = &program->children;
	// A shell passes on a child's death as 128 and the signal.
	if (program->status > 128 && !program->killed && children->any &&
	    crash_dumps_core(program->status - 128))
		message("%s's status says that a child crashed with %s; --dump --children shows "
			"where",
			program->launch.program, crash_of_signal(program->status - 128).signal);
	if (children->time >= NOTABLE_CHILD_TIME && children->time > children->own_time / 2)
		message("the children of %s used %.2f s of CPU time or more, which this leaves "
			"out; "
			"add --children",
			program->launch.program, (double)children->time / (double)SECOND);
}

int program_status(const struct program *program, int own)
{
	return program->status ? program->status : own;
}
