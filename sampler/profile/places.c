#include "sampler/profile/places.h"

#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "resolve/runtime/registry.h"

struct place_key {
	const char *name, *module, *file;
	const char *script; // Two of them may have the same last name, and the same functions.
	unsigned line;
	enum grouping kind;
};

struct stored_place {
	struct place_key key;
	struct place place;
	UT_hash_handle hh;
};

static enum layer layer_of(const struct place *line)
{
	const struct site *site = line->site;
	if (site->kind == SITE_LABEL)
		return LAYER_LABEL;
	if (site->kind == SITE_RUNTIME)
		return runtime_is_library_file(site->module, line->file) ? LAYER_RUNTIME_LIBRARY
									 : LAYER_PROGRAM;
	if (site->kind == SITE_KERNEL || image_name_is_vdso(site->module))
		return LAYER_KERNEL;
	if (line->file && runtime_is_library_function(line->name, line->file))
		return LAYER_RUNTIME_LIBRARY;
	return image_name_is_libc(site->module) ? LAYER_LIBC : LAYER_PROGRAM;
}

// The @kind of place that @line is, or is a part of.
static const struct place *intern(struct place_table *table, const struct place *line,
				  enum grouping kind, bool inlined)
{
	struct strings *pool = &table->strings;
	// A label such as [lost records] is a module of its own.
	bool by_module = kind == BY_MODULE && line->site->kind != SITE_LABEL;
	bool has_line = kind == BY_LINE && line->file && line->line;
	struct place_key key = { strings_add(pool, by_module ? line->module : line->name),
				 strings_add(pool, line->module),
				 has_line ? strings_add(pool, line->file) : NULL,
				 line->site->kind == SITE_RUNTIME ? strings_add(pool, line->file)
								  : NULL,
				 has_line ? line->line : 0,
				 kind };
	struct stored_place *stored;
	HASH_FIND(hh, table->places, &key, sizeof(key), stored);
	if (stored)
		return &stored->place;
	stored = XCNEW(struct stored_place);
	stored->key = key;
	struct place *place = &stored->place;
	*place = (struct place){ .name = key.name,
				 .module = key.module,
				 .file = key.file,
				 .line = key.line,
				 .kind = kind,
				 .id = HASH_COUNT(table->places),
				 .site = line->site,
				 .layer = layer_of(line),
				 .unnamed = line->unnamed,
				 .standard = source_is_standard(
					 &(struct source_frame){ line->name, line->file,
								 line->line },
					 line->module, inlined) };
	HASH_ADD(hh, table->places, key, sizeof(key), stored);
	place->as[kind] = place;
	if (kind == BY_LINE)
		place->as[BY_FUNCTION] = intern(table, line, BY_FUNCTION, inlined);
	if (kind != BY_MODULE)
		place->as[BY_MODULE] = intern(table, line, BY_MODULE, inlined);
	return place;
}

const struct place *place_table_add(struct place_table *table, const struct site *site,
				    const struct naming *naming, size_t level)
{
	struct place line = { .module = site->module, .site = site, .unnamed = true };
	bool inlined = naming && level + 1 < naming->count;
	if (naming) {
		line.name = naming->frames[level].function;
		line.file = naming->frames[level].file;
		line.line = naming->frames[level].line;
		if (site->kind == SITE_RUNTIME && line.file)
			line.module = source_file_name(line.file);
		line.unnamed = !naming->symbol && !inlined;
	} else {
		line.name = strings_format(&table->strings, "%s+0x%" PRIx64, site->module,
					   site->address.v);
	}
	return intern(table, &line, BY_LINE, inlined);
}

void place_table_release(struct place_table *table)
{
	hash_release(table->places, free);
	strings_release(&table->strings);
}

bool place_matches(const struct place *place, const char *text)
{
	size_t length = strlen(text);
	return strcasestr(place->name, text) || strncasecmp(place->module, text, length) == 0 ||
	       (place->file && strncasecmp(lbasename(place->file), text, length) == 0);
}

bool place_matches_cached(const struct place *place, const char *text, int8_t **verdicts)
{
	while (arrlenu(*verdicts) <= place->id)
		arrput(*verdicts, 0);
	int8_t *verdict = &(*verdicts)[place->id];
	if (!*verdict)
		*verdict = place_matches(place, text) ? 1 : -1;
	return *verdict > 0;
}
