// What the live view shows, and what the user has chosen.
#pragma once

#include "ui/live/fold.h"
#include "ui/live/input.h"
#include "ui/live/save_job.h"
#include "ui/live/source_file.h"
#include "ui/live/tally_job.h"
#include "ui/live/terminal/list.h"
#include "ui/live/time_cursor.h"
#include "ui/live/views/view_list.h"

// What covers the view.
enum overlay {
	OVERLAY_NONE,
	OVERLAY_HELP,
	OVERLAY_NAME,
	OVERLAY_FORMATS
};

// What is being typed.
enum prompt {
	PROMPT_NONE,
	PROMPT_SEARCH,
	PROMPT_FILTER,
	PROMPT_FILE
};

// A function that was opened, and the selection in its page.
struct opened_function {
	const struct place *place;
	const struct place *line; // To open the source at, or NULL.
	struct selection selection;
};

// What is selected in the current view.
struct selected {
	const struct place *place; // May be NULL.
	const struct place *line; // One of its lines that is meant in particular, or NULL.
	const struct stack *stack; // The tally's, or NULL.
	uint32_t thread; // The one whose current stack that is, or 0.
	const struct stall *stall; // The snapshot's that it is a part of, or NULL.
};

struct timeline_state {
	struct time_cursor cursor;
	int first_lane, first_stall; // That are shown.
	bool pools_chosen, shows_members;
	bool seeks_stall; // The cursor goes to the selected stall next.

	// Of the selection, as of the last update.
	bool is_on_stall;
	struct scope scope;
	char *details;
};

struct model {
	const struct live_input *input;
	struct tally_job tally_job;
	struct source_cache source_cache;
	struct save_job save_job;

	double own_load;
	char *activity; // What the namer is busy with, or NULL.
	char *advice; // On the names that the view lacks, or NULL.
	char *notice; // The answer to the last key, or NULL.

	struct query settings; // Each view adds what it needs.
	enum view_id view;
	enum overlay overlay;
	enum prompt prompt;
	bool paused, quitting;
	bool window_chosen;
	bool clock_settled; // Only the user may change it from now on.
	struct phrase search_text, file_name;
	struct search search;
	struct selected selected;
	struct selected named; // What OVERLAY_NAME shows. Its stack may be stale.

	struct selection selections[VIEW_COUNT];
	struct selection help, formats;
	struct opened_function *relatives; // A vector: what Enter has opened in Top.
	struct opened_function *sources; // The same in Source.
	struct opened_function next_source; // Where Enter leads in Source; its place may be NULL.
	enum view_id before_source;
	struct fold *tree_folds, *pool_folds; // Hash maps.
	uint64_t flame_zoom; // The key of the node that has the whole width, or 0.
	int flame_columns; // As of the last update.
	uint32_t wanted_thread; // Threads selects this one next, unless it is 0.
	struct timeline_state timeline;
	uint64_t chosen_stall; // The key of the one that the views are narrowed to, or 0.
	int sideways; // How far Source or Output is scrolled.
};

void model_open(struct model *model, const struct live_input *input);

// Take the profile as it stands now. Counting it comes later.
void model_refresh(struct model *model);

// False if a thread of ours may still use the profile.
bool model_close(struct model *model);

void model_notify(struct model *model, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline const struct tally *model_tally(const struct model *model)
{
	return model->tally_job.tally;
}

// The innermost line of the program's own, or else the innermost of all. NULL without a stack.
const struct place *model_own_line(const struct model *model, const struct stack *stack);

// What the prompt edits.
const struct phrase *model_typed(const struct model *model);

// A thread that is in the selected stack's wait now, or was in the chosen span; or NULL.
const struct profile_thread *model_waiter(const struct model *model);

// The thread that holds what that one waits for, or NULL.
const struct profile_thread *model_holder(const struct model *model);
