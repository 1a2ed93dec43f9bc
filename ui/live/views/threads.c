// What each thread is doing, with pools as one row, and the current stack of the selected one.
#include "resolve/base/scoped.h"
#include "resolve/runtime/task.h"
#include "ui/live/narrowing.h"
#include "ui/live/short_command.h"
#include "ui/live/views/column.h"
#include "ui/live/views/groups.h"
#include "ui/live/views/stack_pane.h"
#include "ui/live/views/thread_rows.h"
#include "ui/live/views/view.h"
#include "ui/live/waiting.h"
#include "ui/report/time_text.h"

#define MAX_NAME_WIDTH 28
#define ID_AND_CPU_WIDTH 13

struct table {
	const struct model *model;
	struct thread_row *rows; // A vector.
	int name, history, state, function; // The widths of columns.
};

struct sum {
	int count;
	double cpu_load;
	int percent[CPU_HISTORY_SECONDS];
};

static bool shows_groups(const struct model *model)
{
	return model->settings.processes >= PER_PROGRAM;
}

static void ask(const struct model *model, struct query *query)
{
	query->need = NEED_POOLS;
	if (shows_groups(model))
		view_groups.ask(model, query);
}

static void add_thread(struct sum *sum, const struct profile_thread *thread)
{
	sum->count++;
	sum->cpu_load += thread->cpu_load;
	for (int i = 0; i < CPU_HISTORY_SECONDS; i++)
		sum->percent[i] = MAX(sum->percent[i], thread->cpu_history[i] + 1);
}

// The history of several threads is that of the busiest in each second. It is offset by one.
static struct sum sum_up(const struct thread_row *row)
{
	struct sum sum = { 0 };
	if (row->kind == SCOPE_THREAD)
		add_thread(&sum, row->thread);
	for (int i = 0; i < row->pool_count; i++) {
		vec_each(member, row->pools[i].members)
			add_thread(&sum, *member);
	}
	return sum;
}

static void draw_history(struct pen *pen, int width, const struct sum *sum)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	for (int second = width - 1; second-- > 0;) {
		int percent = sum->percent[second] - 1;
		pen_cell(pen_in(pen, percent > 0 ? STYLE_RUNNING : STYLE_FAINT), 1,
			 percent < 0 ? ""
			 : percent   ? bars[(size_t)(percent - 1) * ARRAY_SIZE(bars) / 100]
				     : "·");
	}
	pen_cell(pen, MIN(width, 1), "");
}

static bool shows_command(const struct thread_row *row)
{
	return (row->kind == SCOPE_PROCESS || row->is_whole_process) && row->thread->status.command;
}

static char *describe_name(const struct model *model, const struct thread_row *row, int width)
{
	const struct thread_status *status = &row->thread->status;
	if (shows_command(row))
		return short_command(status->command, width);
	const char *name = status->name.text;
	if (row->kind != SCOPE_POOL)
		return xasprintf("%*s%s", row->indent, "",
				 row->kind == SCOPE_PROCESS ? status->process_name.text : name);
	int stem = (int)pool_stem_length(name);
	return xasprintf("%*s%s %.*s%s", row->indent, "",
			 fold_is_open(model->pool_folds, thread_row_pool_key(row->pools)) ? "▾"
											  : "▸",
			 stem, name, name[stem] ? "*" : "");
}

static char *describe_state(const struct thread_row *row, const struct sum *sum)
{
	if (row->kind == SCOPE_PROCESS)
		return xasprintf("process of %d thread%s", sum->count, sum->count == 1 ? "" : "s");
	SCOPED(free_pointer) char *state = waiting_state(row->thread);
	int alike = 0;
	for (int i = 0; row->kind == SCOPE_POOL && i < sum->count; i++) {
		SCOPED(free_pointer) char *other = waiting_state(row->pools->members[i]);
		alike += strcmp(state, other) == 0;
	}
	return alike && alike < sum->count ? xasprintf("%d of %d: %s", alike, sum->count, state)
					   : TAKE(state);
}

// In four columns.
static char *describe_growth(int64_t growth)
{
	if (growth < 1000)
		return growth > 0 ? xasprintf("%+4d", (int)growth) : xstrdup("");
	return xasprintf("%+3dk", (int)MIN(growth / 1000, 99));
}

// The line that started the tasks of @stack, or NULL.
static const struct place *find_creator(const struct stack *stack)
{
	if (!stack || stack->depth < 2 ||
	    strcmp(site_lines(stack->sites[stack->depth - 2])->lines[0]->name,
		   TASK_CREATOR_LABEL) != 0)
		return NULL;
	return site_lines(stack->sites[stack->depth - 1])->lines[0];
}

static char *describe_tasks(const struct task_summary *tasks)
{
	const struct place *creator = find_creator(tasks->stack);
	SCOPED(free_pointer)
	char *state = tasks->waited < SECOND ? xstrdup(tasks->state.text)
					     : xasprintf("%s, %sover %s", tasks->state.text,
							 tasks->count > 1 ? "oldest " : "",
							 time_text_floor(tasks->waited).text);
	return creator ? xasprintf("%s; from %s:%u", state, creator->name, creator->line)
		       : TAKE(state);
}

