// A function's source with each line's share, or without the file a list of its lines.
#include "resolve/base/scoped.h"
#include "ui/live/advice.h"
#include "ui/live/views/column.h"
#include "ui/live/views/stack_pane.h"
#include "ui/live/views/view.h"

struct page {
	struct model *model;
	const struct tally *tally;
	const struct row *anchor; // The line to open at; its file is the one that is shown.
	const struct lines *text; // NULL if the tally's rows are listed instead.
};

static void ask(const struct model *model, struct query *query)
{
	query->need = arrlen(model->sources) ? NEED_LINES : NEED_NOTHING;
	query->focus = arrlen(model->sources) ? arrlast(model->sources).term : NULL;
}

// NULL for a line of the file that has no time.
static const struct row *row_at(const struct page *page, int index)
{
	if (!page->text)
		return &page->tally->rows[index];
	vec_each(row, page->tally->rows) {
		if (row->term->file == page->anchor->term->file &&
		    row->term->line == (unsigned)index + 1)
			return row;
	}
	return NULL;
}

static uint64_t item_at(void *context, int index)
{
	const struct page *page = context;
	return page->text ? (uint64_t)index + 1 : (uintptr_t)row_at(page, index)->term;
}

static bool matches(void *context, int index, const char *text)
{
	const struct page *page = context;
	return page->text ? lines_match(page->text, index, text)
			  : term_matches(row_at(page, index)->term, text);
}

static void draw_line(void *context, int index, struct pen *pen)
{
	const struct page *page = context;
	const struct row *row = row_at(page, index);
	pen->style = row && 2 * row->blocked > row->total ? STYLE_BLOCKED : STYLE_RUNNING;
	column_draw_share(page->tally, pen, row ? row->total : 0);
	column_draw_share(page->tally, pen, row ? row->self : 0);
	if (page->text) {
		SCOPED(free_pointer)
		char *text = lines_get(page->text, index, page->model->sideways);
		pen_print(pen_in(pen, STYLE_FAINT), "%4d ", index + 1);
		pen_print(pen_in(pen, row ? STYLE_STRONG : STYLE_PLAIN), "%s", text);
	} else if (row->term->file) {
		column_draw_place(pen_in(pen, STYLE_PLAIN), MIN(pen_room(pen) / 2, 40), row->term);
	} else {
		pen_print(pen_in(pen, STYLE_PLAIN), "(no line)");
	}
	if (row && row->callee && pen_room(pen) > 12) {
		pen_print(pen_in(pen, STYLE_FAINT), "  → ");
		column_draw_name(page->model, pen, pen_room(pen), row->callee);
	}
}

// The line that was asked for, or else the hottest that is known.
static const struct row *find_anchor(const struct tally *tally, const struct term *wanted)
{
	const struct row *anchor = tally->rows;
	vec_each(row, tally->rows) {
		const struct term *line = row->term;
		if (line->file && wanted && wanted->file && line->line == wanted->line &&
		    strcmp(line->file, wanted->file) == 0)
			return row;
		anchor = anchor->term->file || !line->file ? anchor : row;
	}
	return anchor;
}

static void draw_remark(struct area *area, enum style style, char *text)
{
	struct area room = *area;
	room.rows = MIN(room.rows, MAX(room.rows / 2, 1));
	area_take_top(area, MIN(pen_wrap(room, style, text), room.rows));
	free(text);
}

static char *describe_attempts(const struct source_file *file)
{
	return xasprintf("No source. Looked for %s, and for its endings under %s%s%s.",
			 file->line->file, file->searched, file->obstacle ? "; " : "",
			 file->obstacle ? file->obstacle : "");
}

static void explain_no_lines(struct model *model, const struct term *function, struct area *area)
{
	char *advice = model->session->options->no_lines
			       ? xstrdup("--no-lines was given")
			       : advice_for_module(model->session->resolver.namer, function);
	draw_remark(area, STYLE_WARNING,
		    xasprintf("No source lines are known for this.%s%s", advice ? " " : "",
			      advice ? advice : ""));
	free(advice);
}

static void warn_of(const struct page *page, const struct source_file *file, struct area *area)
{
	const struct term *line = page->anchor->term;
	if (file->newer)
		draw_remark(area, STYLE_WARNING,
			    xasprintf("The file is newer than %s, so its lines may have moved.",
				      line->module));
	if (file->moved)
		draw_remark(area, STYLE_WARNING,
			    xasprintf("Found by its name; %s was built from %s.", line->module,
				      line->file));
	int64_t elsewhere = 0;
	vec_each(row, page->tally->rows)
		elsewhere += row->term->file != line->file ? row->total : 0;
	if (tally_percent(page->tally, elsewhere) >= 0.1)
		draw_remark(area, STYLE_FAINT,
			    xasprintf("Another %.1f%% is on lines that are not in this file.",
				      tally_percent(page->tally, elsewhere)));
}

