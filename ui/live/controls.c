#include "ui/live/controls.h"

#include <curses.h>

#include "resolve/base/scoped.h"
#include "ui/live/narrowing.h"
#include "ui/live/terminal/footer.h"
#include "ui/live/terminal/screen.h"
#include "ui/live/views/view.h"
#include "ui/live/waiting.h"

static void seek(struct model *model, int direction)
{
	model->search.pending = model->search_text.text[0];
	model->search.direction = direction;
	model->search.failed = false;
}

static bool may_save(struct model *model)
{
	if (model->save_job.background.running)
		model_notify(model, "wait until %s is written", model->save_job.path.text);
	return !model->save_job.background.running;
}

static void dump(struct model *model)
{
	struct phrase path = save_job_propose_name(model_tally(model)->snapshot, ".dump.txt");
	if (!model->input->dump)
		model_notify(model, "a saved recording cannot be dumped; e exports the profile");
	else if (model->input->profile->stats.target_exited)
		model_notify(model, "there is nothing left to dump; e exports the profile");
	else if (may_save(model))
		save_job_dump(&model->save_job, model->input, &path);
}

bool controls_collect_save_job(struct model *model, int64_t patience)
{
	int code;
	SCOPED(free_pointer) char *line = save_job_finish(&model->save_job, patience, &code);
	if (!line)
		return false;
	model_notify(model, "%s", line);
	if (code && model->save_job.format && !model->prompt && !model->overlay)
		model->prompt = PROMPT_FILE;
	return true;
}

static void type(struct model *model, int key)
{
	const struct binding *binding = binding_of_key(key);
	enum prompt prompt = model->prompt;
	struct phrase *phrase = (struct phrase *)model_typed(model);
	bool entered = binding && binding->action == OPEN;
	if (entered || key == KEY_ESCAPE)
		model->prompt = PROMPT_NONE;
	footer_edit(phrase, key);
	if (prompt == PROMPT_SEARCH && !entered)
		seek(model, key == KEY_DOWN ? 1 : key == KEY_UP ? -1 : 0);
	if (prompt == PROMPT_FILE && entered && phrase->text[0] && may_save(model))
		save_job_export(&model->save_job, model_tally(model),
				model->view == VIEW_SOURCE ? NULL : model->advice,
				&profile_formats[model->formats.index], phrase);
}

static void go_back(struct model *model)
{
	struct query *settings = &model->settings;
	if (model->search_text.text[0])
		model->search_text.text[0] = '\0';
	else if (settings->filter.text[0])
		settings->filter.text[0] = '\0';
	else if (!model->input->went_back || settings->scope.kind != SCOPE_ALL ||
		 span_length(settings->span))
		narrowing_undo(model);
	else
		model->quitting = *model->input->went_back = true;
}

static void show_holder(struct model *model)
{
	const struct profile_thread *holder = model_holder(model);
	if (narrowing_next_step(model) && (!holder || span_length(model->settings.span))) {
		narrowing_follow_stall(model);
		return;
	}
	if (!holder) {
		model_notify(model, "the selection waits for no lock whose owner is known");
		return;
	}
	model->wanted_thread = holder->status.thread;
	if (model->settings.processes >= PER_PROGRAM)
		model->settings.processes = PER_DEFAULT;
	model->settings.filter.text[0] = '\0';
	view_show(model, VIEW_THREADS);
}

static void switch_window(struct model *model)
{
	struct query *settings = &model->settings;
	if (model->view == VIEW_TIMELINE) {
		view_timeline_switch_window(model);
	} else if (span_length(settings->span)) {
		narrowing_forget_span(model);
	} else {
		settings->window = settings->window == WINDOW_WHOLE ? WINDOW_RECENT : WINDOW_WHOLE;
		model->window_chosen = true;
	}
}

static void switch_direction(struct model *model)
{
	model->settings.bottom_up ^= true;
	hash_release(model->tree_folds, free);
	model->selections[VIEW_TREE] = model->selections[VIEW_FLAME] = (struct selection){ 0 };
	model->flame_zoom = 0;
	if (model->view != VIEW_FLAME)
		view_show(model, VIEW_TREE);
}

static void pause_or_resume(struct model *model)
{
	model->paused ^= true;
	if (model->paused) {
		tally_job_freeze(&model->tally_job);
	} else {
		model->selections[VIEW_OUTPUT].item = 0;
		model_refresh(model);
	}
}

