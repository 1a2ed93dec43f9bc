#include "ui/list/list.h"

#include <poll.h>
#include <stdio.h>

#include "resolve/base/scoped.h"
#include "sampler/list/scanner.h"
#include "ui/cli/signals.h"
#include "ui/list/controls.h"
#include "ui/list/layout.h"
#include "ui/list/opened_view.h"
#include "ui/live/background_job.h"
#include "ui/live/terminal/screen.h"

#define SECOND_INTERVAL (600 * MILLISECOND) // The first listing's figures are rough.
#define CLOSING_PATIENCE (200 * MILLISECOND)
#define KEYS_AT_ONCE 256
#define MESSAGE_PREFIX "livestack: "

enum {
	FD_KEYS,
	FD_SIGNALS,
	FD_SCAN,
	FD_LOOK,
	FD_COUNT
};

struct process_list {
	struct list_model model;
	int signal_fd, key_fd;
	bool needs_drawing, needs_look;
	char *last_words; // To print after leaving the screen, or NULL.
	int64_t own_cpu, own_cpu_read_at;

	struct background_job scan; // While it runs, the next two are its own.
	struct scanner *scanner;
	struct listing scanned;
	int64_t scanned_at;
};

static void scan(void *argument)
{
	struct process_list *list = argument;
	list->scanned = scanner_scan(list->scanner);
}

static int64_t next_scan(const struct process_list *list)
{
	const struct list_model *model = &list->model;
	if (list->scan.running || (model->paused && model->has_listing))
		return NEVER;
	return list->scanned_at +
	       (model->looks.listing > 1 ? model->interval : MIN(model->interval, SECOND_INTERVAL));
}

static void measure_own_load(struct process_list *list)
{
	int64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	if (list->own_cpu_read_at)
		list->model.own_load = (double)(cpu - list->own_cpu) /
				       (double)(list->scanned_at - list->own_cpu_read_at);
	list->own_cpu = cpu;
	list->own_cpu_read_at = list->scanned_at;
}

static void collect_scan(struct process_list *list)
{
	if (!background_job_finish(&list->scan, 0))
		return;
	list->scanned_at = clock_now();
	if (list->model.paused && list->model.has_listing) {
		listing_release(&list->scanned);
		return;
	}
	measure_own_load(list);
	list_model_take(&list->model, list->scanned);
	list->scanned = (struct listing){ 0 };
	list->needs_drawing = list->needs_look = true;
}

static void handle_signals(struct process_list *list)
{
	for (struct caught_signal caught; (caught = signals_take(list->signal_fd)).number;) {
		list->model.quitting |= signal_ends_run(caught.number);
		if (caught.number == SIGTSTP) {
			screen_leave();
			signal_raise_default(SIGTSTP);
		}
		screen_resize();
		list->needs_drawing = list->needs_look = true;
	}
}

static void notify_of_first_line(struct list_model *model, const char *messages)
{
	messages += string_starts_with(messages, MESSAGE_PREFIX) ? strlen(MESSAGE_PREFIX) : 0;
	SCOPED(free_pointer) char *line = xstrndup(messages, strcspn(messages, "\n"));
	list_model_notify(model, line[0] ? line : NULL);
}

static void open_selected(struct process_list *list)
{
	struct list_model *model = &list->model;
	const struct listed_process *process = list_model_selected(model);
	model->opening = false;
	if (!process)
		return;
	if (list_model_is_silent(model, process)) {
		list_model_notify(
			model,
			"the live view would wait for this process too; try again once it answers");
		return;
	}
	model->selection.item = model->selection.placed;
	looks_interrupt(&model->looks);
	screen_leave();
	struct view_ending ending = opened_view_run(process, list->signal_fd);
	model->quitting = ending.quits;
	if (ending.quits)
		list->last_words = TAKE(ending.messages);
	else
		notify_of_first_line(model, ending.messages);
	free(ending.messages);
	screen_resize();
	if (ending.was_killed)
		screen_show();
}

// Each key acts on the rows that the one before it has left. Those after Enter are the view's.
static void handle_keys(struct process_list *list)
{
	struct list_model *model = &list->model;
	for (int count = 0, key; count < KEYS_AT_ONCE && !model->quitting && !model->opening &&
				 (key = screen_take_key()) >= 0;
	     count++) {
		list_controls_press(model, key);
		list_layout_update(model);
		list->needs_drawing = list->needs_look = true;
	}
	if (model->opening)
		open_selected(list);
}

static void draw_and_look(struct process_list *list)
{
	struct list_model *model = &list->model;
	if (list->needs_drawing) {
		list_layout_update(model);
		list_layout_draw(model);
		list->needs_drawing = false;
	}
	if (!list->needs_look || model->paused || !model->has_listing)
		return;
	const struct listed_process **on_view = list_layout_on_view(model);
	list->needs_look = !looks_start(&model->looks, on_view, list_model_selected(model));
	arrfree(on_view);
}

static void await_event(const struct process_list *list, struct pollfd fds[FD_COUNT])
{
	const int numbers[FD_COUNT] = {
		[FD_KEYS] = list->key_fd,
		[FD_SIGNALS] = list->signal_fd,
		[FD_SCAN] = background_job_fd(&list->scan),
		[FD_LOOK] = looks_fd(&list->model.looks),
	};
	for (int i = 0; i < FD_COUNT; i++)
		fds[i] = (struct pollfd){ .fd = numbers[i], .events = POLLIN };
	struct timespec timeout = clock_timespec(MIN(next_scan(list) - clock_now(), 3600 * SECOND));
	ppoll(fds, FD_COUNT, &timeout, NULL);
}

static void interact(struct process_list *list)
{
	struct list_model *model = &list->model;
	list->key_fd = isatty(screen_key_fd()) ? screen_key_fd() : -1;
	list->needs_drawing = true;
	while (!model->quitting) {
		draw_and_look(list);
		struct pollfd fds[FD_COUNT];
		await_event(list, fds);
		handle_signals(list);
		model->quitting |= fds[FD_KEYS].revents & (POLLHUP | POLLERR);
		// Keys come first, so that they act on what the user saw.
		if (fds[FD_KEYS].revents)
			handle_keys(list);
		collect_scan(list);
		list->needs_drawing |= looks_collect(&model->looks);
		if (!model->quitting && clock_now() >= next_scan(list))
			background_job_start(&list->scan, scan, list);
	}
}

bool list_show(int signal_fd)
{
	// A thread that is still at work keeps what it uses, so that is not on our stack.
	struct process_list *list = XCNEW(struct process_list);
	list->signal_fd = signal_fd;
	list->scanner = scanner_create();
	list_model_open(&list->model);
	background_job_start(&list->scan, scan, list);
	screen_open();
	pen_choose_colors();
	interact(list);
	screen_close();
	fputs(list->last_words ?: "", stderr);
	free(list->last_words);
	if (!list_model_try_close(&list->model) ||
	    !background_job_settle(&list->scan, CLOSING_PATIENCE) ||
	    !scanner_try_destroy(list->scanner))
		return false;
	listing_release(&list->scanned);
	free(list);
	return true;
}
