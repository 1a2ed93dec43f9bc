// The live view's table of keys. It binds them, and gives the help and the footer.
#pragma once

#include <stdbool.h>

#define KEY_ESCAPE 27
#define KEY_RUBOUT 127
#define CONTROL(letter) ((letter)&0x1f)
#define FAR (1 << 28) // More rows than any list has.

enum action {
	// These act on what is on view, and so wait until it has been counted.
	MOVE_ROWS,
	MOVE_PAGES,
	MOVE_SIDEWAYS,
	OPEN,
	BACK,
	MOVE_IN_TIME,
	ZOOM,
	ZOOM_TO,
	MARK,
	SORT,
	GROUP,
	SEEK,
	SHOW_NAME,
	SHOW_HOLDER,
	EXPORT,

	SHOW_VIEW,
	TURN_VIEW,
	SEARCH,
	FILTER,
	SWITCH_CLOCK,
	SWITCH_WINDOW,
	SWITCH_DIRECTION,
	SWITCH_INTERNALS,
	PAUSE,
	RESET,
	DUMP,
	REDRAW,
	HELP,
	QUIT
};

static inline bool action_is_for_view(enum action action)
{
	return action <= EXPORT;
}

struct binding {
	int keys[3];
	unsigned action; // An enum action, or one of another screen that has its own table.
	int amount;
	const char *label; // NULL where the row above speaks for it too.
	const char *help;
};

// A word for the footer, beside the first key of an action.
struct hint {
	enum action action;
	unsigned views; // A bit for each view that shows it.
	const char *word;
};

// The first ends with an entry that has no keys, the second with one that has no word.
extern const struct binding bindings[];
extern const struct hint hints[];

// NULL if the key is not bound.
const struct binding *binding_find(const struct binding *table, int key);
const struct binding *binding_of_key(int key);
const struct binding *binding_of_action(enum action action);
