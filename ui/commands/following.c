#include "ui/commands/following.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/prctl.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"

#define CHECK_INTERVAL (25 * MILLISECOND)
#define EXIT_CHECK_INTERVAL (2 * MILLISECOND)
#define EXIT_EXPECTED_FOR SECOND

static bool check_output(struct following *following, struct error *error)
{
	if (error)
		following->output_failed = message_failure(error, STATUS_FAILED);
	return !error;
}

// The file gets its final name at once, so that it can be read as it grows, and survives a kill.
struct output *following_open_output(struct following *following)
{
	struct output *destination = following->destination;
	if (!following->output.stream && !following->output_failed &&
	    check_output(following, output_begin(destination))) {
		int fd = fcntl(fileno(destination->stream), F_DUPFD_CLOEXEC, 0);
		following->output.name = destination->name;
		following->output.stream = fdopen(fd, "w");
		check_output(following, following->output.stream
						? output_commit(destination)
						: error_new(errno, "cannot write the output: %m"));
	}
	return following->output_failed ? NULL : &following->output;
}

static void *write_findings(void *argument)
{
	struct following *following = argument;
	for (struct finding *finding; (finding = findings_take(following->request.findings));
	     finding_destroy(finding)) {
		if (finding->kind == FINDING_NOTICE) {
			message("%s", finding->notice->message);
			following->noticed = true;
		} else if (following_open_output(following)) {
			following->write(following, finding, following->output.stream);
			following->written++;
			check_output(following, output_commit(&following->output));
		}
	}
	return NULL;
}

static void detach(struct following *following)
{
	if (!following->follower)
		return;
	handles_release(&following->survivors);
	following->stuck |= !follower_stop(TAKE(following->follower), &following->survivors);
}

// Threads would wait for us while we are stopped, so we detach, and attach again afterwards.
static void suspend(struct following *following, int signal)
{
	bool attached = following->follower;
	detach(following);
	signal_raise_default(signal);
	if (!attached || following->stuck)
		return;
	pid_t *pids = handles_list_living(following->survivors);
	struct error *error = follower_start(&following->request, pids, 0, &following->follower);
	if (error)
		message_failure(error, STATUS_FAILED);
	arrfree(pids);
}

// Returns whether to stop. A launched program gets the signal and decides, as under a shell.
static bool take_signal(struct following *following)
{
	struct caught_signal caught = signals_take(following->signal_fd);
	if (signal_suspends(caught.number))
		suspend(following, caught.number);
	program_forward_signal(&following->program, caught);
	return signal_ends_run(caught.number) && !following->program.launch.pid;
}

static void supervise(struct following *following, int64_t deadline)
{
	int64_t exit_expected_until = 0;
	while (following->program.launch.pid ? program_is_running(&following->program)
					     : following->follower != NULL) {
		int64_t now = clock_now();
		following->timed_out = now >= deadline;
		if (following->timed_out)
			return;
		// The signalfd is not polled, since the SIGCHLD of every ptrace stop would wake us.
		struct pollfd done = { following->follower ? follower_fd(following->follower) : -1,
				       POLLIN, 0 };
		int64_t interval = now < exit_expected_until ? EXIT_CHECK_INTERVAL : CHECK_INTERVAL;
		struct timespec wait = clock_timespec(MIN(interval, deadline - now));
		ppoll(&done, 1, &wait, NULL);
		if (done.revents)
			exit_expected_until = clock_now() + EXIT_EXPECTED_FOR;
		if (done.revents || following->output_failed)
			detach(following);
		if (take_signal(following))
			return;
	}
}

static int attach(struct following *following)
{
	const struct options *options = following->options;
	pid_t *pids = NULL;
	struct error *error = options_find_processes(options, &pids);
	if (!error)
		error = follower_start(&following->request, pids, arrlenu(options->processes),
				       &following->follower);
	arrfree(pids);
	return error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
}

static struct error *attach_to_program(void *context, pid_t pid)
{
	struct following *following = context;
	following->request.launched = pid;
	struct follow_request request = following->request;
	request.before_exec = true;
	pid_t *pids = NULL;
	arrput(pids, pid);
	struct error *error = follower_start(&request, pids, 1, &following->follower);
	arrfree(pids);
	if (error)
		detach(following);
	return error;
}

