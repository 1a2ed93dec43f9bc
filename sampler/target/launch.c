#include "sampler/target/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "resolve/base/scoped.h"

void inheritance_save(struct inheritance *ret)
{
	sigprocmask(SIG_SETMASK, NULL, &ret->mask);
	sigaction(SIGCHLD, NULL, &ret->on_child);
	sigaction(SIGBUS, NULL, &ret->on_bus_error);
	getrlimit(RLIMIT_NOFILE, &ret->open_files);
}

static void redirect(int output_fd)
{
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output_fd, STDOUT_FILENO);
	dup2(output_fd, STDERR_FILENO);
}

static _Noreturn void become_program(char *const *argv, const struct inheritance *inheritance,
				     int output_fd, int gate_fd)
{
	char go;
	if (read(gate_fd, &go, 1) != 1)
		_exit(127);
	if (output_fd >= 0)
		redirect(output_fd);
	setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
	sigaction(SIGCHLD, &inheritance->on_child, NULL);
	sigaction(SIGBUS, &inheritance->on_bus_error, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
	execvp(argv[0], argv);
	int code = errno;
	send(gate_fd, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(127);
}

struct error *launch_prepare(char *const *argv, const struct inheritance *inheritance,
			     int output_fd, struct launch *ret)
{
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_new(errno, "cannot start %s: %m", argv[0]);
	SCOPED(close_fd) int ours = gate[0];
	SCOPED(close_fd) int theirs = gate[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_new(errno, "cannot start %s: %m", argv[0]);
	if (pid == 0) {
		close(ours);
		become_program(argv, inheritance, output_fd, theirs);
	}
	*ret = (struct launch){ pid, argv[0], take_fd(&ours) };
	return NULL;
}

static const char *remedy_for(int code, const char *program)
{
	if (code == ENOENT && !strchr(program, '/'))
		return "; it is not on PATH, so give its path, as in ./prog";
	if (code == ENOENT)
		return access(program, F_OK) == 0 ? "; its interpreter or loader is missing"
						  : "; check the path";
	return code == EACCES ? "; it must be a file that you may execute (chmod +x)" : "";
}

struct error *launch_release(struct launch *launch)
{
	int code;
	bool failed = send(launch->gate_fd, "", 1, MSG_NOSIGNAL) == 1 &&
		      read(launch->gate_fd, &code, sizeof(code)) == sizeof(code);
	close_fd(&launch->gate_fd);
	if (!failed)
		return NULL;
	launch_wait(launch);
	return error_new(code, "cannot start %s: %s%s", launch->program, strerror(code),
			 remedy_for(code, launch->program));
}

void launch_cancel(struct launch *launch)
{
	close_fd(&launch->gate_fd);
	launch_wait(launch);
}

bool launch_has_ended(const struct launch *launch)
{
	siginfo_t event = { 0 };
	return waitid(P_PID, (id_t)launch->pid, &event, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	       (event.si_pid && event.si_code != CLD_TRAPPED);
}

int launch_wait(const struct launch *launch)
{
	// Until then, waitpid() would also take the stops of a program that we trace.
	while (!launch_has_ended(launch))
		poll(NULL, 0, 1);
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, 0));
	return status;
}
