#include "ui/live/terminal/keys.h"

#include <curses.h>

#include "resolve/base/containers.h"
#include "ui/live/views/view_list.h"

#define VIEW_BINDING(id, object, digit, help) { { '0' + (digit) }, SHOW_VIEW, id, #digit, help },

// clang-format off
const struct binding bindings[] = {
	EACH_VIEW(VIEW_BINDING)
	{ { '\t' }, TURN_VIEW, 1, "Tab Shift-Tab", "the next or the previous view" },
	{ { KEY_BTAB }, TURN_VIEW, VIEW_COUNT - 1, NULL, NULL },
	{ { KEY_UP, 'k' }, MOVE_ROWS, -1, "Up Down k j", "select the row above or below" },
	{ { KEY_DOWN, 'j' }, MOVE_ROWS, 1, NULL, NULL },
	{ { KEY_PPAGE }, MOVE_PAGES, -1, "PgUp PgDn", "a page up or down" },
	{ { KEY_NPAGE }, MOVE_PAGES, 1, NULL, NULL },
	{ { KEY_HOME, 'g' }, MOVE_ROWS, -FAR, "Home End g G", "the first or the last row" },
	{ { KEY_END, 'G' }, MOVE_ROWS, FAR, NULL, NULL },
	{ { KEY_LEFT, 'h' }, MOVE_SIDEWAYS, -1, "Left Right h l",
	  "close or open a row; in Flame, Timeline and text, go sideways" },
	{ { KEY_RIGHT, 'l' }, MOVE_SIDEWAYS, 1, NULL, NULL },
	{ { '<', KEY_SLEFT }, MOVE_IN_TIME, -1, "< >", "Timeline: a quarter of the screen earlier or later" },
	{ { '>', KEY_SRIGHT }, MOVE_IN_TIME, 1, NULL, NULL },
	{ { '+', '=' }, ZOOM, 1, "+ -", "Timeline: zoom in or out" },
	{ { '-' }, ZOOM, -1, NULL, NULL },
	{ { 'z' }, ZOOM_TO, 0, "z", "Timeline: zoom to the stall or the span, or back to all" },
	{ { '[' }, MARK, -1, "[ ]", "Timeline: start or end a span, and narrow the views to it" },
	{ { ']' }, MARK, 1, NULL, NULL },
	{ { '\n', '\r', KEY_ENTER }, OPEN, 0, "Enter",
	  "open the function, narrow to the thread or stall, or zoom in" },
	{ { KEY_ESCAPE, KEY_BACKSPACE, KEY_RUBOUT }, BACK, 0, "Esc Backspace",
	  "go back; then clear the search, filter, thread and span" },
	{ { 'o' }, SHOW_HOLDER, 0, "o", "go to the owner of the lock, and from a stall on to its line" },
	{ { 'v' }, SHOW_NAME, 0, "v", "view the whole name, with its module and file" },
	{ { '/', KEY_F(3) }, SEARCH, 0, "/ F3", "search" },
	{ { 'n' }, SEEK, 1, "n N", "the next or the previous match; in Timeline, stall" },
	{ { 'N' }, SEEK, -1, NULL, NULL },
	{ { 'f', '\\', KEY_F(4) }, FILTER, 0, "f \\ F4",
	  "filter: keep the stacks and threads that match" },
	{ { 'w' }, SWITCH_CLOCK, 0, "w", "wall-clock time or CPU time" },
	{ { 't' }, SWITCH_WINDOW, 0, "t", "the last 10 seconds or the whole run" },
	{ { 's', KEY_F(6) }, SORT, 0, "s F6", "sort Top by self or total, Threads by CPU or age" },
	{ { 'm' }, GROUP, 0, "m", "group by line or module; by program or container; by pool" },
	{ { 'b' }, SWITCH_DIRECTION, 0, "b", "Tree and Flame top-down or bottom-up" },
	{ { 'i' }, SWITCH_INTERNALS, 0, "i", "show or hide the internals of the standard libraries" },
	{ { ' ', 'p' }, PAUSE, 0, "Space p", "pause or resume the display; sampling goes on" },
	{ { 'r' }, RESET, 0, "r", "reset: forget the time so far" },
	{ { 'd' }, DUMP, 0, "d", "save a dump of every thread" },
	{ { 'e' }, EXPORT, 0, "e", "export what is on view" },
	{ { CONTROL('l') }, REDRAW, 0, "Ctrl-L", "draw the screen anew" },
	{ { '?', KEY_F(1) }, HELP, 0, "? F1", "show or hide this help" },
	{ { 'q', KEY_F(10) }, QUIT, 0, "q F10",
	  "quit; an attached process carries on, a launched one is ended" },
	{ { 0 }, QUIT, 0, NULL, NULL },
};
// clang-format on

#define IN(view) (1U << VIEW_##view)
#define TIMED (IN(TOP) | IN(TREE) | IN(FLAME) | IN(SOURCE))
#define EVERYWHERE (~0U)

// A narrow screen has room for the first ones only.
const struct hint hints[] = {
	{ QUIT, EVERYWHERE, "quit" },
	{ HELP, EVERYWHERE, "help" },
	{ SHOW_HOLDER, EVERYWHERE, "owner" },
	{ OPEN, IN(TOP) | IN(TREE), "open" },
	{ OPEN, IN(THREADS) | IN(TIMELINE), "narrow" },
	{ ZOOM, IN(TIMELINE), "zoom" },
	{ MARK, IN(TIMELINE), "span" },
	{ ZOOM_TO, IN(TIMELINE), "fit" },
	{ SEEK, IN(TIMELINE), "stall" },
	{ OPEN, IN(FLAME), "zoom" },
	{ OPEN, IN(SOURCE), "follow call" },
	{ BACK, IN(FLAME) | IN(SOURCE), "back" },
	{ SWITCH_DIRECTION, IN(TREE) | IN(FLAME), "invert" },
	{ SEARCH, EVERYWHERE, "search" },
	{ FILTER, EVERYWHERE, "filter" },
	{ SWITCH_CLOCK, TIMED, "wall/cpu" },
	{ DUMP, IN(TOP) | IN(THREADS), "dump" },
	{ EXPORT, TIMED | IN(TIMELINE), "export" },
	{ PAUSE, EVERYWHERE, "pause" },
	{ SORT, IN(TOP) | IN(THREADS), "sort" },
	{ GROUP, IN(TOP) | IN(THREADS) | IN(TIMELINE), "group" },
	{ SWITCH_WINDOW, TIMED | IN(TIMELINE), "10s/all" },
	{ SHOW_NAME, TIMED | IN(THREADS), "whole name" },
	{ RESET, TIMED, "reset" },
	{ QUIT, 0, NULL },
};

const struct binding *binding_find(const struct binding *table, int key)
{
	for (const struct binding *binding = table; key && binding->keys[0]; binding++) {
		for (size_t i = 0; i < ARRAY_SIZE(binding->keys); i++) {
			if (binding->keys[i] == key)
				return binding;
		}
	}
	return NULL;
}

const struct binding *binding_of_key(int key)
{
	return binding_find(bindings, key);
}

const struct binding *binding_of_action(enum action action)
{
	const struct binding *binding = bindings;
	while (binding->keys[0] && binding->action != action)
		binding++;
	return binding;
}
