// A profile's own sites, which outlast the recorder's epochs, and the lines that they are in.
#pragma once

#include "resolve/namer.h"
#include "sampler/profile/places.h"
#include "sampler/record/batch.h"

// Zero-initialise it. One thread adds to it and updates it.
struct site_table {
	struct strings strings;
	struct stored_site *entries; // A hash map.
	struct place_table places;
};

// It never changes. A site gets a new one when the namer has found out more.
struct site_lines {
	const struct naming *naming; // What it was made from; NULL if there was none yet.
	struct site_lines *previous; // Another thread may still be reading it.
	size_t count;
	const struct place *lines[]; // Innermost first; all but the last are inlined.
};

// The one site that equals @site of @module. A new one goes to @namer if it has an image.
struct site *site_table_add(struct site_table *table, const struct batch_site *site,
			    const struct batch_module *module, struct namer *namer);
struct site *site_table_label(struct site_table *table, const char *label);

size_t site_table_count(const struct site_table *table);

// Take over what the namer has found, and return whether there was any. Until it has got to a
// site, that is called module+offset.
bool site_table_update(struct site_table *table);

// For a site that was in its table at the last update. Any thread may ask.
const struct site_lines *site_lines(const struct site *site);

// Only once the namer is idle.
void site_table_release(struct site_table *table);
