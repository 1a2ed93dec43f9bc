#include "ui/live/model.h"

#include <stdarg.h>

#include "resolve/runtime/task.h"
#include "ui/live/waiting.h"

#define CLOCK_CHOICE_TIME (2 * SECOND)
#define BUSY_LOAD 0.75 // Of a CPU.
#define IDLE_LOAD 0.05
#define MIN_IDLE_THREADS 8

void model_open(struct model *model, const struct live_input *input)
{
	model->input = input;
	model->timeline.cursor = TIME_CURSOR_START;
	model->search.text = model->search_text.text;
	model->settings.cpu_only = input->options->sampling.cpu_only;
	model->settings.processes = input->options->grouping;
	model->view = input->options->grouping >= PER_PROGRAM ? VIEW_THREADS : model->view;
	model->settings.hides_commands = !input->options->sampling.with_commands;
	tally_job_open(&model->tally_job, profile_snapshot_take(input->profile), &model->settings);
}

static char *describe_activity(const struct live_input *input)
{
	struct download_progress download = debuginfod_progress(input->server);
	if (download.name && download.total)
		return xasprintf("fetching %s from debuginfod: %ld%%", download.name,
				 100 * download.done / download.total);
	if (download.name)
		return xasprintf("asking debuginfod for %s", download.name);
	const char *busy_with = namer_busy_with(input->profile->namer);
	return busy_with ? xasprintf("reading %s", busy_with) : NULL;
}

// By the wall clock, a crowd of idle threads would bury the few that work.
static void choose_clock(struct model *model)
{
	const struct profile *profile = model->input->profile;
	if (model->clock_settled || model->settings.cpu_only || profile->stats.deadlocked)
		return;
	model->clock_settled = profile->stats.elapsed > CLOCK_CHOICE_TIME;
	double busy = 0;
	int idle = 0;
	vec_each(thread, profile->threads) {
		busy += thread->cpu_load + thread->queued_load;
		idle += thread->status.state != 'X' &&
			thread->cpu_load + thread->queued_load < IDLE_LOAD;
	}
	if (busy < BUSY_LOAD || idle < MIN_IDLE_THREADS || idle < busy)
		return;
	model->settings.cpu_only = true;
	model_notify(model, "%d threads are idle, so this is CPU time; w shows their waits too",
		     idle);
}

void model_refresh(struct model *model)
{
	free(model->activity);
	model->activity = describe_activity(model->input);
	choose_clock(model);
	// Once a run has ended, all of it matters more than its last seconds.
	if (model->input->profile->stats.finished && !model->window_chosen)
		model->settings.window = WINDOW_WHOLE;
	// After the last batch, only names can still change.
	if (model->tally_job.snapshot->stats.finished)
		model->tally_job.outdated |= site_table_update(&model->input->profile->sites);
	else
		tally_job_offer(&model->tally_job, profile_snapshot_take(model->input->profile));
}

bool model_close(struct model *model)
{
	if (!background_job_settle(&model->source_cache.job, 100 * MILLISECOND))
		return false;
	source_cache_clear(&model->source_cache);
	tally_job_close(&model->tally_job);
	free(model->activity);
	free(model->advice);
	free(model->notice);
	free(model->timeline.details);
	arrfree(model->relatives);
	arrfree(model->sources);
	hash_release(model->tree_folds, free);
	hash_release(model->pool_folds, free);
	return true;
}

void model_notify(struct model *model, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	free(model->notice);
	model->notice = xvasprintf(format, arguments);
	va_end(arguments);
}

const struct place *model_own_line(const struct model *model, const struct stack *stack)
{
	if (!stack)
		return NULL;
	struct stack_frame *frames = NULL;
	stack_list_frames(stack, model->settings.internals, &frames);
	size_t own = frames_find_own(frames);
	// A label may stand for the whole stack.
	const struct place *found = frames[own < arrlenu(frames) ? own : 0].line;
	arrfree(frames);
	return strcmp(found->name, TASK_CREATOR_LABEL) == 0 ? NULL : found;
}

const struct phrase *model_typed(const struct model *model)
{
	return model->prompt == PROMPT_SEARCH	? &model->search_text
	       : model->prompt == PROMPT_FILTER ? &model->settings.filter
						: &model->file_name;
}

const struct profile_thread *model_waiter(const struct model *model)
{
	const struct profile_snapshot *snapshot = model_tally(model)->snapshot;
	if (model->view == VIEW_TIMELINE || span_length(model->settings.span))
		return model->selected.thread ? threads_find(model_tally(model)->span_threads,
							     model->selected.thread)
					      : NULL;
	return model->selected.thread ? threads_find(snapshot->threads, model->selected.thread)
				      : waiting_waiter(model->selected.stack, snapshot);
}

const struct profile_thread *model_holder(const struct model *model)
{
	return waiting_holder(model_waiter(model), model_tally(model)->snapshot);
}
