#include <poll.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/cli/progress.h"
#include "ui/commands/commands.h"
#include "ui/commands/export.h"
#include "ui/commands/rotation.h"
#include "ui/commands/stall_printer.h"
#include "ui/report/profile/summary.h"

// Where the profile goes. At most one of the last two is in use.
struct destination {
	struct output *output;
	struct saving saving;
	struct rotation *rotation; // NULL without --every.
};

// A launched program must not be ended for want of disk space, so it runs on unsaved.
static bool gives_up(const struct session *session, const struct destination *to, bool *warned)
{
	if (to->rotation)
		return false;
	if (stall_printer_has_failed(session->stalls) && !session->options->format &&
	    !session->program.launch.pid)
		return true;
	if (!to->saving.error || *warned)
		return false;
	if (!session->program.launch.pid)
		return true;
	message("the recording ends here, since it cannot be written; the program runs on");
	*warned = true;
	return false;
}

static struct recording_stats whole_stats(const struct session *session,
					  const struct destination *to)
{
	return to->rotation ? rotation_stats(to->rotation) : session->profile.stats;
}

static void record_to_end(struct session *session, const struct destination *to,
			  struct progress_line *progress)
{
	struct pollfd fds[] = { { .fd = session->signal_fd, .events = POLLIN },
				{ .fd = session->source.fd, .events = POLLIN } };
	bool warned = false;
	while (!session_has_ended(session) && !gives_up(session, to, &warned)) {
		poll(fds, ARRAY_SIZE(fds), 1000);
		if (to->rotation)
			rotation_collect(to->rotation, progress);
		else
			profile_collect(&session->profile, &session->source);
		if (session->ended_by.number)
			return;
		struct caught_signal caught = signals_take(session->signal_fd);
		if (caught.number == SIGTSTP) {
			progress_clear(progress);
			session_suspend(session);
		}
		if (signal_ends_run(caught.number)) {
			session->ended_by = caught;
			return;
		}
		struct recording_stats stats = whole_stats(session, to);
		if (!session->stalls)
			progress_show(progress, &stats);
	}
}

static struct error *write_profile(struct session *session, struct destination *to)
{
	struct error *error = session->stuck ? NULL : recorder_verdict(session->recorder);
	const struct profile_format *format = session->options->format;
	if (error ||
	    (format && !to->rotation && !to->saving.writer && (error = output_begin(to->output))))
		return error;
	if (!session->stuck)
		recorder_destroy(TAKE(session->recorder)); // The export needs the memory.
	struct resolver *resolver = &session->resolver;
	if (!message_await_names(resolver->namer, &resolver->search,
				 clock_now() + session_patience(session), session->signal_fd))
		message(SESSION_NAMES_MISSING);
	if (to->rotation)
		return rotation_finish(to->rotation);
	if (to->saving.writer)
		error = saving_finish(&to->saving);
	else if (format)
		error = export_write(&session->profile, session->options, to->output);
	return error ?: stall_printer_finish(session->stalls);
}

static struct error *begin_output(struct session *session, struct destination *to)
{
	const struct profile_format *format = session->options->format;
	struct error *error =
		format && format->is_recording && !to->rotation
			? saving_open(&to->saving, to->output, &session->profile, session->sampling)
			: NULL;
	error = error
			?: stall_printer_create(session->options, &session->profile,
						&session->source, to->output, session->signal_fd,
						&session->stalls);
	if (to->rotation)
		rotation_start(to->rotation, session);
	return error;
}

static void print_summary(const struct session *session, const struct destination *to)
{
	struct recording_stats stats = whole_stats(session, to);
	struct time_sums sums = session->profile.sums;
	if (to->rotation)
		time_sums_merge(&sums, &to->rotation->sums);
	summary_print_sums(&stats, &sums, session->options->sampling.cpu_only, session->stuck);
}

static int record_and_write(struct session *session, struct destination *to)
{
	struct progress_line progress = { .duration = session->options->duration,
					  .shares_terminal = session->program.launch.pid };
	struct error *error = begin_output(session, to);
	if (!error)
		record_to_end(session, to, &progress);
	progress_clear(&progress);
	session_stop(session);
	if (to->rotation)
		rotation_collect(to->rotation, &progress);
	error = error ?: write_profile(session, to);
	stall_printer_destroy(TAKE(session->stalls));
	saving_close(&to->saving);
	int status = error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
	if (status == STATUS_DONE)
		print_summary(session, to);
	session_finish_program(session);
	return program_status(&session->program, status);
}

int command_record(const struct options *options, const struct inheritance *inheritance,
		   struct output *output)
{
	if (export_is_unwanted(options))
		return command_live(options, inheritance);
	SCOPED(rotation_close) struct rotation rotation = { 0 };
	struct destination to = { .output = output };
	if (options->sampling.every)
		to = (struct destination){ .output = &rotation.files.output,
					   .rotation = &rotation };
	struct error *error = export_check(options->format, to.output);
	if (error)
		return message_failure(error, STATUS_USAGE);
	if (to.rotation && (error = rotation_open(options, &rotation)))
		return message_failure(error, error->code == EINVAL ? STATUS_USAGE : STATUS_FAILED);
	struct sampler_settings sampling = options->sampling;
	sampling.with_tasks = options->format && options->format->is_recording;
	sampling.with_waits =
		sampling.sought_stalls || (options->format->shows_waits && !sampling.cpu_only);
	struct session session;
	int status = session_open(&session, options, &sampling, inheritance, -1);
	if (options->format && options->format->needs_time)
		session.profile.timeline.limits = TIMELINE_WHOLE;
	if (status == STATUS_DONE)
		status = record_and_write(&session, &to);
	output_release(to.output);
	session_close(&session, status);
	return status;
}
