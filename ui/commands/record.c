#include <poll.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/cli/progress.h"
#include "ui/commands/commands.h"
#include "ui/commands/export.h"
#include "ui/commands/saving.h"
#include "ui/commands/session.h"
#include "ui/commands/stall_printer.h"
#include "ui/report/profile/summary.h"

// A launched program must not be ended for want of disk space, so it runs on unsaved.
static bool gives_up(const struct session *session, const struct saving *saving, bool *warned)
{
	if (stall_printer_has_failed(session->stalls) && !session->options->format &&
	    !session->program.launch.pid)
		return true;
	if (!saving->error || *warned)
		return false;
	if (!session->program.launch.pid)
		return true;
	message("the recording ends here, since it cannot be written; the program runs on");
	*warned = true;
	return false;
}

static void record_to_end(struct session *session, const struct saving *saving,
			  struct progress_line *progress)
{
	struct pollfd fds[] = { { .fd = session->signal_fd, .events = POLLIN },
				{ .fd = session->source.fd, .events = POLLIN } };
	bool warned = false;
	while (!session_has_ended(session) && !gives_up(session, saving, &warned)) {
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
		if (!session->stalls)
			progress_show(progress, &session->profile.stats);
	}
}

static struct error *write_profile(struct session *session, struct saving *saving,
				   struct output *output)
{
	struct error *error = session->stuck ? NULL : recorder_verdict(session->recorder);
	const struct profile_format *format = session->options->format;
	if (error || (format && !saving->writer && (error = output_begin(output))))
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
	if (saving->writer)
		return saving_finish(saving);
	return format ? export_write(format, &session->profile, session->sampling->cpu_only, output)
		      : NULL;
}

static struct error *begin_saving(struct session *session, struct saving *saving,
				  struct output *output)
{
	if (!session->options->format || !session->options->format->is_recording)
		return NULL;
	return saving_open(saving, output, &session->profile, session->sampling);
}

static int record_and_write(struct session *session, struct output *output)
{
	struct progress_line progress = { .duration = session->options->duration,
					  .shares_terminal = session->program.launch.pid };
	SCOPED(saving_close) struct saving saving = { 0 };
	struct error *error = begin_saving(session, &saving, output)
				      ?: stall_printer_create(session->options, &session->profile,
							      &session->source, output,
							      session->signal_fd, &session->stalls);
	if (!error)
		record_to_end(session, &saving, &progress);
	progress_clear(&progress);
	session_stop(session);
	error = error ?: write_profile(session, &saving, output) ?: stall_printer_finish(session->stalls);
	stall_printer_destroy(TAKE(session->stalls));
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
	if (export_is_unwanted(options))
		return command_live(options, inheritance);
	struct error *error = export_check(options->format, output);
	if (error)
		return message_failure(error, STATUS_USAGE);
	struct sampler_settings sampling = options->sampling;
	sampling.with_tasks = options->format && options->format->is_recording;
	sampling.with_waits =
		sampling.sought_stalls || (options->format->shows_waits && !sampling.cpu_only);
	struct session session;
	int status = session_open(&session, options, &sampling, inheritance, -1);
	if (options->format && options->format->needs_time)
		session.profile.timeline.limits = TIMELINE_WHOLE;
	if (status == STATUS_DONE)
		status = record_and_write(&session, output);
	output_release(output);
	session_close(&session, status);
	return status;
}
