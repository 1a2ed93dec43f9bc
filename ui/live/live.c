#include "ui/live/live.h"

#include <locale.h>
#include <poll.h>

#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/live/controls.h"
#include "ui/live/terminal/screen.h"
#include "ui/live/views/layout.h"
#include "ui/live/views/view.h"
#include "ui/report/profile/summary.h"

#define REFRESH_INTERVAL (500 * MILLISECOND)
#define MAX_REFRESH_INTERVAL (3 * SECOND)
#define COUNTING_COST_FACTOR 20 // A large profile is counted less often, to bound our own cost.
#define OUTPUT_INTERVAL (100 * MILLISECOND)
#define KEY_PATIENCE (10 * MILLISECOND) // A count that takes no longer shows no "Counting".
#define MAX_WAITING_KEYS 4096

enum {
	FD_KEYS,
	FD_SIGNALS,
	FD_BATCHES,
	FD_TRANSCRIPT,
	FD_TALLY,
	FD_SOURCE,
	FD_SAVING,
	FD_COUNT
};

struct live {
	struct session session;
	struct model model;
	bool abandoned; // A thread of ours may still use the session.
	int key_fd; // -1 without a keyboard.
	int *keys; // A vector of those that wait for a tally.
	int64_t refresh_at, draw_at;
	int64_t own_cpu, own_cpu_read_at;
};

static void measure_own_load(struct live *live)
{
	int64_t now = clock_now();
	int64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	if (now - live->own_cpu_read_at < REFRESH_INTERVAL)
		return;
	if (live->own_cpu_read_at)
		live->model.own_load =
			(double)(cpu - live->own_cpu) / (double)(now - live->own_cpu_read_at);
	live->own_cpu = cpu;
	live->own_cpu_read_at = now;
}

static void refresh(struct live *live)
{
	struct model *model = &live->model;
	int64_t interval =
		MIN(COUNTING_COST_FACTOR * model_tally(model)->cost, MAX_REFRESH_INTERVAL);
	// The first names arrive within moments.
	bool young = live->session.profile.stats.elapsed < REFRESH_INTERVAL;
	live->refresh_at = clock_now() + MAX(interval, REFRESH_INTERVAL / (young ? 8 : 1));
	if (model->paused) {
		live->draw_at = 0; // Names and advice may still arrive.
		return;
	}
	measure_own_load(live);
	model_refresh(model);
}

static void count_and_draw(struct live *live, int64_t patience)
{
	struct model *model = &live->model;
	struct query query = view_query(model);
	if (counter_pursue(&model->counter, &query, patience) || clock_now() >= live->draw_at) {
		layout_draw(model);
		live->draw_at = NEVER;
	}
}

static void handle_signals(struct live *live)
{
	for (struct caught_signal caught;
	     (caught = signals_take(live->session.signal_fd)).number;) {
		if (signal_ends_run(caught.number)) {
			live->session.ended_by = caught;
			live->model.quitting = true;
			return;
		}
		if (caught.number == SIGTSTP) {
			// A dump may be holding a thread.
			if (!live->model.saving.format)
				controls_collect_saving(&live->model,
							2 * live->session.options->timeout);
			screen_leave();
			session_suspend(&live->session);
		}
		screen_resize();
		live->draw_at = 0;
	}
}

// The view is drawn between two keys, since drawing applies a move.
static void handle_keys(struct live *live)
{
	struct model *model = &live->model;
	while (!model->quitting && arrlen(live->keys) && controls_press(model, live->keys[0])) {
		arrdel(live->keys, 0);
		live->draw_at = 0;
		count_and_draw(live, model_tally(model)->cost > KEY_PATIENCE ? 0 : KEY_PATIENCE);
	}
}

static void read_keys(struct live *live)
{
	for (int key; arrlen(live->keys) < MAX_WAITING_KEYS && (key = screen_take_key()) >= 0;)
		arrput(live->keys, key);
}

static bool is_over(const struct live *live)
{
	// After the target's exit its profile stays on view, unless -d asked for an unattended run.
	return live->model.quitting ||
	       (live->session.options->duration != NEVER && session_has_ended(&live->session));
}

