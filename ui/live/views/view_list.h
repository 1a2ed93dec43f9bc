// The one list of views. It gives their IDs, their tabs, their keys and their lines of help.
#pragma once

// Each has its ID, its struct view, its digit, which is its place in the list, and its help.
#define EACH_VIEW(X)                                                                               \
	X(VIEW_TOP, view_top, 1, "Top: functions by their share of the time")                      \
	X(VIEW_THREADS, view_threads, 2, "Threads: what each one is doing now")                    \
	X(VIEW_TREE, view_tree, 3, "Tree: who calls what")                                         \
	X(VIEW_FLAME, view_flame, 4, "Flame: the tree as a flame graph")                           \
	X(VIEW_SOURCE, view_source, 5, "Source: the lines of the selected function")               \
	X(VIEW_OUTPUT, view_output, 6, "Output: what a launched program prints")                   \
	X(VIEW_TIMELINE, view_timeline, 7, "Timeline: when each thread ran, waited and stalled")

#define VIEW_ID(id, ...) id,
enum view_id {
	EACH_VIEW(VIEW_ID) VIEW_COUNT
};
