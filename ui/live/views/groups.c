#include "ui/live/views/groups.h"

#include "resolve/base/scoped.h"
#include "ui/live/narrowing.h"
#include "ui/live/views/column.h"
#include "ui/live/views/stack_pane.h"

#define MIN_NAME_WIDTH 12

struct table {
	const struct model *model;
	const struct group *groups; // A vector.
	int name; // The width of that column.
};

static void ask(const struct model *model, struct query *query)
{
	(void)model;
	query->need = NEED_GROUPS;
	query->scope = (struct scope){ .kind = SCOPE_ALL };
	query->cpu_only = false; // The rows show both kinds of time.
}

static const char *name_at(const struct table *table, int index)
{
	return group_name(table->groups[index].member, table->model->settings.processes);
}

static uint64_t item_at(void *context, int index)
{
	uint64_t key = 0;
	for (const char *at = name_at(context, index); *at; at++)
		key = key * UINT64_C(0x100000001b3) ^ (uint8_t)*at;
	return key << 2 | 3;
}

static bool matches(void *context, int index, const char *text)
{
	const struct place *hottest = ((const struct table *)context)->groups[index].hottest;
	return strcasestr(name_at(context, index), text) ||
	       (hottest && strcasestr(hottest->name, text));
}

static void draw_group(void *context, int index, struct pen *pen)
{
	const struct table *table = context;
	const struct group *group = &table->groups[index];
	double length = (double)MAX(tally_length(model_tally(table->model)), 1);
	pen_print(pen_in(pen, group->living ? STYLE_PLAIN : STYLE_FAINT), "%6.1f%% %6.1f%% %9zu  ",
		  100 * (double)group->sums.total.cpu / length,
		  100 * (double)group->sums.queued / length, group->living);
	pen_column(pen, table->name, name_at(table, index));
	if (group->hottest)
		column_draw_name(table->model, pen, pen_room(pen), group->hottest);
}

static struct list list_rows(struct table *table)
{
	return (struct list){ table, (int)arrlen(table->groups), 0, item_at, matches, draw_group };
}

static void update(struct model *model, struct area area)
{
	stack_pane_take(&area);
	struct table table = { .model = model, .groups = model_tally(model)->groups };
	struct list list = list_rows(&table);
	struct selection *selection = &model->selections[VIEW_THREADS];
	if (!list_place(&list, selection, &model->search, area.rows - 1))
		return;
	const struct group *group = &table.groups[selection->index];
	model->selected =
		(struct selected){ .place = group->hottest, .stack = group->hottest_stack };
}

static void draw(const struct model *model, struct area area)
{
	struct area pane = stack_pane_take(&area);
	struct table table = { model, model_tally(model)->groups, MIN_NAME_WIDTH };
	struct list list = list_rows(&table);
	for (int i = 0; i < list.count; i++)
		table.name =
			MAX(table.name, MIN(pen_measure(name_at(&table, i)), area.columns / 3) + 2);
	struct pen pen = pen_at(area_take_top(&area, 1), 0, STYLE_HEADING);
	pen_print(&pen, "    ▾CPU  QUEUED PROCESSES  ");
	pen_column(&pen, table.name,
		   model->settings.processes == PER_CONTAINER ? "CONTAINER" : "PROGRAM");
	pen_cell(&pen, pen_room(&pen), "HOTTEST");
	if (!list.count) {
		view_draw_empty(model, area);
		return;
	}
	const struct selection *selection = &model->selections[VIEW_THREADS];
	list_draw(&list, selection, &model->search, area);
	SCOPED(free_pointer)
	char *title = xasprintf("a hot stack of %s", name_at(&table, selection->index));
	stack_pane_draw(model, pane, title);
}

static bool act(struct model *model, enum action action, int amount)
{
	struct selection *selection = &model->selections[VIEW_THREADS];
	const struct group *groups = model_tally(model)->groups;
	if (action == SORT)
		model_notify(model, "groups are always sorted by CPU time");
	if (action != OPEN || selection->index >= arrlen(groups))
		return action == SORT || view_move(selection, action, amount);
	selection->item = selection->placed;
	enum scope_kind kind =
		model->settings.processes == PER_CONTAINER ? SCOPE_CONTAINER : SCOPE_PROGRAM;
	narrow_to(model, (struct scope){ kind, *groups[selection->index].member },
		  model->settings.span);
	return true;
}

const struct view view_groups = { "Threads", ask, update, draw, act };