static void await_event(struct live *live, struct pollfd fds[FD_COUNT])
{
	const struct model *model = &live->model;
	const int numbers[FD_COUNT] = {
		[FD_KEYS] = live->key_fd,
		[FD_SIGNALS] = live->session.signal_fd,
		[FD_BATCHES] = recorder_fd(live->session.recorder),
		[FD_TRANSCRIPT] = model->transcript.read_fd,
		[FD_TALLY] = background_job_fd(&model->counter.job),
		[FD_SOURCE] = background_job_fd(&model->shelf.job),
		[FD_SAVING] = background_job_fd(&model->saving.job),
	};
	for (int i = 0; i < FD_COUNT; i++)
		fds[i] = (struct pollfd){ .fd = numbers[i], .events = POLLIN };
	struct timespec timeout =
		clock_timespec(MIN(live->refresh_at, live->draw_at) - clock_now());
	ppoll(fds, FD_COUNT, &timeout, NULL);
}

static void interact(struct live *live)
{
	struct model *model = &live->model;
	live->key_fd = isatty(screen_key_fd()) ? screen_key_fd() : -1;
	count_and_draw(live, KEY_PATIENCE);
	while (!is_over(live)) {
		struct pollfd fds[FD_COUNT];
		await_event(live, fds);
		handle_signals(live);
		model->quitting |= fds[FD_KEYS].revents & (POLLHUP | POLLERR);
		if (fds[FD_KEYS].revents)
			read_keys(live);
		handle_keys(live);
		if (transcript_read(&model->transcript) && model->view == VIEW_OUTPUT)
			live->draw_at = MIN(live->draw_at, clock_now() + OUTPUT_INTERVAL);
		bool ended =
			session_collect(&live->session) && live->session.profile.stats.finished;
		if (ended || clock_now() >= live->refresh_at)
			refresh(live);
		bool saved = controls_collect_saving(model, 0);
		if (background_job_finish(&model->shelf.job, 0) || saved)
			live->draw_at = 0;
		count_and_draw(live, 0);
		handle_keys(live);
	}
	arrfree(live->keys);
}

// Returns whether no dump or export is still at work.
static bool finish_saving(struct live *live)
{
	struct saving *saving = &live->model.saving;
	int code;
	SCOPED(free_pointer)
	char *line = saving_finish(saving, 12 * live->session.options->timeout, &code);
	if (line || saving->job.running)
		message("%s", line ? line : "gave up waiting for the file; it is incomplete");
	return !saving->job.running;
}

static void finish_program(void *session)
{
	session_finish_program(session);
}

// The program may print as it ends, and would wait for good once its terminal is full.
static int read_until_settled(struct live *live)
{
	struct transcript *transcript = &live->model.transcript;
	struct background_job job = { 0 };
	if (live->session.program.launch.pid)
		background_job_start(&job, finish_program, &live->session);
	while (!background_job_settle(&job, 0)) {
		struct pollfd fds[] = { { .fd = background_job_fd(&job), .events = POLLIN },
					{ .fd = transcript->read_fd, .events = POLLIN } };
		poll(fds, ARRAY_SIZE(fds), -1);
		transcript_read(transcript);
	}
	return program_status(&live->session.program, STATUS_DONE);
}

static int show(struct live *live)
{
	struct session *session = &live->session;
	const struct sampler_settings *sampling = &session->options->sampling;
	model_open(&live->model, session);
	screen_open();
	pen_choose_colors();
	interact(live);
	screen_close();
	live->abandoned = !finish_saving(live) || !model_close(&live->model);
	session_stop(session);
	int status = read_until_settled(live);
	transcript_close(&live->model.transcript);
	struct error *error = session->stuck ? NULL : recorder_verdict(session->recorder);
	if (error)
		return message_failure(error, status ? status : STATUS_FAILED);
	summary_print(&session->profile, sampling->cpu_only, session->stuck);
	return status;
}

int live_run(const struct options *options, const struct inheritance *inheritance)
{
	struct live live = { .model.transcript = { .read_fd = -1, .write_fd = -1 } };
	setlocale(LC_CTYPE, ""); // It is not safe once there are other threads.
	struct error *error = screen_check();
	if (error || (!options->processes && (error = transcript_open(&live.model.transcript))))
		return message_failure(error, STATUS_FAILED);
	// The view can switch between the two clocks, so both are recorded.
	struct sampler_settings sampling = options->sampling;
	sampling.cpu_only = false;
	sampling.with_waits = true;
	int status = session_open(&live.session, options, &sampling, inheritance,
				  live.model.transcript.write_fd);
	if (status == STATUS_DONE)
		status = show(&live);
	if (live.abandoned)
		resolver_abandon(status);
	session_close(&live.session, status);
	return status;
}
