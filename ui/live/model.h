// What the live view shows, and what the user has chosen.
#pragma once

#include "ui/commands/session.h"
#include "ui/live/counter.h"
#include "ui/live/fold.h"
#include "ui/live/saving.h"
#include "ui/live/source_file.h"
#include "ui/live/terminal/list.h"
#include "ui/live/transcript.h"

enum view_id {
	VIEW_TOP,
	VIEW_THREADS,
	VIEW_TREE,
	VIEW_FLAME,
	VIEW_SOURCE,
	VIEW_OUTPUT
};
#define VIEW_COUNT (VIEW_OUTPUT + 1)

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
struct visit {
	const struct term *term;
	const struct term *line; // To open the source at, or NULL.
	struct selection selection;
};

// What is selected, as the view that was drawn last has left it.
struct subject {
	const struct term *term; // May be NULL.
	const struct term *line; // One of its lines that is meant in particular, or NULL.
	const struct stack *stack; // May be NULL.
	uint32_t thread; // The one whose current stack that is, or 0.
};

struct model {
	struct session *session;
	struct transcript transcript;
	struct history history;
	struct counter counter;
	struct glossary glossary; // The main thread's own.
	struct source_shelf shelf;
	struct saving saving;

	double own_load;
	char *activity; // What the namer is busy with, or NULL.
	char *notice; // The answer to the last key, or NULL.

	struct query settings; // Each view adds what it needs.
	enum view_id view;
	enum overlay overlay;
	enum prompt prompt;
	bool paused, quitting;
	bool window_chosen;
	struct phrase sought, file_name;
	struct search search;
	struct subject subject;

	struct selection selections[VIEW_COUNT];
	struct selection help, formats;
	struct visit *relatives; // A vector: what Enter has opened in Top.
	struct visit *sources; // The same in Source.
	struct visit next_source; // Where Enter leads in Source; its term may be NULL.
	enum view_id before_source;
	struct fold *tree_folds, *pool_folds; // Hash maps.
	uint64_t flame_zoom; // The key of the node that has the whole width, or 0.
	int flame_columns; // As it was last drawn.
	uint32_t wanted_thread; // Threads selects this one next, unless it is 0.
	int sideways; // How far Source or Output is scrolled.
};

void model_open(struct model *model, struct session *session);

// Take the recording as it stands now. Counting it comes later.
void model_refresh(struct model *model);

// False if a thread of ours may still use the session.
bool model_close(struct model *model);

void model_notify(struct model *model, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline const struct tally *model_tally(const struct model *model)
{
	return model->counter.tally;
}

// The innermost line of the program's own, or else the innermost of all. NULL without a stack.
const struct term *model_own_line(struct model *model, const struct stack *stack);

// What the prompt edits.
struct phrase *model_typed(struct model *model);

// A thread that is in the subject's wait now, or NULL.
const struct moment_thread *model_waiter(const struct model *model);

// The thread that holds what the subject waits for, or NULL.
const struct moment_thread *model_holder(const struct model *model);
