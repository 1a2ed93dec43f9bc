#include "sampler/profile/sites.h"

struct site_key {
	uint64_t address;
	const struct image *image;
	const char *module, *function, *file;
	unsigned line;
	enum site_kind kind;
};

struct stored_site {
	struct site site;
	struct site_lines *_Atomic lines;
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
				       .site = { .image = image_refer(key.image),
						 .module = key.module,
						 .address = site->address,
						 .id = HASH_COUNT(table->entries),
						 .kind = key.kind } };
	HASH_ADD(hh, table->entries, key, sizeof(key), entry);
	const struct naming *saved = site->naming;
	if (saved)
		entry->site.naming =
			naming_new(saved->symbol, saved->range, saved->frames, saved->count);
	else if (key.image)
		namer_add(namer, &entry->site);
	else
		entry->site.naming = naming_new(strings_add(pool, site->symbol),
						(struct link_range){ 0 }, &source, 1);
	return &entry->site;
}

struct site *site_table_label(struct site_table *table, const char *label)
{
	struct batch_site site = { .kind = SITE_LABEL, .symbol = label, .source.function = label };
	return site_table_add(table, &site, &(struct batch_module){ .name = "" }, NULL);
}

size_t site_table_count(const struct site_table *table)
{
	return HASH_COUNT(table->entries);
}

static void read_naming(struct site_table *table, struct stored_site *entry)
{
	const struct site *site = &entry->site;
	const struct naming *naming = site->naming;
	size_t count = naming ? naming->count : 1;
	struct site_lines *lines = xmalloc(sizeof(*lines) + count * sizeof(lines->lines[0]));
	*lines = (struct site_lines){ naming, entry->lines, count };
	for (size_t i = 0; i < count; i++)
		lines->lines[i] = place_table_add(&table->places, site, naming, i);
	entry->lines = lines;
}

bool site_table_update(struct site_table *table)
{
	bool any = false;
	hash_each(entry, table->entries) {
		const struct site_lines *lines = entry->lines;
		if (lines && lines->naming == entry->site.naming)
			continue;
		read_naming(table, entry);
		any = true;
	}
	return any;
}

const struct site_lines *site_lines(const struct site *site)
{
	return ((const struct stored_site *)site)->lines;
}

static void stored_site_destroy(struct stored_site *entry)
{
	for (struct site_lines *lines = entry->lines, *previous; lines; lines = previous) {
		previous = lines->previous;
		free(lines);
	}
	site_release(&entry->site);
	image_unrefer(entry->key.image);
	free(entry);
}

void site_table_release(struct site_table *table)
{
	hash_release(table->entries, stored_site_destroy);
	place_table_release(&table->places);
	strings_release(&table->strings);
}
