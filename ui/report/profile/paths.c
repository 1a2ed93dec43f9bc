#include "ui/report/profile/paths.h"

#include "sampler/capture/kernel.h"
#include "ui/report/profile/functions.h"
#include "ui/report/profile/owners.h"
#include "ui/report/text.h"

// One entry of the profile.
struct portion {
	const struct stack *stack;
	const struct path_frame *process; // NULL unless paths start with one.
	struct path_share share;
};

// A stack is spelled out once, however many threads have it.
struct draft {
	struct path path;
	const struct portion *first, *end;
};

struct frame_key {
	const char *name, *module; // Interned. A process has no module.
};

struct known_frame {
	struct frame_key key;
	struct path_frame *frame;
	UT_hash_handle hh;
};

struct collector {
	enum path_style style;
	struct paths paths;
	struct functions functions;
	struct strings strings;
	struct known_frame *known; // A hash map.
	const struct path_frame **by_function; // A vector, by the function's index.
	const struct path_frame **scratch; // A vector.
};

static struct path_frame *intern(struct collector *collector, const char *name, const char *module,
				 const char *file)
{
	struct frame_key key = { strings_add(&collector->strings, name),
				 module ? strings_add(&collector->strings, module) : NULL };
	struct known_frame *known;
	HASH_FIND(hh, collector->known, &key, sizeof(key), known);
	if (known)
		return known->frame;
	known = XNEW(struct known_frame);
	*known = (struct known_frame){ .key = key, .frame = XNEW(struct path_frame) };
	*known->frame = (struct path_frame){ .index = arrlenu(collector->paths.frames),
					     .name = text_escape(name),
					     .module = text_escape(module ? module : ""),
					     .file = text_escape(file ? file : ""),
					     .is_process = !module };
	HASH_ADD(hh, collector->known, key, sizeof(key), known);
	arrput(collector->paths.frames, known->frame);
	return known->frame;
}

static const struct path_frame *frame_of(struct collector *collector,
					 const struct function *function, const struct site *site,
					 size_t level)
{
	while (arrlenu(collector->by_function) <= function->index)
		arrput(collector->by_function, NULL);
	if (collector->by_function[function->index])
		return collector->by_function[function->index];
	const struct naming *naming = site->naming;
	// The namer may have been at the site since its functions were listed.
	bool same = naming && level < naming->count &&
		    strcmp(naming->frames[level].function, function->key.name) == 0;
	const char *module = collector->style == PATHS_IN_FULL ? function->key.module
			     : site->kind == SITE_KERNEL       ? "[kernel]"
							       : "";
	struct path_frame *frame = intern(collector, function->key.name, module,
					  same ? naming->frames[level].file : NULL);
	frame->is_kernel = site->kind == SITE_KERNEL;
	collector->by_function[function->index] = frame;
	return frame;
}

static struct path spell_out(struct collector *collector, const struct portion *portion)
{
	vec_clear(collector->scratch);
	if (portion->process)
		arrput(collector->scratch, portion->process);
	for (uint32_t i = portion->stack->depth; i--;) {
		const struct site *site = portion->stack->sites[i];
		struct function **levels = functions_at(&collector->functions, site);
		for (size_t level = arrlenu(levels); level--;)
			arrput(collector->scratch, frame_of(collector, levels[level], site, level));
	}
	size_t depth = arrlenu(collector->scratch);
	size_t size = depth * sizeof(collector->scratch[0]);
	return (struct path){ .frames = xmemdup(collector->scratch, size, size), .depth = depth };
}

static int compare_portions(const void *left, const void *right)
{
	const struct portion *a = left, *b = right;
	int order = COMPARE((uintptr_t)a->stack, (uintptr_t)b->stack);
	return order ? order : COMPARE((uintptr_t)a->process, (uintptr_t)b->process);
}

static struct portion *list_portions(struct collector *collector, const struct profile *profile,
				     bool cpu_only)
{
	bool by_process = collector->style == PATHS_IN_FULL && owners_span_processes(profile);
	struct portion *portions = NULL;
	hash_each(entry, profile->entries) {
		if (!weight_of(entry->weight, cpu_only))
			continue;
		const struct profile_thread *thread = owner_of(profile, entry);
		const char *name = thread ? thread->status.process_name.text : OTHER_THREADS_NAME;
		struct portion portion = { entry->key.stack,
					   by_process ? intern(collector, name, NULL, NULL) : NULL,
					   { .thread = thread, .weight = entry->weight } };
		arrput(portions, portion);
	}
	vec_sort(portions, compare_portions);
	return portions;
}

size_t path_common_depth(const struct path *a, const struct path *b)
{
	size_t depth = 0;
	while (depth < a->depth && depth < b->depth && a->frames[depth] == b->frames[depth])
		depth++;
	return depth;
}

static int compare_paths(const struct path *a, const struct path *b)
{
	size_t common = path_common_depth(a, b);
	if (common == a->depth || common == b->depth)
		return COMPARE(a->depth, b->depth);
	const struct path_frame *left = a->frames[common], *right = b->frames[common];
	int order = strcmp(left->name, right->name);
	return order ? order : COMPARE(left->index, right->index);
}

static int compare_drafts(const void *left, const void *right)
{
	return compare_paths(&((const struct draft *)left)->path,
			     &((const struct draft *)right)->path);
}

static struct draft *list_drafts(struct collector *collector, const struct portion *portions)
{
	struct draft *drafts = NULL;
	vec_each(portion, portions) {
		if (!drafts || compare_portions(arrlast(drafts).first, portion))
			arrput(drafts, ((struct draft){ .path = spell_out(collector, portion),
							.first = portion }));
		arrlast(drafts).end = portion + 1;
	}
	vec_sort(drafts, compare_drafts);
	return drafts;
}

// Takes the draft's frames.
static void add_draft(struct paths *paths, const struct draft *draft)
{
	if (paths->all && compare_paths(&arrlast(paths->all), &draft->path) == 0)
		free(draft->path.frames);
	else
		arrput(paths->all, draft->path);
	struct path *path = &arrlast(paths->all);
	for (const struct portion *portion = draft->first; portion < draft->end; portion++) {
		path->weight.cpu += portion->share.weight.cpu;
		path->weight.wall += portion->share.weight.wall;
		arrput(paths->shares, portion->share);
		arrlast(paths->shares).path = arrlenu(paths->all) - 1;
	}
}

struct paths paths_collect(const struct profile *profile, bool cpu_only, enum path_style style)
{
	struct collector collector = { .style = style };
	struct portion *portions = list_portions(&collector, profile, cpu_only);
	struct draft *drafts = list_drafts(&collector, portions);
	vec_each(draft, drafts)
		add_draft(&collector.paths, draft);
	arrfree(drafts);
	arrfree(portions);
	arrfree(collector.scratch);
	arrfree(collector.by_function);
	hash_release(collector.known, free);
	strings_release(&collector.strings);
	functions_release(&collector.functions);
	return collector.paths;
}

void paths_release(struct paths *paths)
{
	vec_each(frame, paths->frames) {
		free((*frame)->name);
		free((*frame)->module);
		free((*frame)->file);
		free(*frame);
	}
	vec_each(path, paths->all)
		free(path->frames);
	arrfree(paths->frames);
	arrfree(paths->all);
	arrfree(paths->shares);
}
