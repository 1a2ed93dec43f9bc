#include "ui/report/profile/paths.h"

#include "ui/report/profile/owners.h"
#include "ui/report/text.h"

// One charge, on its way to a path.
struct draft {
	const struct stack *stack;
	const struct path_frame *process; // NULL unless paths start with one.
	struct path path;
	bool owns_path; // A stack is spelled out once, however many threads have it.
	struct path_share share;
};

struct known_frame {
	struct path_frame frame;
	const char
		*key[3]; // Its name, its module and its script, interned. A process has no module.
	UT_hash_handle hh;
};

struct collector {
	enum path_style style;
	struct paths paths;
	struct strings process_names;
	struct known_frame *known; // A hash map.
	const struct path_frame **by_function; // A vector, by place ID.
	struct stack_frame *frames; // A vector, for scratch.
};

static struct path_frame *intern(struct collector *collector, const char *name, const char *module,
				 const char *file, const char *script)
{
	const char *key[] = { name, module, script };
	struct known_frame *known;
	HASH_FIND(hh, collector->known, key, sizeof(key), known);
	if (known)
		return &known->frame;
	known = XNEW(struct known_frame);
	*known = (struct known_frame){ .key = { name, module, script },
				       .frame = { .index = arrlenu(collector->paths.frames),
						  .name = text_escape(name),
						  .module = text_escape(module ? module : ""),
						  .file = text_escape(file ? file : ""),
						  .is_process = !module } };
	HASH_ADD(hh, collector->known, key, sizeof(key), known);
	arrput(collector->paths.frames, &known->frame);
	return &known->frame;
}

static const struct path_frame *frame_of(struct collector *collector, const struct place *line)
{
	static const char kernel[] = "[kernel]", user[] = "";
	uint32_t id = line->as[BY_FUNCTION]->id;
	while (arrlenu(collector->by_function) <= id)
		arrput(collector->by_function, NULL);
	if (!collector->by_function[id]) {
		bool in_full = collector->style == PATHS_IN_FULL;
		bool is_kernel = line->site->kind == SITE_KERNEL;
		const char *module = is_kernel ? kernel : user;
		struct path_frame *frame =
			intern(collector, line->name, in_full ? line->module : module, line->file,
			       in_full && line->site->kind == SITE_RUNTIME ? line->file : NULL);
		frame->is_kernel = is_kernel;
		collector->by_function[id] = frame;
	}
	return collector->by_function[id];
}

static struct path spell_out(struct collector *collector, const struct draft *draft)
{
	stack_list_frames(draft->stack, true, &collector->frames);
	struct path path = { .frames = XNEWVEC(const struct path_frame *,
					       arrlenu(collector->frames) + 1) };
	if (draft->process)
		path.frames[path.depth++] = draft->process;
	for (size_t i = arrlenu(collector->frames); i--;)
		path.frames[path.depth++] = frame_of(collector, collector->frames[i].line);
	return path;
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
	size_t common = a->frames == b->frames ? a->depth : path_common_depth(a, b);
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

static int compare_origins(const void *left, const void *right)
{
	const struct draft *a = left, *b = right;
	int order = COMPARE((uintptr_t)a->stack, (uintptr_t)b->stack);
	return order ? order : COMPARE((uintptr_t)a->process, (uintptr_t)b->process);
}

// What the paths of @thread start with. It is NULL for time that is no longer kept by thread.
static const char *name_root(struct collector *collector, const struct tally *tally,
			     const struct thread_time *thread)
{
	struct strings *pool = &collector->process_names;
	enum process_grouping grouping = tally->query.processes;
	if (!thread)
		return strings_add(pool, OTHER_THREADS_NAME);
	const char *name = owners_name_process(tally, thread->status);
	if (grouping == PER_PROCESS && thread->status->pid)
		return strings_format(pool, "%s (%d)", name, thread->status->pid);
	return strings_add(pool,
			   grouping >= PER_PROGRAM ? group_name(thread->status, grouping) : name);
}

static struct draft *list_drafts(struct collector *collector, const struct tally *tally)
{
	bool by_process = tally->query.processes || stats_are_of_scope(&tally->snapshot->stats) ||
			  (collector->style == PATHS_IN_FULL && owners_span_processes(tally));
	struct draft *drafts = NULL;
	vec_each(charge, tally->charges) {
		const struct thread_time *thread = tally_thread(tally, charge->thread);
		struct draft draft = { .stack = charge->stack,
				       .share = { .thread = thread,
						  .weight = charge->weight,
						  .stack = charge->stack } };
		if (by_process)
			draft.process = intern(collector, name_root(collector, tally, thread), NULL,
					       NULL, NULL);
		arrput(drafts, draft);
	}
	vec_sort(drafts, compare_origins);
	vec_each(draft, drafts) {
		draft->owns_path = draft == drafts || compare_origins(draft - 1, draft);
		draft->path = draft->owns_path ? spell_out(collector, draft) : draft[-1].path;
	}
	vec_sort(drafts, compare_drafts);
	return drafts;
}

struct paths paths_collect(const struct tally *tally, enum path_style style)
{
	struct collector collector = { .style = style };
	struct paths *paths = &collector.paths;
	struct draft *drafts = list_drafts(&collector, tally);
	vec_each(draft, drafts) {
		if (draft == drafts || compare_drafts(draft - 1, draft))
			arrput(paths->all, draft->path);
		if (draft->owns_path)
			arrput(paths->spellings, draft->path.frames);
		weight_add(&arrlast(paths->all).weight, draft->share.weight);
		draft->share.path = arrlenu(paths->all) - 1;
		arrput(paths->shares, draft->share);
	}
	arrfree(drafts);
	arrfree(collector.frames);
	arrfree(collector.by_function);
	HASH_CLEAR(hh, collector.known);
	strings_release(&collector.process_names);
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
	vec_each(spelling, paths->spellings)
		free(*spelling);
	arrfree(paths->spellings);
	arrfree(paths->frames);
	arrfree(paths->all);
	arrfree(paths->shares);
}
