// What the list shows, and what the user has chosen.
#pragma once

#include "sampler/profile/query.h"
#include "ui/list/looks.h"
#include "ui/list/rows.h"
#include "ui/live/terminal/list.h"

#define SIDEWAYS_STEP 8

enum list_prompt {
	LIST_PROMPT_NONE,
	LIST_PROMPT_SEARCH,
	LIST_PROMPT_FILTER
};

struct list_model {
	struct listing listing;
	bool has_listing;
	struct looks looks;
	double own_load;
	char *notice; // The answer to the last key, or NULL.

	struct row_order order;
	struct phrase search_text, filter;
	bool shows_kernel_threads; // The idle ones too.
	struct process_row *rows; // A vector.

	struct selection selection, help;
	struct search search;
	enum list_prompt prompt;
	int sideways; // Its first step only shows the commands in full.
	int64_t interval; // Between two listings.
	bool shows_help, paused, opening, quitting;
};

void list_model_open(struct list_model *model);

// False if some thread cannot be ended. Then exit without running destructors.
bool list_model_try_close(struct list_model *model);

// Takes @listing.
void list_model_take(struct list_model *model, struct listing listing);

// After any change to the order or the filter.
void list_model_arrange(struct list_model *model);

// NULL if there are no rows.
const struct listed_process *list_model_selected(const struct list_model *model);

struct where_cell {
	const char *text; // "" if nothing is known.
	enum style style;
};

struct where_cell list_model_where(const struct list_model *model,
				   const struct listed_process *process);

// Whether @text is in what any column has for @process.
bool list_model_matches(const struct list_model *model, const struct listed_process *process,
			const char *text);

// Whether its files in /proc, or its memory, keep us waiting.
bool list_model_is_silent(const struct list_model *model, const struct listed_process *process);

void list_model_notify(struct list_model *model, const char *text);
