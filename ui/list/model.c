#include "ui/list/model.h"

#define USUAL_INTERVAL (1500 * MILLISECOND)

void list_model_open(struct list_model *model)
{
	*model = (struct list_model){ .order.column = COLUMN_CPU,
				      .search.text = model->search_text.text,
				      .interval = USUAL_INTERVAL };
}

bool list_model_try_close(struct list_model *model)
{
	listing_release(&model->listing);
	arrfree(model->rows);
	arrfree(model->order.folded);
	free(model->notice);
	return looks_try_release(&model->looks);
}

struct where_cell list_model_where(const struct list_model *model,
				   const struct listed_process *process)
{
	if (list_model_is_silent(model, process))
		return (struct where_cell){ "does not answer", STYLE_WARNING };
	if (activity_has_exited(&process->activity))
		return (struct where_cell){ "zombie", STYLE_FAINT };
	const struct where *where = looks_find(&model->looks, process);
	if (where)
		return (struct where_cell){ where->brief, where->style };
	const char *function = process->activity.kernel_function.text;
	bool is_starved = !function[0] && activity_is_starved(&process->activity);
	return (struct where_cell){ is_starved ? "waiting for a CPU" : function, STYLE_WARNING };
}

bool list_model_matches(const struct list_model *model, const struct listed_process *process,
			const char *text)
{
	struct figure id = column_format(COLUMN_PID, process);
	if (string_starts_with(text, "pid "))
		return strcmp(id.text, text + strlen("pid ")) == 0;
	return strcmp(id.text, text) == 0 || strcasestr(process->activity.name.text, text) ||
	       (process->command && strcasestr(process->command, text)) ||
	       strcasestr(process->user.text, text) || strcasestr(process->container.text, text) ||
	       strcasestr(list_model_where(model, process).text, text);
}

static bool has_row(const void *context, const struct listed_process *process)
{
	const struct list_model *model = context;
	if (process->activity.is_kernel_thread && !model->shows_kernel_threads &&
	    process->activity.cpu < BUSY_CPU && !process_is_stuck(process))
		return false;
	return !model->filter.text[0] || list_model_matches(model, process, model->filter.text);
}

void list_model_arrange(struct list_model *model)
{
	arrfree(model->rows);
	model->rows = rows_arrange(&model->listing, &model->order, has_row, model);
}

void list_model_take(struct list_model *model, struct listing listing)
{
	listing_release(&model->listing);
	model->listing = listing;
	model->has_listing = true;
	looks_note_listing(&model->looks, &model->listing);
	list_model_arrange(model);
}

const struct listed_process *list_model_selected(const struct list_model *model)
{
	int index = model->selection.index;
	return index < arrlen(model->rows) ? model->rows[index].process : NULL;
}

bool list_model_is_silent(const struct list_model *model, const struct listed_process *process)
{
	return process->is_silent || looks_are_held_up_by(&model->looks, process);
}

void list_model_notify(struct list_model *model, const char *text)
{
	free(model->notice);
	model->notice = text ? xstrdup(text) : NULL;
}
