#include "ui/live/model.h"

#include <stdarg.h>

#include "resolve/base/scoped.h"
#include "ui/live/waiting.h"

void model_open(struct model *model, struct session *session)
{
	model->session = session;
	model->search.text = model->sought.text;
	model->settings.cpu_only = session->options->sampling.cpu_only;
	session->on_batch = history_add;
	session->batch_context = &model->history;
	counter_open(&model->counter, moment_take(&session->profile, &model->history),
		     &model->settings);
}

static char *describe_activity(struct resolver *resolver)
{
	struct download_progress download = debuginfod_progress(resolver->search.server);
	if (download.name && download.total)
		return xasprintf("fetching %s from debuginfod: %ld%%", download.name,
				 100 * download.done / download.total);
	if (download.name)
		return xasprintf("asking debuginfod for %s", download.name);
	const char *busy_with = namer_busy_with(resolver->namer);
	return busy_with ? xasprintf("reading %s", busy_with) : NULL;
}

void model_refresh(struct model *model)
{
	struct session *session = model->session;
	free(model->activity);
	model->activity = describe_activity(&session->resolver);
	// How a run ended is seldom all that its user wants to know of it.
	if (session->profile.stats.finished && !model->window_chosen)
		model->settings.window = WINDOW_WHOLE;
	counter_offer(&model->counter, moment_take(&session->profile, &model->history));
}

bool model_close(struct model *model)
{
	model->session->on_batch = NULL;
	if (!background_job_settle(&model->shelf.job, 100 * MILLISECOND))
		return false;
	source_shelf_clear(&model->shelf);
	counter_close(&model->counter);
	history_release(&model->history);
	glossary_release(&model->glossary);
	free(model->activity);
	free(model->notice);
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

const struct term *model_own_line(struct model *model, const struct stack *stack)
{
	if (!stack)
		return NULL;
	const struct term **lines = NULL;
	glossary_trace(&model->glossary, stack, model->settings.internals, &lines);
	const struct term *found = lines[0];
	for (size_t i = arrlenu(lines); i-- > 0;) {
		if (!term_is_library(lines[i]))
			found = lines[i];
	}
	arrfree(lines);
	return found;
}

struct phrase *model_typed(struct model *model)
{
	return model->prompt == PROMPT_SEARCH	? &model->sought
	       : model->prompt == PROMPT_FILTER ? &model->settings.filter
						: &model->file_name;
}

const struct moment_thread *model_waiter(const struct model *model)
{
	const struct moment *moment = model_tally(model)->moment;
	return model->subject.thread ? moment_thread(moment, model->subject.thread)
				     : waiting_waiter(model->subject.stack, moment);
}

const struct moment_thread *model_holder(const struct model *model)
{
	return waiting_holder(model_waiter(model), model_tally(model)->moment);
}