static void draw_tasks(const struct table *table, const struct thread_row *row, struct pen *pen)
{
	const struct task_summary *tasks = row->tasks;
	SCOPED(free_pointer) char *count = xasprintf("×%u", tasks->count);
	pen_print(pen, "%*s%s ", MAX(7 - pen_measure(count), 0), "", count);
	SCOPED(free_pointer) char *growth = describe_growth(tasks->growth);
	pen_cell(pen_in(pen, STYLE_ALARM), 5, growth);
	SCOPED(free_pointer) char *name = xasprintf("%*s%s", row->indent, "", tasks->name.text);
	pen_column(pen_in(pen, STYLE_PLAIN), table->name, name);
	pen_column(pen_in(pen, STYLE_FAINT), table->history, tasks->kind.text);
	SCOPED(free_pointer)
	char *state = describe_tasks(tasks);
	pen_cell(pen_in(pen, STYLE_BLOCKED), table->state - 1, state);
	pen_cell(pen_in(pen, STYLE_PLAIN), 1, "");
	const struct place *line = model_own_line(table->model, tasks->stack);
	if (line)
		column_draw_name(table->model, pen, table->function, line);
}

static const struct stack *stack_of(const struct thread_row *row)
{
	return row->tasks ? row->tasks->stack : row->thread->status.stack;
}

static const char *name_of(const struct thread_row *row)
{
	return (row->tasks ? &row->tasks->name : &row->thread->status.name)->text;
}

static void draw_row(void *context, int index, struct pen *pen)
{
	const struct table *table = context;
	const struct thread_row *row = &table->rows[index];
	const struct thread_status *status = &row->thread->status;
	if (row->tasks) {
		draw_tasks(table, row, pen);
		return;
	}
	struct sum sum = sum_up(row);
	bool process = row->kind == SCOPE_PROCESS;
	SCOPED(free_pointer)
	char *id = row->kind == SCOPE_POOL ? xasprintf("×%d", sum.count)
					   : xasprintf("%d", process ? status->pid : status->tid);
	pen_print(pen_in(pen, process ? STYLE_STRONG : STYLE_PLAIN), "%*s%s %3.0f%% ",
		  MAX(7 - pen_measure(id), 0), "", id, 100 * sum.cpu_load);
	SCOPED(free_pointer) char *name = describe_name(table->model, row, table->name - 1);
	pen_column(pen, table->name, name);
	draw_history(pen, table->history, &sum);
	SCOPED(free_pointer) char *state = describe_state(row, &sum);
	pen->style = process		    ? STYLE_FAINT
		     : status->deadlocked   ? STYLE_ALARM
		     : status->state == 'R' ? STYLE_RUNNING
					    : STYLE_BLOCKED;
	pen_cell(pen, table->state - 1, state);
	pen_cell(pen_in(pen, STYLE_PLAIN), 1, "");
	const struct place *line = process ? NULL : model_own_line(table->model, status->stack);
	if (line)
		column_draw_name(table->model, pen, table->function, line);
}

static uint64_t item_at(void *context, int index)
{
	const struct thread_row *row = &((struct table *)context)->rows[index];
	return thread_row_key(row);
}

static bool matches(void *context, int index, const char *text)
{
	const struct table *table = context;
	const struct thread_row *row = &table->rows[index];
	SCOPED(free_pointer)
	char *state = row->tasks ? describe_tasks(row->tasks) : waiting_state(row->thread);
	SCOPED(free_pointer)
	char *words = xasprintf("%d %s %s", row->tasks ? 0 : row->thread->status.tid, name_of(row),
				state);
	const struct place *line = model_own_line(table->model, stack_of(row));
	return strcasestr(words, text) ||
	       (shows_command(row) && strcasestr(row->thread->status.command, text)) ||
	       (line && strcasestr(line->name, text));
}

static void select_wanted(struct model *model)
{
	vec_each(pool, model_tally(model)->pools) {
		vec_each(member, pool->members) {
			if ((*member)->status.thread != model->wanted_thread)
				continue;
			if (arrlen(pool->members) > 1)
				fold_set(&model->pool_folds, thread_row_pool_key(pool), true);
			model->selections[VIEW_THREADS].item =
				thread_row_scope_key(SCOPE_THREAD, &(*member)->status);
		}
	}
	model->wanted_thread = 0;
}

static void fit_columns(struct table *table, int width)
{
	table->name = 10;
	vec_each(row, table->rows) {
		SCOPED(free_pointer)
		char *command = shows_command(row)
					? short_command(row->thread->status.command, width / 3)
					: xstrdup("");
		table->name = MAX(table->name, 1 + MIN(pen_measure(command), width / 3));
		int mark = row->kind == SCOPE_POOL ? 2 : 0;
		table->name =
			MAX(table->name, row->indent + mark + 1 +
						 MIN(pen_measure(name_of(row)), MAX_NAME_WIDTH));
	}
	width -= 1 + ID_AND_CPU_WIDTH + table->name;
	table->history = width < 40 || span_length(table->model->settings.span)
				 ? 0
				 : MIN(width / 5, CPU_HISTORY_SECONDS + 1);
	table->state = MIN((width - table->history) * 3 / 5, 60);
	table->function = width - table->history - table->state;
}

