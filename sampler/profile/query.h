// Which part of a profile is wanted, and how it is summed up.
#pragma once

#include "sampler/profile/frames.h"
#include "sampler/profile/process_grouping.h"
#include "sampler/profile/snapshot.h"
#include "sampler/profile/viewport.h"

#define PHRASE_SIZE 256

// A line that the user has typed.
struct phrase {
	char text[PHRASE_SIZE];
};

enum scope_kind {
	SCOPE_ALL,
	SCOPE_PROCESS,
	SCOPE_POOL,
	SCOPE_THREAD,
	SCOPE_PROGRAM,
	SCOPE_CONTAINER
};

struct scope {
	enum scope_kind kind;
	struct thread_status member; // Any one of its threads. What it points to may be gone.
};

// What must be counted, besides the sums.
enum need {
	NEED_NOTHING,
	NEED_ROWS,
	NEED_RELATIVES,
	NEED_LINES,
	NEED_POOLS,
	NEED_GROUPS,
	NEED_TREE,
	NEED_LANES
};

struct query {
	enum window window;
	struct span span; // Unless it is empty, it counts in place of the window.
	bool cpu_only;
	struct scope scope;
	struct phrase filter;
	bool internals;
	enum process_grouping processes;
	bool hides_commands; // For a file that is saved without --cmdline.

	enum need need;
	const struct place *focus; // Whose relatives or lines are needed.
	enum grouping grouping;
	bool by_total; // Rows are ordered by total time, not by self time.
	bool by_age; // Threads are in the order of their start, not of their CPU use.
	bool bottom_up;
	struct viewport viewport; // Of lanes, which heed no span and no scope.
};

bool query_equal(const struct query *a, const struct query *b);

// The part of the snapshot's timeline that the query is about.
struct span query_span(const struct query *query, const struct profile_snapshot *snapshot);

// Threads of one process form a pool if their names are equal up to this length.
size_t pool_stem_length(const char *name);
int pool_compare(const struct thread_status *a, const struct thread_status *b);

bool scope_holds(const struct scope *scope, const struct thread_status *thread);

// Applies a query's filter. Set the query, and zero the rest.
struct matcher {
	const struct query *query;
	int8_t *verdicts; // A vector, by place ID.
	struct stack_frame *frames; // A vector, for scratch.
};

// Whether the name of @thread or a frame of @stack matches. Either may be NULL.
bool matcher_passes(struct matcher *matcher, const struct thread_status *thread,
		    const struct stack *stack);
void matcher_release(struct matcher *matcher);
