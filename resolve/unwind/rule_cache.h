// Finds the unwind rules of each site once, from the best source that its image has.
#pragma once

#include "resolve/catalog.h"
#include "resolve/image/debugfile.h"

struct site_rules {
	const struct rule *rule; // NULL if only the ABI's chain is left to try.
	bool can_be_returned_to; // A call precedes it, or a runtime is known to plant it.
	struct fallbacks *fallbacks; // NULL until the rule has failed.
};

// What to try, in this order, when a site's rule fails.
enum fallback {
	FALLBACK_FROM_SP, // It needs no register but the stack pointer.
	FALLBACK_FROM_ENTRY,
	FALLBACK_TO_RETURN,
	FALLBACK_FROM_PROLOGUE,
	FALLBACK_COUNT
};

// Signs that a stack starts at an address, although nothing says so.
enum start_sign {
	START_NONE,
	START_FUNCTION, // It is a function's entry, which makecontext() has its coroutine return
			// to.
	START_LABEL, // No instruction leads there, and the code never returns.
	START_AFTER_CALL, // It follows a call, in code that has no CFI and never returns.
};

// It belongs to the thread that owns the catalog.
struct rule_cache;

// @debug_dirs is a vector, which must outlive the cache.
struct rule_cache *rule_cache_create(const char **debug_dirs);
void rule_cache_destroy(struct rule_cache *cache);

// Free the rules of all sites, none of which may be unwound again.
void rule_cache_clear(struct rule_cache *cache);

// In all of these, @site has an image. Unless it is @exact, it lies just before a return address.
const struct site_rules *rule_cache_compile(struct rule_cache *cache, struct site *site,
					    bool exact);

static inline const struct site_rules *rule_cache_find(struct rule_cache *cache, struct site *site,
						       bool exact)
{
	return site->rules ? site->rules : rule_cache_compile(cache, site, exact);
}

// NULL if that source has no rule.
const struct rule *rule_cache_find_fallback(struct rule_cache *cache, struct site *site, bool exact,
					    enum fallback fallback);

// Of the return address that follows @site.
enum start_sign rule_cache_find_start_sign(struct rule_cache *cache, struct site *site);
