// A function's source with each line's share, or without the file a list of its lines.
#include "resolve/base/scoped.h"
#include "ui/live/views/column.h"
#include "ui/live/views/stack_pane.h"
#include "ui/live/views/view.h"

struct remark {
	enum style style;
	char *text;
	struct area area;
};

struct page {
	const struct model *model;
	const struct tally *tally;
	const struct row *anchor; // The line to open at; its file is the one that is shown.
	const struct source_file *file; // NULL if none is known, or it is still being read.
	const struct lines *text; // NULL if the tally's rows are listed instead.
	const struct place *caller; // The program's line that Enter leads to, or NULL.
	struct remark *remarks; // A vector.
	struct area title, body, pane;
};

static void ask(const struct model *model, struct query *query)
{
	query->need = arrlen(model->sources) ? NEED_LINES : NEED_NOTHING;
	query->focus = arrlen(model->sources) ? arrlast(model->sources).place : NULL;
}

// NULL for a line of the file that has no time.
static const struct row *row_at(const struct page *page, int index)
{
	if (!page->text)
		return &page->tally->rows[index];
	vec_each(row, page->tally->rows) {
		if (row->place->file == page->anchor->place->file &&
		    row->place->line == (unsigned)index + 1)
			return row;
	}
	return NULL;
}

static uint64_t item_at(void *context, int index)
{
	const struct page *page = context;
	return page->text ? (uint64_t)index + 1 : (uintptr_t)row_at(page, index)->place;
}

static bool matches(void *context, int index, const char *text)
{
	const struct page *page = context;
	return page->text ? lines_match(page->text, index, text)
			  : place_matches(row_at(page, index)->place, text);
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
	} else if (row->place->file) {
		column_draw_line(pen_in(pen, STYLE_PLAIN), MIN(pen_room(pen) / 2, 40), row->place);
	} else {
		pen_print(pen_in(pen, STYLE_PLAIN), "(no line)");
	}
	if (row && row->callee && pen_room(pen) > 12) {
		pen_print(pen_in(pen, STYLE_FAINT), "  → ");
		column_draw_name(page->model, pen, pen_room(pen), row->callee);
	}
}

// The line that was asked for, or else the hottest that is known.
static const struct row *find_anchor(const struct tally *tally, const struct place *wanted)
{
	const struct row *anchor = tally->rows;
	vec_each(row, tally->rows) {
		const struct place *line = row->place;
		if (line->file && wanted && wanted->file && line->line == wanted->line &&
		    strcmp(line->file, wanted->file) == 0)
			return row;
		anchor = anchor->place->file || !line->file ? anchor : row;
	}
	return anchor;
}

// Takes @text, and room for it from the top of the page's body.
static void add_remark(struct page *page, enum style style, char *text)
{
	int rows = MIN(pen_measure_wrapped(page->body.columns, text), MAX(page->body.rows / 2, 1));
	arrput(page->remarks, ((struct remark){ style, text, area_take_top(&page->body, rows) }));
}

static void add_warnings(struct page *page)
{
	const struct place *line = page->anchor->place;
	if (page->file->newer)
		add_remark(page, STYLE_WARNING,
			   xasprintf("The file is newer than %s, so its lines may have moved.",
				     line->module));
	if (page->file->moved)
		add_remark(page, STYLE_WARNING,
			   xasprintf("Found by its name; %s was built from %s.", line->module,
				     line->file));
	int64_t elsewhere = 0;
	vec_each(row, page->tally->rows)
		elsewhere += row->place->file != line->file ? row->total : 0;
	if (tally_percent(page->tally, elsewhere) >= 0.1)
		add_remark(page, STYLE_FAINT,
			   xasprintf("Another %.1f%% is on lines that are not in this file.",
				     tally_percent(page->tally, elsewhere)));
}

// Set the page's text if the file can be shown, and else say why not.
static void open_file(struct page *page)
{
	const struct model *model = page->model;
	const struct place *line = page->anchor->place;
	const struct source_file *file = page->file =
		line->file ? source_cache_file(&model->source_cache) : NULL;
	const char *advice =
		model->input->options->no_lines ? "--no-lines was given" : model->advice;
	if (!line->file) {
		add_remark(page, STYLE_WARNING,
			   xasprintf("No source lines are known for this.%s%s", advice ? " " : "",
				     advice ? advice : ""));
	} else if (!file) {
		add_remark(page, STYLE_FAINT, xstrdup("Reading the file…"));
	} else if (!file->path) {
		add_remark(page, STYLE_PLAIN,
			   xasprintf("No source. Looked for %s, and for its endings under %s%s%s.",
				     line->file, file->searched, file->obstacle ? "; " : "",
				     file->obstacle ? file->obstacle : ""));
	} else if (line->line > (unsigned)lines_count(&file->lines)) {
		add_remark(page, STYLE_WARNING,
			   xasprintf("The file has no line %u, so it is not the one that %s was "
				     "built from.",
				     line->line, line->module));
	} else {
		page->text = &file->lines;
		add_warnings(page);
	}
}

