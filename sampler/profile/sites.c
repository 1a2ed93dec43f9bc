#include "sampler/profile/sites.h"

#include "resolve/base/containers.h"

struct site_key {
	uint64_t address;
	const struct image *image;
	const char *module, *function, *file;
	unsigned line;
	enum site_kind kind;
};

struct stored_site {
	struct site site;
	struct site_key key;
	UT_hash_handle hh;
};

struct site *site_table_add(struct site_table *table, const struct batch_site *site,
			    const struct batch_module *module, struct namer *namer)
{
	struct strings *pool = &table->strings;
	struct source_frame source = site->source;
	source.function = strings_add(pool, source.function);
	source.file = strings_add(pool, source.file);
	// Generated code moves and is made anew all the time, so only its name counts.
	struct site_key key = { site->kind == SITE_GENERATED ? 0 : site->address.v,
				module->image,
				strings_add(pool, module->name),
				source.function,
				source.file,
				source.line,
				site->kind };
	struct stored_site *entry;
	HASH_FIND(hh, table->entries, &key, sizeof(key), entry);
	if (entry)
		return &entry->site;
	entry = XNEW(struct stored_site);
	*entry = (struct stored_site){ .key = key,
				       .site = { .image = key.image,
						 .module = key.module,
						 .address = site->address,
						 .id = HASH_COUNT(table->entries),
						 .kind = key.kind } };
	HASH_ADD(hh, table->entries, key, sizeof(key), entry);
	if (key.image)
		namer_add(namer, &entry->site);
	else
		entry->site.naming = naming_new(strings_add(pool, site->symbol),
						(struct link_range){ 0 }, &source, 1);
	return &entry->site;
}

static void stored_site_destroy(struct stored_site *entry)
{
	site_release(&entry->site);
	free(entry);
}

void site_table_release(struct site_table *table)
{
	hash_release(table->entries, stored_site_destroy);
	strings_release(&table->strings);
}
