#include "ui/live/glossary.h"

#include <fnmatch.h>

#include "resolve/base/scoped.h"
#include "ui/report/profile/stand_in.h"

struct term_key {
	const char *name, *module, *file;
	unsigned line;
	enum grouping kind;
};

struct term_entry {
	struct term_key key;
	struct term term;
	UT_hash_handle hh;
};

enum layer {
	LAYER_PROGRAM,
	LAYER_LIBC,
	LAYER_KERNEL
};

struct site_terms {
	const struct naming *naming; // What @lines was made from.
	const struct term **lines; // A vector, innermost first.
	enum layer layer;
};

#define FITS_ANY(text, ...) fits_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static bool fits_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0) != 0)
		patterns++;
	return *patterns;
}

static enum layer layer_of(const char *module)
{
	if (FITS_ANY(module, "\\[kernel*", "\\[vdso]"))
		return LAYER_KERNEL;
	bool libc = FITS_ANY(module, "libc.so*", "libc-2.*.so", "libpthread[.-]*", "ld-musl-*");
	return libc ? LAYER_LIBC : LAYER_PROGRAM;
}

// An inlined function may lack its namespace, so its file tells.
static bool is_standard(const struct term *line, bool inlined)
{
	return FITS_ANY(line->module, "libstdc++.so*", "libc++.so*", "libstd-*.so") ||
	       FITS_ANY(line->name, "std::*", "__gnu_cxx::*") ||
	       (line->file &&
		FITS_ANY(line->file, "/rustc/*/library/*", "/usr/src/rustc-*/library/*")) ||
	       (line->file && inlined && FITS_ANY(line->file, "*/include/*c++/*"));
}

// The @kind of term that @model is, or is a part of.
static const struct term *intern(struct glossary *glossary, const struct term *model,
				 enum grouping kind)
{
	struct strings *pool = &glossary->strings;
	// A label such as [lost records] is a module of its own.
	const char *name = kind == BY_MODULE && model->module[0] ? model->module : model->name;
	bool has_line = kind == BY_LINE && model->file && model->line;
	struct term_key key = { strings_add(pool, name), strings_add(pool, model->module),
				has_line ? strings_add(pool, model->file) : NULL,
				has_line ? model->line : 0, kind };
	struct term_entry *entry;
	HASH_FIND(hh, glossary->terms, &key, sizeof(key), entry);
	if (entry)
		return &entry->term;
	entry = XCNEW(struct term_entry);
	entry->key = key;
	entry->term = (struct term){ .name = key.name,
				     .module = key.module,
				     .file = key.file,
				     .line = key.line,
				     .kind = kind,
				     .id = HASH_COUNT(glossary->terms),
				     .image = model->image,
				     .unnamed = model->unnamed,
				     .standard = model->standard };
	HASH_ADD(hh, glossary->terms, key, sizeof(key), entry);
	entry->term.as[kind] = &entry->term;
	if (kind == BY_LINE)
		entry->term.as[BY_FUNCTION] = intern(glossary, model, BY_FUNCTION);
	if (kind != BY_MODULE)
		entry->term.as[BY_MODULE] = intern(glossary, model, BY_MODULE);
	return &entry->term;
}

const struct term *glossary_adopt(struct glossary *glossary, const struct term *term)
{
	return intern(glossary, term, term->kind);
}

static void read_site(struct glossary *glossary, const struct site *site, struct site_terms *entry)
{
	const struct naming *naming = entry->naming = site->naming;
	struct term model = { .module = site->module, .image = site->image };
	entry->layer = layer_of(site->module);
	vec_clear(entry->lines);
	for (size_t i = 0; naming && i < naming->count; i++) {
		model.name = naming->frames[i].function;
		model.file = naming->frames[i].file;
		model.line = naming->frames[i].line;
		model.unnamed = !naming->symbol && i + 1 == naming->count;
		model.standard = is_standard(&model, i + 1 < naming->count);
		arrput(entry->lines, intern(glossary, &model, BY_LINE));
	}
	if (naming)
		return;
	SCOPED(free_pointer) char *stand_in = stand_in_name(site);
	model.name = stand_in;
	model.unnamed = true;
	arrput(entry->lines, intern(glossary, &model, BY_LINE));
}

static const struct site_terms *terms_at(struct glossary *glossary, const struct site *site)
{
	while (arrlenu(glossary->sites) <= site->id)
		arrput(glossary->sites, (struct site_terms){ 0 });
	struct site_terms *entry = &glossary->sites[site->id];
	if (!entry->lines || entry->naming != site->naming)
		read_site(glossary, site, entry);
	return entry;
}

// The first site from @from on that is not in @layer.
static uint32_t skip_layer(struct glossary *glossary, const struct stack *stack, uint32_t from,
			   enum layer layer)
{
	while (from < stack->depth && terms_at(glossary, stack->sites[from])->layer == layer)
		from++;
	return from;
}

static void add_caller(const struct term ***lines, const struct term *line, bool internals)
{
	if (line->standard && !internals && arrlen(*lines) && arrlast(*lines)->standard)
		arrlast(*lines) = line;
	else
		arrput(*lines, line);
}

void glossary_trace(struct glossary *glossary, const struct stack *stack, bool internals,
		    const struct term ***lines)
{
	vec_clear(*lines);
	uint32_t inmost = skip_layer(glossary, stack, 0, LAYER_KERNEL);
	uint32_t caller = skip_layer(glossary, stack, inmost, LAYER_LIBC);
	// Where the program made no call, there is no entry to stand for the rest.
	bool entered = !internals && caller < stack->depth;
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (entered && i >= inmost && i + 1 < caller)
			continue;
		const struct site_terms *entry = terms_at(glossary, stack->sites[i]);
		size_t count = arrlenu(entry->lines);
		size_t first = entry->layer == LAYER_LIBC && !internals ? count - 1 : 0;
		for (size_t level = first; level < count; level++)
			add_caller(lines, entry->lines[level], internals);
	}
	static const struct term incomplete = { .name = "[incomplete]", .module = "" };
	if (stack->kind == STACK_SHORT)
		arrput(*lines, intern(glossary, &incomplete, BY_LINE));
}

void glossary_release(struct glossary *glossary)
{
	vec_each(entry, glossary->sites)
		arrfree(entry->lines);
	arrfree(glossary->sites);
	hash_release(glossary->terms, free);
	strings_release(&glossary->strings);
}

bool term_matches(const struct term *term, const char *text)
{
	size_t length = strlen(text);
	return strcasestr(term->name, text) || strncasecmp(term->module, text, length) == 0 ||
	       (term->file && strncasecmp(lbasename(term->file), text, length) == 0);
}

bool term_matches_cached(const struct term *term, const char *text, int8_t **verdicts)
{
	while (arrlenu(*verdicts) <= term->id)
		arrput(*verdicts, 0);
	int8_t *verdict = &(*verdicts)[term->id];
	if (!*verdict)
		*verdict = term_matches(term, text) ? 1 : -1;
	return *verdict > 0;
}

bool term_is_system(const struct term *term)
{
	return layer_of(term->module) != LAYER_PROGRAM;
}
