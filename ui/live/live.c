#include "ui/live/live.h"

#include <poll.h>

#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/live/controls.h"
#include "ui/live/terminal/screen.h"
#include "ui/live/views/layout.h"
#include "ui/live/views/view.h"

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
	FD_SAVE_JOB,
	FD_COUNT
};

struct live {
	const struct live_input *input;
	struct model model;
	struct caught_signal ended_by;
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
	bool young = live->input->profile->stats.elapsed < REFRESH_INTERVAL;
	live->refresh_at = clock_now() + MAX(interval, REFRESH_INTERVAL / (young ? 8 : 1));
	if (model->paused) {
		// Names and advice may still arrive.
		model->tally_job.outdated |= site_table_update(&live->input->profile->sites);
		live->draw_at = 0;
		return;
	}
	measure_own_load(live);
	model_refresh(model);
	if (model_tally(model)->snapshot->stats.finished)
		live->draw_at = 0;
}

static void count_and_draw(struct live *live, int64_t patience)
{
	struct model *model = &live->model;
	struct query query = view_query(model);
	if (tally_job_run(&model->tally_job, &query, patience) || clock_now() >= live->draw_at) {
		layout_update(model);
		layout_draw(model);
		live->draw_at = NEVER;
	}
}

static void handle_signals(struct live *live)
{
	for (struct caught_signal caught; (caught = signals_take(live->input->signal_fd)).number;) {
		if (signal_ends_run(caught.number)) {
			live->ended_by = caught;
			live->model.quitting = true;
			return;
		}
		if (caught.number == SIGTSTP) {
			// A dump may be holding a thread.
			if (!live->model.save_job.format)
				controls_collect_save_job(&live->model,
							  2 * live->input->options->timeout);
			screen_leave();
			live->input->suspend(live->input->source.context);
		}
		screen_resize();
		live->draw_at = 0;
	}
}

// Each key acts on the screen that the one before it has left.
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
	const struct live_input *input = live->input;
	return live->model.quitting ||
	       (input->deadline != NEVER &&
		(input->profile->stats.finished || clock_now() >= input->deadline));
}

static void await_event(struct live *live, struct pollfd fds[FD_COUNT])
{
	const struct model *model = &live->model;
	const int numbers[FD_COUNT] = {
		[FD_KEYS] = live->key_fd,
		[FD_SIGNALS] = live->input->signal_fd,
		[FD_BATCHES] = live->input->source.fd,
		[FD_TRANSCRIPT] = model->input->transcript->read_fd,
		[FD_TALLY] = background_job_fd(&model->tally_job.background),
		[FD_SOURCE] = background_job_fd(&model->source_cache.job),
		[FD_SAVE_JOB] = background_job_fd(&model->save_job.background),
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
		if (transcript_read(model->input->transcript) && model->view == VIEW_OUTPUT)
			live->draw_at = MIN(live->draw_at, clock_now() + OUTPUT_INTERVAL);
		bool ended = profile_collect(live->input->profile, &live->input->source) &&
			     live->input->profile->stats.finished;
		if (ended || clock_now() >= live->refresh_at)
			refresh(live);
		bool saved = controls_collect_save_job(model, 0);
		if (background_job_finish(&model->source_cache.job, 0) || saved)
			live->draw_at = 0;
		count_and_draw(live, 0);
		handle_keys(live);
	}
	arrfree(live->keys);
}

// Returns whether no dump or export is still at work.
static bool finish_save_job(struct live *live)
{
	struct save_job *save_job = &live->model.save_job;
	int code;
	SCOPED(free_pointer)
	char *line = save_job_finish(save_job, 12 * live->input->options->timeout, &code);
	if (line || save_job->background.running)
		message("%s", line ? line : "gave up waiting for the file; it is incomplete");
	return !save_job->background.running;
}

bool live_show(const struct live_input *input, struct caught_signal *ended_by)
{
	struct live *live = XCNEW(struct live);
	live->input = input;
	model_open(&live->model, input);
	screen_open();
	pen_choose_colors();
	interact(live);
	screen_close();
	*ended_by = live->ended_by;
	if (!finish_save_job(live) || !model_close(&live->model))
		return false;
	free(live);
	return true;
}
