#include "sampler/profile/places.h"

#include <fnmatch.h>

struct place_key {
	const char *name, *module, *file;
	unsigned line;
	enum grouping kind;
};

struct stored_place {
	struct place_key key;
	struct place place;
	UT_hash_handle hh;
};

#define FITS_ANY(text, ...) fits_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static bool fits_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0) != 0)
		patterns++;
	return *patterns;
}

static enum layer layer_of(const struct site *site)
{
	if (site->kind == SITE_LABEL)
		return LAYER_LABEL;
	if (site->kind == SITE_KERNEL || strcmp(site->module, "[vdso]") == 0)
		return LAYER_KERNEL;
	return FITS_ANY(site->module, "libc.so*", "libc-2.*.so", "libpthread[.-]*", "ld-musl-*")
		       ? LAYER_LIBC
		       : LAYER_PROGRAM;
}

// An inlined function may lack its namespace, so its file tells.
static bool is_standard(const struct place *line, bool inlined)
{
	return FITS_ANY(line->module, "libstdc++.so*", "libc++.so*", "libstd-*.so") ||
	       FITS_ANY(line->name, "std::*", "__gnu_cxx::*") ||
	       (line->file &&
		FITS_ANY(line->file, "/rustc/*/library/*", "/usr/src/rustc-*/library/*")) ||
	       (line->file && inlined && FITS_ANY(line->file, "*/include/*c++/*"));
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
				 has_line ? line->line : 0, kind };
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
				 .layer = layer_of(line->site),
				 .unnamed = line->unnamed,
				 .standard = is_standard(line, inlined) };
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
	const struct source_frame *source = &naming->frames[level];
	bool inlined = level + 1 < naming->count;
	struct place line = { .name = source->function,
			      .module = site->module,
			      .file = source->file,
			      .line = source->line,
			      .site = site,
			      .unnamed = !naming->symbol && !inlined };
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