static void draw_heading(const struct table *table, struct pen pen)
{
	bool by_age = table->model->settings.by_age;
	pen_print(&pen, "    %sTID %sCPU ", by_age ? "▾" : " ", by_age ? " " : "▾");
	pen_column(&pen, table->name, "NAME");
	pen_column(&pen, table->history, "HISTORY");
	pen_column(&pen, table->state, "STATE OR WAIT");
	pen_cell(&pen, pen_room(&pen), "IN");
}

static struct list list_rows(struct table *table)
{
	return (struct list){ table, (int)arrlen(table->rows), 0, item_at, matches, draw_row };
}

static void update(struct model *model, struct area area)
{
	if (shows_groups(model)) {
		view_groups.update(model, area);
		return;
	}
	if (model->wanted_thread)
		select_wanted(model);
	stack_pane_take(&area);
	struct table table = { .model = model, .rows = thread_rows_list(model) };
	struct list list = list_rows(&table);
	struct selection *selection = &model->selections[VIEW_THREADS];
	if (list_place(&list, selection, &model->search, area.rows - 1)) {
		const struct thread_row *row = &table.rows[selection->index];
		const struct place *line = model_own_line(model, stack_of(row));
		model->selected =
			(struct selected){ line ? line->as[BY_FUNCTION] : NULL, line, stack_of(row),
					   .thread = row->tasks ? 0 : row->thread->status.thread };
	}
	arrfree(table.rows);
}

static char *describe_task_stack(const struct task_summary *tasks)
{
	bool is_goroutine = strcmp(tasks->kind.text, TASK_GOROUTINE) == 0;
	return xasprintf("stack of %s %s", is_goroutine ? TASK_GOROUTINE : "the task",
			 tasks->name.text);
}

static void draw(const struct model *model, struct area area)
{
	if (shows_groups(model)) {
		view_groups.draw(model, area);
		return;
	}
	struct area pane = stack_pane_take(&area);
	struct table table = { .model = model, .rows = thread_rows_list(model) };
	fit_columns(&table, area.columns);
	draw_heading(&table, pen_at(area_take_top(&area, 1), 0, STYLE_HEADING));
	struct list list = list_rows(&table);
	const struct selection *selection = &model->selections[VIEW_THREADS];
	if (list.count) {
		list_draw(&list, selection, &model->search, area);
		const struct thread_row *row = &table.rows[selection->index];
		const struct thread_status *status = &row->thread->status;
		SCOPED(free_pointer)
		char *title = row->tasks ? describe_task_stack(row->tasks)
					 : xasprintf("%s stack of %d %s",
						     span_length(model->settings.span) ? "hottest"
						     : status->state == 'X'	       ? "last"
										       : "current",
						     status->tid, status->name.text);
		SCOPED(free_pointer)
		char *command =
			status->command ? short_command(status->command, pane.columns / 2) : NULL;
		if (command)
			title = reconcat(title, title, ", in ", command, NULL);
		stack_pane_draw(model, pane, title);
	} else {
		view_draw_empty(model, area);
	}
	arrfree(table.rows);
}

static void act_on(struct model *model, const struct thread_row *row, enum action action,
		   int amount)
{
	struct selection *selection = &model->selections[VIEW_THREADS];
	selection->item = selection->placed;
	if (action == OPEN) {
		narrow_to(model, (struct scope){ row->kind, row->thread->status },
			  model->settings.span);
	} else if (row->kind != SCOPE_PROCESS && arrlen(row->pools->members) > 1) {
		fold_set(&model->pool_folds, thread_row_pool_key(row->pools), amount > 0);
		if (amount < 0)
			selection->item = thread_row_pool_key(row->pools);
	}
}

static bool act(struct model *model, enum action action, int amount)
{
	struct selection *selection = &model->selections[VIEW_THREADS];
	if (action == GROUP) {
		enum process_grouping *grouping = &model->settings.processes;
		*grouping = *grouping == PER_CONTAINER ? PER_DEFAULT
			    : *grouping == PER_PROGRAM ? PER_CONTAINER
						       : PER_PROGRAM;
		*selection = (struct selection){ 0 };
	} else if (shows_groups(model)) {
		return view_groups.act(model, action, amount);
	} else if (action == SORT) {
		model->settings.by_age ^= true;
	} else if (action == OPEN || action == MOVE_SIDEWAYS) {
		struct thread_row *rows = thread_rows_list(model);
		vec_each(row, rows) {
			if (!row->tasks && thread_row_key(row) == selection->placed)
				act_on(model, row, action, amount);
		}
		arrfree(rows);
	} else {
		return view_move(selection, action, amount);
	}
	return true;
}

const struct view view_threads = { "Threads", ask, update, draw, act };
