// Finds the unwind rule of each site once, from the best source that its image has.
#pragma once

#include "resolve/catalog.h"
#include "resolve/image/debugfile.h"

struct site_rules {
	const struct rule *rule; // NULL if only the ABI's chain is left to try.
	bool can_be_returned_to; // A call precedes it, or a runtime is known to plant it.
	bool before_entry; // Otherwise: a function starts at the next byte.
	bool sp_rule_sought;
	const struct rule *sp_rule;
};

// It belongs to the thread that owns the catalog.
struct rulebook;

// @debug_dirs is a vector, which must outlive the rulebook.
struct rulebook *rulebook_create(const char **debug_dirs);
void rulebook_clear(struct rulebook *book);
void rulebook_destroy(struct rulebook *book);

// @site has an image. Unless it is @exact, it lies just before a return address.
const struct site_rules *rulebook_compile(struct rulebook *book, struct site *site, bool exact);

static inline const struct site_rules *rulebook_find(struct rulebook *book, struct site *site,
						     bool exact)
{
	return site->rules ? site->rules : rulebook_compile(book, site, exact);
}

// The site's rule with a CFA that needs only the stack pointer, or NULL.
const struct rule *rulebook_find_sp_rule(struct rulebook *book, struct site *site, bool exact);