// Returns the file's text, if it can be shown; else says why not. Either way it names the file.
static const struct lines *open_file(struct page *page, struct pen *title, struct area *area)
{
	struct model *model = page->model;
	const struct term *line = page->anchor->term;
	if (!line->file) {
		explain_no_lines(model, line, area);
		return NULL;
	}
	const struct source_file *file = source_shelf_get(
		&model->shelf, line, model->session->options->unwinding.debug_dirs);
	pen_tail(title, pen_room(title), file && file->path ? file->path : line->file);
	bool usable = false;
	if (!file)
		draw_remark(area, STYLE_FAINT, xstrdup("Reading the file…"));
	else if (!file->path)
		draw_remark(area, STYLE_PLAIN, describe_attempts(file));
	else if (line->line > (unsigned)lines_count(&file->lines))
		draw_remark(area, STYLE_WARNING,
			    xasprintf("The file has no line %u, so it is not the one that %s was "
				      "built from.",
				      line->line, line->module));
	else
		usable = true;
	if (usable)
		warn_of(page, file, area);
	return usable ? &file->lines : NULL;
}

// Whoever opens a library's function most likely wants the line of their own that calls it.
static void offer_caller(struct model *model, const struct row *row, struct area *area)
{
	const struct term *line = model_own_line(model, row->hottest->stack);
	if (!term_is_library(row->term) || term_is_library(line) || !line->file || row->callee)
		return;
	model->next_source = (struct visit){ .term = line->as[BY_FUNCTION], .line = line };
	draw_remark(area, STYLE_KEY,
		    xasprintf("Enter opens the program's hottest call of it, at %s:%u.",
			      lbasename(line->file), line->line));
}

static void draw_page(struct page *page, struct visit *visit, struct area area)
{
	struct model *model = page->model;
	struct pen pen = pen_at(area_take_top(&area, 1), 0, STYLE_HEADING);
	pen_print(&pen, "  TOTAL   SELF LINE%s", page->text ? " SOURCE" : "");
	pen_fill(&pen);
	struct list list = { page,
			     (int)arrlen(page->tally->rows),
			     (int)(page->anchor - page->tally->rows),
			     item_at,
			     matches,
			     draw_line };
	if (page->text) {
		list.count = lines_count(page->text);
		list.first_choice = (int)page->anchor->term->line - 1;
	}
	list_place(&list, &visit->selection, &model->search, area.rows);
	list_draw(&list, &visit->selection, &model->search, area);
	const struct row *row = row_at(page, visit->selection.index);
	if (row)
		model->subject = (struct subject){ .term = row->term,
						   .line = row->term,
						   .stack = row->hottest->stack };
	if (row && row->callee && !model->next_source.term)
		model->next_source.term = row->callee->as[BY_FUNCTION];
}

static void draw(struct model *model, struct area area)
{
	model->next_source = (struct visit){ 0 };
	if (!arrlen(model->sources)) {
		pen_wrap(area, STYLE_FAINT, "  Select a function in another view, then press 5.");
		return;
	}
	struct visit *visit = &arrlast(model->sources);
	struct page page = { .model = model, .tally = model_tally(model) };
	struct area pane =
		stack_pane_fits_beside(area) ? stack_pane_take(&area) : (struct area){ 0 };
	struct pen title = pen_at(area_take_top(&area, 1), 0, STYLE_STRONG);
	pen_cell(&title, 1, "");
	column_draw_name(model, &title, MIN(pen_measure(visit->term->name) + 2, area.columns / 2),
			 visit->term);
	model->subject.term = visit->term;
	if (!page.tally->rows) {
		pen_wrap(area, STYLE_FAINT, "  It has no time in what is on view.");
		return;
	}
	page.anchor = find_anchor(page.tally, visit->line);
	page.text = open_file(&page, pen_in(&title, STYLE_FAINT), &area);
	if (!page.text)
		offer_caller(model, page.anchor, &area);
	// Once the user has moved, the file must not change under them.
	if (visit->selection.item && !visit->line)
		visit->line = page.anchor->term;
	draw_page(&page, visit, area);
	stack_pane_draw(model, pane, "hottest stack of the line");
}

static bool act(struct model *model, enum action action, int amount)
{
	size_t count = arrlenu(model->sources);
	if (action == OPEN && model->next_source.term) {
		model->sources[count - 1].line = model->subject.line;
		arrput(model->sources, model->next_source);
	} else if (action == BACK && count > 1) {
		arrsetlen(model->sources, count - 1);
	} else if (action == BACK) {
		view_show(model, model->before_source);
	} else {
		return view_scroll(model, action, amount) ||
		       (count && view_move(&arrlast(model->sources).selection, action, amount));
	}
	return true;
}

const struct view view_source = { "Source", ask, draw, act };
