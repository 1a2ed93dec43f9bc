// What a launched program has printed. The last line is followed until the user moves away.
#include "resolve/base/scoped.h"
#include "ui/live/views/view.h"

struct page {
	const struct model *model;
	const struct lines *lines;
	int *passed; // With a filter, a vector of the lines that match it.
};

static void ask(const struct model *model, struct query *query)
{
	(void)model;
	query->need = NEED_NOTHING;
}

static int line_at(const struct page *page, int index)
{
	return page->passed ? page->passed[index] : index;
}

// Its place in all that was printed, which holds when the start is dropped.
static uint64_t item_at(void *context, int index)
{
	const struct page *page = context;
	return page->model->input->transcript->dropped + page->lines->starts[line_at(page, index)] +
	       1;
}

static bool matches(void *context, int index, const char *text)
{
	const struct page *page = context;
	return lines_match(page->lines, line_at(page, index), text);
}

static void draw_line(void *context, int index, struct pen *pen)
{
	const struct page *page = context;
	SCOPED(free_pointer)
	char *text = lines_get(page->lines, line_at(page, index), page->model->sideways);
	pen_print(pen, " %s", text);
}

// The caller frees the page's vector.
static struct list list_lines(const struct model *model, struct page *page)
{
	*page = (struct page){ .model = model, .lines = &model->input->transcript->lines };
	int count = lines_count(page->lines);
	const char *filter = model->settings.filter.text;
	for (int i = 0; filter[0] && i < count; i++) {
		if (lines_match(page->lines, i, filter))
			arrput(page->passed, i);
	}
	count = filter[0] ? (int)arrlen(page->passed) : count;
	return (struct list){ page, count, count - 1, item_at, matches, draw_line };
}

static void update(struct model *model, struct area area)
{
	struct page page;
	struct list list = list_lines(model, &page);
	struct selection *selection = &model->selections[VIEW_OUTPUT];
	bool moving = selection->rows > 0 || selection->pages > 0;
	if (list_place(&list, selection, &model->search, area.rows) &&
	    (model->paused || (moving && selection->index == list.count - 1)))
		selection->item = model->paused ? selection->placed : 0;
	arrfree(page.passed);
}

static void draw(const struct model *model, struct area area)
{
	struct page page;
	struct list list = list_lines(model, &page);
	if (list.count) {
		list_draw(&list, &model->selections[VIEW_OUTPUT], &model->search, area);
	} else if (model->input->transcript->read_fd < 0) {
		pen_wrap(area, STYLE_FAINT,
			 "  This shows what a program prints that was started as: livestack -- "
			 "PROG");
	} else if (model->settings.filter.text[0]) {
		view_draw_empty(model, area);
	} else {
		pen_wrap(area, STYLE_FAINT, "  The program has printed nothing yet.");
	}
	arrfree(page.passed);
}

static bool act(struct model *model, enum action action, int amount)
{
	return view_scroll(model, action, amount) ||
	       view_move(&model->selections[VIEW_OUTPUT], action, amount);
}

const struct view view_output = { "Output", ask, update, draw, act };
