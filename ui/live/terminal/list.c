#include "ui/live/terminal/list.h"

#include <sys/param.h>

static uint64_t item_at(const struct list *list, int index)
{
	return list->item ? list->item(list->context, index) : (uint64_t)index + 1;
}

static int find_item(const struct list *list, const struct selection *selection)
{
	if (!selection->item)
		return list->first_choice;
	if (selection->index < list->count && item_at(list, selection->index) == selection->item)
		return selection->index;
	for (int i = 0; i < list->count; i++) {
		if (item_at(list, i) == selection->item)
			return i;
	}
	return selection->index;
}

static int find_match(const struct list *list, struct search *search, int from)
{
	int step = search->direction < 0 ? list->count - 1 : 1;
	int index = search->direction ? from : list->count - 1;
	search->failed = false;
	for (int i = 0; i < list->count; i++) {
		index = (index + step) % list->count;
		if (list->matches(list->context, index, search->text))
			return index;
	}
	search->failed = true;
	return from;
}

bool list_place(const struct list *list, struct selection *selection, struct search *search,
		int rows)
{
	rows = MAX(rows, 1);
	int move = selection->rows + selection->pages * rows;
	bool seeking = search->pending && list->matches;
	selection->rows = selection->pages = 0;
	search->pending &= !seeking;
	search->failed |= seeking;
	if (!list->count)
		return false;
	int index = MAX(MIN(find_item(list, selection) + move, list->count - 1), 0);
	index = seeking ? find_match(list, search, index) : index;
	int first = selection->first_shown;
	if ((!selection->item && !move) || (seeking && (index < first || index >= first + rows)))
		first = index - rows / 2;
	selection->first_shown =
		MAX(MAX(MIN(MIN(first, index), list->count - rows), 0), index - rows + 1);
	selection->placed = item_at(list, index);
	if (move || seeking || selection->item)
		selection->item = selection->placed;
	selection->index = index;
	return true;
}

void list_draw(const struct list *list, const struct selection *selection,
	       const struct search *search, struct area area)
{
	for (int row = 0; row < MIN(area.rows, list->count - selection->first_shown); row++) {
		int index = selection->first_shown + row;
		bool matches = search->text[0] && list->matches &&
			       list->matches(list->context, index, search->text);
		struct pen pen = pen_at(area, row, matches ? STYLE_MATCH : STYLE_PLAIN);
		pen.selected = index == selection->index;
		pen_cell(&pen, 1, pen.selected ? ">" : matches ? "*" : "");
		list->draw(list->context, index, pen_in(&pen, STYLE_PLAIN));
		pen_fill(pen_in(&pen, STYLE_PLAIN));
	}
}
