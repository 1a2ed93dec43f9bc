#include "ui/commands/session.h"

#include <stdatomic.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"

// The recorder that must release the target before we are suspended. It is NULL while we hold its
// lock.
static struct recorder *_Atomic running_recorder;

static void suspend(int number)
{
	int code = errno;
	struct recorder *recorder = atomic_exchange(&running_recorder, NULL);
	if (recorder)
		recorder_hold(recorder);
	signal_raise_default(number);
	if (recorder)
		recorder_resume(recorder);
	running_recorder = recorder;
	errno = code;
}

// Takes the vector @pids.
static struct error *prepare_recorder(struct session *session, pid_t *pids, bool before_exec)
{
	struct record_request request = { .pids = pids,
					  .catalog = session->resolver.catalog,
					  .unwinder = session->resolver.unwinder,
					  .settings = session->sampling,
					  .before_exec = before_exec };
	// The live view shows these before the first batch comes.
	session->profile.stats.pid = pids ? pids[0] : 0;
	session->profile.stats.period = session->sampling->period;
	struct error *error = recorder_create(&request, &session->recorder);
	arrfree(pids);
	return error;
}

static int attach(struct session *session)
{
	pid_t *pids = NULL;
	struct error *error = options_find_named(session->options, &pids);
	if (error)
		arrfree(pids);
	else
		error = prepare_recorder(session, pids, false);
	return error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
}

static struct error *attach_to_program(void *session, pid_t pid)
{
	pid_t *pids = NULL;
	arrput(pids, pid);
	return prepare_recorder(session, pids, true);
}

static bool take_batch(void *context, struct batch *ret)
{
	struct session *session = context;
	if (!recorder_take(session->recorder, ret))
		return false;
	if (ret->stats.finished && ret->stats.target_exited)
		program_wait(&session->program, -1);
	if (!session->sampling->children)
		program_note_children(&session->program);
	ret->stats.has_exit_status = session->program.exited;
	ret->stats.exit_status = status_in_shell(session->program.status);
	return true;
}

int session_open(struct session *session, const struct options *options,
		 const struct sampler_settings *sampling, const struct inheritance *inheritance,
		 int output_fd)
{
	*session = (struct session){ .options = options,
				     .sampling = sampling,
				     .signal_fd = signals_block() };
	resolver_open(&session->resolver, options);
	profile_open(&session->profile, session->resolver.namer);
	int status = options->processes || sampling->all
			     ? attach(session)
			     : program_start(&session->program, options->operands, inheritance,
					     output_fd, attach_to_program, session);
	if (status != STATUS_DONE)
		return status;
	session->source =
		(struct batch_source){ session, recorder_fd(session->recorder), take_batch };
	struct error *error = recorder_start(session->recorder, options->duration);
	// The recorder ends by itself, unless the kernel keeps it waiting.
	session->deadline =
		options->duration == NEVER ? NEVER : clock_now() + options->duration + SECOND;
	running_recorder = session->recorder;
	signals_on_terminal_stop(suspend);
	return error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
}

bool session_has_ended(const struct session *session)
{
	return session->profile.stats.finished || clock_now() >= session->deadline;
}

int64_t session_patience(const struct session *session)
{
	// A download ends by itself if it stalls; a file that does not answer would not.
	return (session->resolver.search.server ? 60 : 4) * session->options->timeout;
}

void session_suspend(void *context)
{
	const struct session *session = context;
	running_recorder = session->recorder;
	suspend(SIGTSTP);
}

void session_stop(struct session *session)
{
	session->stuck = !recorder_stop(session->recorder);
	running_recorder = NULL;
	profile_collect(&session->profile, &session->source);
}

void session_finish_program(struct session *session)
{
	struct program *program = &session->program;
	program_forward_signal(program, session->ended_by);
	if (session->ended_by.number || !program_is_running(program))
		program_wait(program, session->signal_fd);
	struct handle *handles = NULL;
	program_end(program, &handles, false);
	handles_release(&handles);
}

void session_close(struct session *session, int status)
{
	session_finish_program(session);
	if (!session->sampling->children)
		program_suggest_children(&session->program);
	if (session->stuck)
		resolver_abandon(status);
	recorder_destroy(session->recorder);
	resolver_close(&session->resolver, status);
	profile_release(&session->profile);
	close_fd(&session->signal_fd);
}