static void reset(struct model *model)
{
	if (model->input->profile->stats.finished) {
		model_notify(model, "the recording has ended, so its profile is kept");
		return;
	}
	profile_reset(model->input->profile);
	narrowing_forget_span(model);
	model->timeline.cursor = TIME_CURSOR_START;
	model->paused = false;
	model_refresh(model);
}

static void perform(struct model *model, enum action action, int amount)
{
	struct query *settings = &model->settings;
	switch (action) {
	case SHOW_VIEW:
		view_show(model, (enum view_id)amount);
		break;
	case TURN_VIEW:
		view_show(model, (model->view + (unsigned)amount) % VIEW_COUNT);
		break;
	case BACK:
		go_back(model);
		break;
	case SEARCH:
		model->search_text.text[0] = '\0';
		model->prompt = PROMPT_SEARCH;
		break;
	case SEEK:
		seek(model, amount);
		break;
	case FILTER:
		model->prompt = PROMPT_FILTER;
		break;
	case SWITCH_CLOCK:
		if (model->input->profile->stats.cpu_only)
			model_notify(model,
				     "this was recorded with --cpu, so it has no wall-clock time");
		else
			settings->cpu_only ^= true;
		break;
	case SWITCH_WINDOW:
		switch_window(model);
		break;
	case SWITCH_DIRECTION:
		switch_direction(model);
		break;
	case SWITCH_INTERNALS:
		settings->internals ^= true;
		break;
	case SHOW_NAME:
		model->named = model->selected;
		model->overlay = model->selected.place ? OVERLAY_NAME : OVERLAY_NONE;
		break;
	case SHOW_HOLDER:
		show_holder(model);
		break;
	case PAUSE:
		pause_or_resume(model);
		break;
	case RESET:
		reset(model);
		break;
	case DUMP:
		dump(model);
		break;
	case EXPORT:
		model->overlay = may_save(model) ? OVERLAY_FORMATS : OVERLAY_NONE;
		break;
	case REDRAW:
		screen_resize();
		break;
	case HELP:
		model->overlay = OVERLAY_HELP;
		model->help = (struct selection){ 0 };
		break;
	case QUIT:
		model->quitting = true;
		break;
	case SORT:
	case GROUP:
		model_notify(model, "that key is for %s",
			     action == SORT ? "Top and Threads" : "Top, Threads and Timeline");
		break;
	case MOVE_IN_TIME:
	case ZOOM:
	case ZOOM_TO:
	case MARK:
		model_notify(model, "that key is for Timeline");
		break;
	case MOVE_ROWS:
	case MOVE_PAGES:
	case MOVE_SIDEWAYS:
	case OPEN:
		break;
	}
}

// Returns whether that used the key up. Any other key closes the overlay, and then does its work.
static bool steer_overlay(struct model *model, enum action action, int amount)
{
	enum overlay overlay = model->overlay;
	if (overlay != OVERLAY_NAME &&
	    view_move(overlay == OVERLAY_HELP ? &model->help : &model->formats, action, amount))
		return true;
	model->overlay = OVERLAY_NONE;
	if (overlay == OVERLAY_FORMATS && action == OPEN) {
		model->file_name =
			save_job_propose_name(model_tally(model)->snapshot,
					      profile_formats[model->formats.index].extension);
		model->prompt = PROMPT_FILE;
	}
	return action == OPEN || action == BACK || (overlay == OVERLAY_HELP && action == HELP) ||
	       (overlay == OVERLAY_NAME && action == SHOW_NAME);
}

static bool needs_tally(const struct model *model, const struct binding *binding)
{
	enum action action = binding->action;
	// Source opens at what the view before it has selected.
	bool to_source = action == SHOW_VIEW ? binding->amount == VIEW_SOURCE
					     : action == TURN_VIEW && model->view == VIEW_FLAME;
	return action_is_for_view(action) || to_source;
}

bool controls_press(struct model *model, int key)
{
	const struct binding *binding = binding_of_key(key);
	model->clock_settled = true;
	if (model->prompt || binding)
		free(TAKE(model->notice));
	if (model->prompt) {
		type(model, key);
		return true;
	}
	if (!binding || (model->overlay && steer_overlay(model, binding->action, binding->amount)))
		return true;
	if (!view_is_ready(model) && needs_tally(model, binding))
		return false;
	model->search.failed = false;
	if (!action_is_for_view(binding->action) ||
	    !views[model->view]->act(model, binding->action, binding->amount))
		perform(model, binding->action, binding->amount);
	return true;
}
