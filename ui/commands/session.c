#include "ui/commands/session.h"

#include <poll.h>
#include <stdatomic.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"

#define EXIT_CHECK_MILLISECONDS 10

// The recorder that must let go before we are suspended. It is NULL while we hold its lock.
static struct recorder *_Atomic running_recorder;

static void suspend(int number)
{
	int code = errno;
	struct recorder *recorder = atomic_exchange(&running_recorder, NULL);
	if (recorder)
		recorder_hold(recorder);
	signal_suffer(number);
	if (recorder)
		recorder_resume(recorder);
	running_recorder = recorder;
	errno = code;
}

// Takes the vector @pids.
static struct error *prepare_recorder(struct session *session,
				      const struct sampler_settings *sampling, pid_t *pids)
{
	struct record_request request = { .pids = pids,
					  .catalog = session->resolver.catalog,
					  .unwinder = session->resolver.unwinder,
					  .settings = sampling,
					  .before_exec = session->launch.pid };
	session->pid = pids[0];
	struct error *error = recorder_create(&request, &session->recorder);
	arrfree(pids);
	return error;
}

static int attach(struct session *session, const struct sampler_settings *sampling)
{
	pid_t *pids = NULL;
	struct error *error = options_find_named(session->options, &pids);
	if (error)
		arrfree(pids);
	else
		error = prepare_recorder(session, sampling, pids);
	return error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
}

static int launch(struct session *session, const struct sampler_settings *sampling,
		  const struct inheritance *inheritance, int output_fd)
{
	struct error *error = launch_prepare(session->options->operands, inheritance, output_fd,
					     &session->launch);
	if (error)
		return message_failure(error, STATUS_CANNOT_RUN);
	pid_t *pids = NULL;
	arrput(pids, session->launch.pid);
	error = prepare_recorder(session, sampling, pids);
	if (error)
		launch_cancel(&session->launch);
	else if (!(error = launch_release(&session->launch)))
		return STATUS_DONE;
	session->launch.pid = 0;
	return message_failure(error, session->recorder ? status_of_failed_exec(error->code)
							: STATUS_FAILED);
}

int session_open(struct session *session, const struct options *options,
		 const struct sampler_settings *sampling, const struct inheritance *inheritance,
		 int output_fd)
{
	*session = (struct session){ .options = options,
				     .signal_fd = signals_block(),
				     .launch_status = -1 };
	resolver_open(&session->resolver, options);
	int status = options->processes ? attach(session, sampling)
					: launch(session, sampling, inheritance, output_fd);
	if (status != STATUS_DONE)
		return status;
	struct error *error = recorder_start(session->recorder, options->duration);
	// The recorder ends by itself, unless the kernel keeps it waiting.
	session->deadline =
		options->duration == NEVER ? NEVER : clock_now() + options->duration + SECOND;
	running_recorder = session->recorder;
	signals_on_terminal_stop(suspend);
	return error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
}

bool session_collect(struct session *session)
{
	struct batch batch;
	if (!recorder_take(session->recorder, &batch))
		return false;
	if (session->on_batch)
		session->on_batch(session->batch_context, &batch);
	profile_add(&session->profile, &batch, session->resolver.namer);
	if (batch.stats.finished && batch.stats.target_exited && session->launch.pid) {
		session->launch_status = launch_wait(&session->launch);
		session->launch.pid = 0;
	}
	return true;
}

bool session_has_ended(const struct session *session)
{
	return session->profile.stats.finished || clock_now() >= session->deadline;
}

pid_t *session_list_living(const struct session *session)
{
	pid_t *pids = NULL;
	hash_each(thread, session->profile.threads) {
		bool wanted = thread->status.state != 'X';
		vec_each(pid, pids)
			wanted &= *pid != thread->status.pid;
		if (wanted)
			arrput(pids, thread->status.pid);
	}
	if (!pids)
		arrput(pids, session->pid);
	return pids;
}

void session_suspend(struct session *session)
{
	running_recorder = session->recorder;
	suspend(SIGTSTP);
}

void session_stop(struct session *session)
{
	session->stuck = !recorder_stop(session->recorder);
	running_recorder = NULL;
	session_collect(session);
}

// The program may take its time, or a second Ctrl-C. Its status is ours all the same.
static int await_program(struct session *session)
{
	for (struct caught_signal caught = session->ended_by; !launch_has_ended(&session->launch);
	     caught = signals_take(session->signal_fd)) {
		if (signal_ends_run(caught.number) && !caught.from_terminal)
			kill(session->launch.pid, caught.number);
		if (caught.number == SIGTSTP)
			suspend(SIGTSTP);
		poll(&(struct pollfd){ .fd = session->signal_fd, .events = POLLIN }, 1,
		     EXIT_CHECK_MILLISECONDS);
	}
	return launch_wait(&session->launch);
}

int session_settle_launch(struct session *session)
{
	if (session->launch.pid) {
		// After a signal the program decides, as under a shell. After -d or q, we do.
		if (session->ended_by.number || launch_has_ended(&session->launch))
			session->launch_status = await_program(session);
		else
			launch_end(&session->launch);
		session->launch.pid = 0;
	}
	return MAX(session->launch_status, 0);
}

void session_close(struct session *session, int status)
{
	session_settle_launch(session);
	if (session->stuck)
		resolver_abandon(status);
	profile_release(&session->profile);
	recorder_destroy(session->recorder);
	resolver_close(&session->resolver, status);
	close_fd(&session->signal_fd);
}
