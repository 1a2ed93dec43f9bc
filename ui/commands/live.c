// The live view of running processes, from attaching to the closing line.
#include "ui/live/live.h"

#include <locale.h>
#include <poll.h>

#include "ui/cli/message.h"
#include "ui/commands/commands.h"
#include "ui/commands/quiet_dump.h"
#include "ui/commands/session.h"
#include "ui/list/opened_view.h"
#include "ui/live/background_job.h"
#include "ui/live/terminal/screen.h"
#include "ui/report/profile/summary.h"

static void finish_program(void *session)
{
	session_finish_program(session);
}

// The program may print as it ends, and would wait for good once its terminal is full.
static void read_until_finished(struct session *session, struct transcript *transcript)
{
	struct background_job job = { 0 };
	if (session->program.launch.pid)
		background_job_start(&job, finish_program, session);
	while (!background_job_settle(&job, 0)) {
		struct pollfd fds[] = { { .fd = background_job_fd(&job), .events = POLLIN },
					{ .fd = transcript->read_fd, .events = POLLIN } };
		poll(fds, ARRAY_SIZE(fds), -1);
		transcript_read(transcript);
	}
	transcript_close(transcript);
}

static int show(struct session *session, struct transcript *transcript, bool is_from_list)
{
	bool went_back = false;
	struct live_input input = { .options = session->options,
				    .profile = &session->profile,
				    .source = session->source,
				    .server = session->resolver.search.server,
				    .transcript = transcript,
				    .signal_fd = session->signal_fd,
				    .deadline = session->deadline,
				    .went_back = is_from_list ? &went_back : NULL,
				    .suspend = session_suspend,
				    .dump = quiet_dump };
	bool closed = live_show(&input, &session->ended_by);
	session_stop(session);
	read_until_finished(session, transcript);
	int status = program_status(&session->program, went_back ? STATUS_WENT_BACK : STATUS_DONE);
	struct error *error = session->stuck ? NULL : recorder_verdict(session->recorder);
	if (error)
		status = message_failure(error, status ? status : STATUS_FAILED);
	else if (!went_back)
		summary_print(&session->profile, session->options->sampling.cpu_only,
			      session->stuck);
	if (!closed)
		resolver_abandon(status);
	return status;
}

int command_live(const struct options *options, const struct inheritance *inheritance)
{
	struct transcript transcript = { .read_fd = -1, .write_fd = -1 };
	setlocale(LC_CTYPE, ""); // It is not safe once there are other threads.
	bool is_from_list = options->processes && opened_view_begin();
	struct error *error = screen_check();
	if (!error && is_from_list)
		error = opened_view_check(options->processes[0]);
	if (error || (options->operands[0] && (error = transcript_open(&transcript))))
		return message_failure(error, STATUS_FAILED);
	// The view can switch between the two clocks, so both are recorded.
	struct sampler_settings sampling = options->sampling;
	sampling.cpu_only = false;
	sampling.with_waits = sampling.with_tasks = sampling.with_commands = true;
	struct session session;
	int status = session_open(&session, options, &sampling, inheritance, transcript.write_fd);
	session.profile.timeline.limits = TIMELINE_RECENT;
	if (status == STATUS_DONE && is_from_list &&
	    (error = opened_view_check(options->processes[0]))) {
		session_stop(&session);
		status = message_failure(error, STATUS_FAILED);
	}
	if (status == STATUS_DONE)
		status = show(&session, &transcript, is_from_list);
	session_close(&session, status);
	return status;
}