static int start_writer(struct following *following)
{
	// A trace that stays empty replaces an earlier one too.
	if (following->request.calls && !following_open_output(following))
		return STATUS_FAILED;
	errno = pthread_create(&following->writer, NULL, write_findings, following);
	following->has_writer = !errno;
	return following->has_writer
		       ? STATUS_DONE
		       : message_failure(
				 error_new(errno, "cannot start a thread: %m; raise ulimit -u"),
				 STATUS_FAILED);
}

// Ctrl-C must still work when the reader of our output has stopped reading.
static void await_writer(struct following *following)
{
	findings_close(following->request.findings);
	while (following->has_writer) {
		struct timespec until = clock_timespec(clock_read(CLOCK_REALTIME) + CHECK_INTERVAL);
		following->has_writer = pthread_timedjoin_np(following->writer, NULL, &until) != 0;
		int signal = following->has_writer ? signals_take(following->signal_fd).number : 0;
		if (signal_ends_run(signal) || signal == SIGTSTP)
			signal_raise_default(signal);
	}
	uint64_t dropped = findings_count_dropped(following->request.findings);
	if (descriptor_shortage())
		message("%s", descriptor_shortage());
	if (dropped)
		message("%" PRIu64 " %s are missing, since the output was not read; use -o FILE",
			dropped, following->request.calls ? "calls" : "dumps");
}

static void finish(struct following *following)
{
	bool launched = following->program.launch.pid;
	// The descendants are about to be ended. As a subreaper, we can still find the orphans.
	if (following->timed_out && launched && following->options->sampling.children)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	detach(following);
	if (launched && !program_is_running(&following->program)) {
		following->timed_out = false;
		// The Ctrl-C that ended the program does not ask us to cut the output short.
		while (signals_take(following->signal_fd).number)
			;
	}
	await_writer(following);
}

int following_run(struct following *following, const struct options *options,
		  const struct call_selection *calls, finding_writer *write,
		  const struct inheritance *inheritance, struct output *output)
{
	*following = (struct following){ .options = options,
					 .write = write,
					 .destination = output,
					 .signal_fd = signals_block() };
	signals_take_terminal_stops(following->signal_fd);
	resolver_open(&following->resolver, options);
	following->request = (struct follow_request){ .catalog = following->resolver.catalog,
						      .unwinder = following->resolver.unwinder,
						      .settings = &options->sampling,
						      .calls = calls,
						      .timeout = options->timeout,
						      .findings = findings_create() };
	int status = options->processes
			     ? attach(following)
			     : program_start(&following->program, options->operands, inheritance,
					     -1, attach_to_program, following);
	if (status == STATUS_DONE && (status = start_writer(following)) == STATUS_DONE)
		supervise(following,
			  options->duration == NEVER ? NEVER : clock_now() + options->duration);
	finish(following);
	return following->output_failed ? STATUS_FAILED : status;
}

static void suggest_children(const struct following *following, int status)
{
	const struct program *program = &following->program;
	if (!program->children.any || following->options->sampling.children)
		return;
	// A trace without calls, or the dump of a hang, may have looked at the wrong process.
	if (following->request.calls ? status == STATUS_DONE && !following->written
				     : following->timed_out)
		message("%s started other processes, which this leaves out; add --children",
			program->launch.program);
	// A parent that keeps SIGCHLD blocked, as make does, hides how its children ended.
	else if (!following->request.calls && program->status && !program->killed &&
		 !following->written && !following->noticed)
		message("%s failed without crashing; if a child crashed, add --children to get its "
			"dump",
			program->launch.program);
}

int following_close(struct following *following, int status)
{
	if (following->timed_out)
		program_end(&following->program, &following->survivors,
			    following->options->sampling.children);
	program_wait(&following->program, following->signal_fd);
	suggest_children(following, status);
	status = program_status(&following->program, status);
	output_release(following->destination);
	if (following->stuck)
		resolver_abandon(status);
	output_release(&following->output);
	findings_destroy(following->request.findings);
	handles_release(&following->survivors);
	close_fd(&following->signal_fd);
	resolver_close(&following->resolver, status);
	return status;
}
