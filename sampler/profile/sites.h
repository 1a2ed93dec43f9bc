// A profile's own sites, which outlast the recorder's epochs.
#pragma once

#include "resolve/namer.h"
#include "sampler/record/batch.h"

// Zero-initialise it.
struct site_table {
	struct strings strings;
	struct stored_site *entries; // A hash map.
};

// The one site that equals @site of @module. A new one goes to @namer if it has an image.
struct site *site_table_add(struct site_table *table, const struct batch_site *site,
			    const struct batch_module *module, struct namer *namer);

// Only once the namer is idle.
void site_table_release(struct site_table *table);