// Whoever opens a library's function most likely wants the line of their own that calls it.
static void offer_caller(struct page *page)
{
	const struct row *row = page->anchor;
	const struct place *line = model_own_line(page->model, row->hottest->stack);
	if (!place_is_library(row->place) || place_is_library(line) || !line->file || row->callee)
		return;
	page->caller = line;
	add_remark(page, STYLE_KEY,
		   xasprintf("Enter opens the program's hottest call of it, at %s:%u.",
			     lbasename(line->file), line->line));
}

// For the function that was opened last. Without time in it, the list is empty.
static struct list page_open(struct page *page, const struct model *model, struct area area)
{
	*page = (struct page){ .model = model, .tally = model_tally(model), .body = area };
	if (stack_pane_fits_beside(area))
		page->pane = stack_pane_take(&page->body);
	page->title = area_take_top(&page->body, 1);
	const struct row *rows = page->tally->rows;
	struct list list = { page, (int)arrlen(rows), 0, item_at, matches, draw_line };
	if (!rows)
		return list;
	page->anchor = find_anchor(page->tally, arrlast(model->sources).line);
	open_file(page);
	if (page->text) {
		list.count = lines_count(page->text);
		list.first_choice = (int)page->anchor->place->line - 1;
	} else {
		list.first_choice = (int)(page->anchor - rows);
		offer_caller(page);
	}
	return list;
}

static void page_release(struct page *page)
{
	vec_each(remark, page->remarks)
		free(remark->text);
	arrfree(page->remarks);
}

static void update(struct model *model, struct area area)
{
	model->next_source = (struct opened_function){ 0 };
	if (!arrlen(model->sources))
		return;
	struct opened_function *opened = &arrlast(model->sources);
	model->selected.place = opened->place;
	if (!model_tally(model)->rows)
		return;
	const struct place *anchor = find_anchor(model_tally(model), opened->line)->place;
	if (anchor->file)
		source_cache_load(&model->source_cache, anchor, model_tally(model),
				  model->input->options->unwinding.debug_dirs);
	// Once the user has moved, the file must not change under them.
	if (opened->selection.item && !opened->line)
		opened->line = anchor;
	SCOPED(page_release) struct page page;
	struct list list = page_open(&page, model, area);
	list_place(&list, &opened->selection, &model->search, page.body.rows - 1);
	const struct row *row = row_at(&page, opened->selection.index);
	if (row)
		model->selected = (struct selected){ .place = row->place,
						     .line = row->place,
						     .stack = row->hottest->stack };
	const struct place *next = page.caller ? page.caller : row ? row->callee : NULL;
	if (next)
		model->next_source = (struct opened_function){ .place = next->as[BY_FUNCTION],
							       .line = page.caller };
}

static void draw(const struct model *model, struct area area)
{
	if (!arrlen(model->sources)) {
		pen_wrap(area, STYLE_FAINT, "  Select a function in another view, then press 5.");
		return;
	}
	const struct opened_function *opened = &arrlast(model->sources);
	SCOPED(page_release) struct page page;
	struct list list = page_open(&page, model, area);
	struct pen pen = pen_at(page.title, 0, STYLE_STRONG);
	pen_cell(&pen, 1, "");
	column_draw_name(model, &pen,
			 MIN(pen_measure(opened->place->name) + 2, page.title.columns / 2),
			 opened->place);
	if (!page.anchor) {
		pen_wrap(page.body, STYLE_FAINT, "  It has no time in what is on view.");
		return;
	}
	const char *path =
		page.file && page.file->path ? page.file->path : page.anchor->place->file;
	if (path)
		pen_tail(pen_in(&pen, STYLE_FAINT), pen_room(&pen), path);
	vec_each(remark, page.remarks)
		pen_wrap(remark->area, remark->style, remark->text);
	pen = pen_at(area_take_top(&page.body, 1), 0, STYLE_HEADING);
	pen_print(&pen, "  TOTAL   SELF LINE%s", page.text ? " SOURCE" : "");
	pen_fill(&pen);
	list_draw(&list, &opened->selection, &model->search, page.body);
	stack_pane_draw(model, page.pane, "hottest stack of the line");
}

static bool act(struct model *model, enum action action, int amount)
{
	size_t count = arrlenu(model->sources);
	if (action == OPEN && model->next_source.place) {
		model->sources[count - 1].line = model->selected.line;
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

const struct view view_source = { "Source", ask, update, draw, act };
