// A list of rows with a selection, which stays on its item when the rows reorder.
#pragma once

#include <stdint.h>

#include "ui/live/terminal/pen.h"

// Zero-initialise it.
struct selection {
	uint64_t item; // 0 until the user moves, and so on the list's first choice.
	uint64_t placed; // The item that list_place() last selected.
	int index, first_shown;
	int rows, pages; // To move by at the next list_place().
};

struct search {
	const char *text; // Empty if there is none.
	bool pending; // The next update of the view moves to a match.
	int direction; // 1 or -1 for the one after or before the selection; 0 for the first.
	bool failed;
};

struct list {
	void *context;
	int count;
	int first_choice;
	uint64_t (*item)(void *context, int index); // Never 0. NULL if rows keep their places.
	bool (*matches)(void *context, int index, const char *text); // May be NULL.
	void (*draw)(void *context, int index, struct pen *pen);
};

// Apply pending moves for @rows visible rows. False if the list is empty.
bool list_place(const struct list *list, struct selection *selection, struct search *search,
		int rows);

// After list_place(). A row's first column marks the selection, or a match.
void list_draw(const struct list *list, const struct selection *selection,
	       const struct search *search, struct area area);
