#include <poll.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/cli/progress.h"
#include "ui/commands/commands.h"
#include "ui/commands/session.h"
#include "ui/report/advice.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/summary.h"

static void record_to_end(struct session *session, struct progress_line *progress)
{
	struct pollfd fds[] = { { .fd = session->signal_fd, .events = POLLIN },
				{ .fd = session->source.fd, .events = POLLIN } };
	while (!session_has_ended(session)) {
		poll(fds, ARRAY_SIZE(fds), 1000);
		profile_collect(&session->profile, &session->source);
		struct caught_signal caught = signals_take(session->signal_fd);
		if (caught.number == SIGTSTP) {
			progress_clear(progress);
			session_suspend(session);
		}
		if (signal_ends_run(caught.number)) {
			session->ended_by = caught;
			return;
		}
		progress_show(progress, &session->profile.stats);
	}
}

static struct error *write_profile(struct session *session, struct output *output)
{
	struct error *error = session->stuck ? NULL : recorder_verdict(session->recorder);
	if (error || (error = output_begin(output)))
		return error;
	if (!session->stuck)
		recorder_destroy(TAKE(session->recorder)); // The export needs the memory.
	struct resolver *resolver = &session->resolver;
	// A download ends by itself if it stalls; a file that does not answer would not.
	int64_t deadline =
		clock_now() + (resolver->search.server ? 60 : 4) * session->options->timeout;
	if (!message_await_names(resolver->namer, &resolver->search, deadline, session->signal_fd))
		message("some names are missing, since reading debug files was cut short; raise "
			"--timeout");
	struct tally *tally = tally_whole(&session->profile, session->sampling->cpu_only);
	SCOPED(free_pointer)
	char *advice = advice_for_place(resolver->namer, tally, tally->nameless);
	session->options->format->write(output->stream, &(struct profile_report){ tally, advice });
	SCOPED(free_pointer) char *note = summary_describe_timeline(&tally->snapshot->timeline);
	if (note)
		message("%s", note);
	tally_destroy(tally);
	return output_commit(output);
}

static int record_and_write(struct session *session, struct output *output)
{
	struct progress_line progress = { .duration = session->options->duration,
					  .shares_terminal = session->program.launch.pid };
	record_to_end(session, &progress);
	progress_clear(&progress);
	session_stop(session);
	struct error *error = write_profile(session, output);
	int status = error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
	if (status == STATUS_DONE)
		summary_print(&session->profile, session->options->sampling.cpu_only,
			      session->stuck);
	session_finish_program(session);
	return program_status(&session->program, status);
}

int command_record(const struct options *options, const struct inheritance *inheritance,
		   struct output *output)
{
	if (!options->output && !options->format_chosen && isatty(STDOUT_FILENO))
		return command_live(options, inheritance);
	if (options->format->binary && output->stream && isatty(fileno(output->stream))) {
		message("a %s profile is binary, and would garble the terminal; give -o FILE%s",
			options->format->name, options->format->extension);
		return STATUS_USAGE;
	}
	struct sampler_settings sampling = options->sampling;
	sampling.with_waits = options->format->shows_waits && !sampling.cpu_only;
	struct session session;
	int status = session_open(&session, options, &sampling, inheritance, -1);
	if (options->format->needs_time)
		session.profile.timeline.limits = TIMELINE_WHOLE;
	if (status == STATUS_DONE)
		status = record_and_write(&session, output);
	output_release(output);
	session_close(&session, status);
	return status;
}
