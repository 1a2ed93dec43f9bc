#include "resolve/unwind/rule_cache.h"

#include "resolve/base/containers.h"
#include "resolve/unwind/go_rules.h"

#define ENTRY_CODE_BYTES 128 // How far a program's entry code reaches, if nothing says.
#define EPILOGUE_BYTES 64

struct rule_cache {
	struct debug_search search;
	void **owned; // A vector.
};

struct fallbacks {
	bool sought[FALLBACK_COUNT], start_sought;
	enum start_sign start;
	const struct rule *rules[FALLBACK_COUNT];
};

struct rule_cache *rule_cache_create(const char **debug_dirs)
{
	struct rule_cache *cache = XCNEW(struct rule_cache);
	cache->search.dirs = debug_dirs;
	return cache;
}

void rule_cache_clear(struct rule_cache *cache)
{
	vec_each(pointer, cache->owned)
		free(*pointer);
	arrfree(cache->owned);
}

void rule_cache_destroy(struct rule_cache *cache)
{
	if (cache)
		rule_cache_clear(cache);
	free(cache);
}

static void *keep(struct rule_cache *cache, void *pointer)
{
	arrput(cache->owned, pointer);
	return pointer;
}

static struct frame_query query_for(struct unwind_tables *tables, const struct site *site,
				    bool after_call)
{
	return (struct frame_query){ .arch = site->image->arch,
				     .code = image_code_around(site->image, site->address),
				     .pc = { site->address.v + after_call },
				     .function = unwind_tables_find_function(tables, site->address),
				     .after_call = after_call };
}

static const struct rule *trampoline_rule(const struct image *image, uint64_t pc)
{
	uint8_t around[TRAMPOLINE_WINDOW] = { 0 };
	uint64_t start = pc - sizeof(around) / 2;
	bool whole = image_read(image, (struct link_addr){ start }, around, sizeof(around));
	for (unsigned i = 0; !whole && i < sizeof(around); i++)
		image_read(image, (struct link_addr){ start + i }, &around[i], 1);
	return arch_match_trampoline(image->arch, around);
}

static bool is_entry_code(const struct image *image, const struct frame_query *query)
{
	if (query->function.end.v)
		return query->function.start.v == image->entry.v;
	return image->entry.v && query->pc.v - image->entry.v < ENTRY_CODE_BYTES;
}

static bool draft_from_code(struct unwind_tables *tables, const struct frame_query *query,
			    enum code_method method, bool from_sp, struct rule_draft *draft)
{
	bool needs_function = method == CODE_FROM_ENTRY || method == CODE_TO_OWN_RETURN;
	bool has_function = query->function.end.v;
	struct frame_layout layout;
	// A function that has called has a frame, which a back chain describes for certain.
	if ((query->after_call && arch_has_back_chain(query->arch)) ||
	    (needs_function && !has_function) || (method == CODE_FROM_PROLOGUE && has_function) ||
	    !unwind_tables_find_layout(tables, query, method, &layout) ||
	    (from_sp && layout.cfa_from_sp.kind == RECIPE_UNKNOWN))
		return false;
	rule_draft_from_layout(draft, &layout, from_sp);
	return true;
}

static bool draft_without_cfi(struct unwind_tables *tables, const struct frame_query *query,
			      struct rule_draft *draft)
{
	if (is_entry_code(tables->image, query)) {
		*draft = (struct rule_draft){ .rule = { .via = VIA_CODE, .outermost = true } };
		return true;
	}
	// Shared epilogues, such as PowerPC's _restgpr0_N, are entered with a stale link register.
	bool return_first = query->arch->lr != REG_NONE && !query->after_call;
	return (return_first && draft_from_code(tables, query, CODE_TO_RETURN, false, draft)) ||
	       draft_from_code(tables, query, CODE_FROM_ENTRY, false, draft) ||
	       (!return_first && draft_from_code(tables, query, CODE_TO_RETURN, false, draft)) ||
	       draft_from_code(tables, query, CODE_FROM_PROLOGUE, false, draft);
}

// Not every trampoline's CFI starts early enough to cover the byte before it.
static bool returns_to_trampoline(struct unwind_tables *tables, const struct site *site,
				  struct rule_draft *draft)
{
	return cfi_find_rule(site->image->arch, tables->eh_frame, site->address.v + 1, draft) &&
	       draft->rule.signal_frame;
}

/*
 * libgcc enters an exception's handler by copying that frame's registers and return address over
 * its own saved ones, which its CFI does not say. The copying is its last call but one. The true
 * return address is also in the context that it set up first. Its very last instructions overwrite
 * the return address of the handler's callee too, so no rule serves there.
 */
static void allow_for_handler(const struct frame_query *query, struct rule *rule)
{
	const struct arch *arch = query->arch;
	if (!flow_is_near_handler_jump(query))
		return;
	*rule = (struct rule){
		.via = VIA_CODE, .role = ROLE_ENTERS_HANDLER, .cfa = rule->cfa, .lost = UINT64_MAX
	};
	int32_t context;
	if (query->after_call &&
	    flow_find_passed_local(query, arch->exceptions.first_argument, &context))
		rule->return_address = (struct recipe)SAVED_AT_CFA(
			0, context + arch->exceptions.context_cfa + arch->word_size);
}

// The last rows of such a function may show these registers restored.
static bool just_saved_exception_regs(struct unwind_tables *tables, const struct site *site)
{
	struct rule_draft earlier;
	return cfi_find_rule(site->image->arch, tables->eh_frame, site->address.v - EPILOGUE_BYTES,
			     &earlier) &&
	       earlier.saves_exception_regs;
}

// Either a rule that is constant, or that of @draft, or NULL.
static const struct rule *draft_native(struct unwind_tables *tables, const struct site *site,
				       bool exact, bool after_call, struct rule_draft *draft)
{
	bool has_cfi = (!exact && !after_call && returns_to_trampoline(tables, site, draft)) ||
		       unwind_tables_find_cfi(tables, site->address, draft);
	// musl generates the CFI of its assembly, which is wrong for the start of a thread.
	const struct rule *trampoline = trampoline_rule(site->image, site->address.v + !exact);
	if (trampoline && (!has_cfi || trampoline->outermost))
		return trampoline;
	if (!has_cfi || draft->saves_exception_regs ||
	    (exact && just_saved_exception_regs(tables, site))) {
		struct frame_query query = query_for(tables, site, !exact && after_call);
		if (has_cfi)
			allow_for_handler(&query, &draft->rule);
		else if (!draft_without_cfi(tables, &query, draft))
			return NULL;
	}
	return &draft->rule;
}

const struct site_rules *rule_cache_compile(struct rule_cache *cache, struct site *site, bool exact)
{
	struct unwind_tables *tables = unwind_tables_of(site->image, &cache->search);
	struct rule_draft draft = { 0 };
	struct site_rules found = { .can_be_returned_to = true };
	struct go_function go;
	if (tables->is_go && gotab_find(&tables->gotab, site->address, &go)) {
		struct frame_query query = query_for(tables, site, !exact);
		const struct rule *trampoline = trampoline_rule(site->image, query.pc.v);
		if (trampoline && trampoline->signal_frame)
			found.rule = trampoline;
		else if (go_find_rule(tables, &go, &query, &draft))
			found.rule = &draft.rule;
	} else {
		bool after_call = image_ends_call(site->image, site->address);
		found.rule = draft_native(tables, site, exact, after_call, &draft);
		bool lacks_code = !after_call && image_lacks_code_at(site->image, site->address);
		if (lacks_code && found.rule && found.rule->via != VIA_CFI)
			found.rule = NULL;
		found.can_be_returned_to =
			after_call || lacks_code || (found.rule && found.rule->signal_frame);
	}
	if (!image_intact(site->image))
		found.rule = NULL;
	// A step reads both, so they share their cache lines.
	struct site_rules *rules = keep(cache, xmalloc(sizeof(*rules) + rule_draft_size(&draft)));
	*rules = found;
	if (found.rule == &draft.rule)
		rules->rule = rule_draft_finish(&draft, rules + 1);
	return site->rules = rules;
}

// A split-off part (.cold) and an interpreter's FDE start in the middle of a frame.
static bool starts_at_entry(struct unwind_tables *tables, const struct frame_query *query)
{
	struct rule_draft first = { 0 };
	const struct recipe *cfa = &first.rule.cfa;
	return !unwind_tables_find_cfi(tables, query->function.start, &first) ||
	       (cfa->kind == RECIPE_REG_PLUS && cfa->source == query->arch->sp &&
		cfa->offset == arch_call_pushes(query->arch));
}

static bool confirms_cfa(const struct rule *rule, const struct rule *other)
{
	return other && rule->cfa.kind == other->cfa.kind &&
	       rule->cfa.source == other->cfa.source && rule->cfa.offset == other->cfa.offset;
}

static const struct rule *compile_fallback(struct rule_cache *cache, struct site *site, bool exact,
					   enum fallback fallback)
{
	const struct rule *failed = site->rules->rule;
	const struct arch *arch = site->image->arch;
	struct unwind_tables *tables = unwind_tables_of(site->image, &cache->search);
	struct frame_query query = query_for(tables, site, !exact);
	bool has_cfi = failed->via == VIA_CFI;
	// CFI names PowerPC's frame pointer only once there is a frame, and so a back chain.
	if (fallback == FALLBACK_FROM_SP && arch_has_back_chain(arch) &&
	    failed->cfa.source == arch->fp) {
		struct rule rule = *failed;
		rule.via = VIA_CODE;
		rule.cfa = arch->chain->cfa;
		return keep(cache, xmemdup(&rule, sizeof(rule), sizeof(rule)));
	}
	enum code_method method = CODE_FROM_ENTRY;
	if (fallback == FALLBACK_TO_RETURN) {
		// If the entry's code agrees with the CFI, it is the stack that is at fault.
		if (has_cfi &&
		    confirms_cfa(failed, site->rules->fallbacks->rules[FALLBACK_FROM_ENTRY]))
			return NULL;
		method = has_cfi ? CODE_TO_OWN_RETURN : CODE_TO_RETURN;
	} else if (!query.function.end.v && fallback != FALLBACK_FROM_ENTRY && !has_cfi) {
		method = CODE_FROM_PROLOGUE;
	} else if (fallback == FALLBACK_FROM_PROLOGUE || !starts_at_entry(tables, &query)) {
		return NULL;
	}
	struct rule_draft draft = { 0 };
	return draft_from_code(tables, &query, method, fallback == FALLBACK_FROM_SP, &draft)
		       ? rule_draft_finish(&draft, keep(cache, xmalloc(rule_draft_size(&draft))))
		       : NULL;
}

static struct fallbacks *fallbacks_of(struct rule_cache *cache, struct site *site, bool exact)
{
	struct site_rules *rules = (struct site_rules *)rule_cache_find(cache, site, exact);
	if (!rules->fallbacks)
		rules->fallbacks = keep(cache, XCNEW(struct fallbacks));
	return rules->fallbacks;
}

const struct rule *rule_cache_find_fallback(struct rule_cache *cache, struct site *site, bool exact,
					    enum fallback fallback)
{
	struct fallbacks *fallbacks = fallbacks_of(cache, site, exact);
	if (!fallbacks->sought[fallback] && site->rules->rule && image_intact(site->image))
		fallbacks->rules[fallback] = compile_fallback(cache, site, exact, fallback);
	fallbacks->sought[fallback] = true;
	return fallbacks->rules[fallback];
}

static enum start_sign seek_start_sign(struct unwind_tables *tables, const struct site *site)
{
	struct frame_query query = query_for(tables, site, true);
	const struct site_rules *rules = site->rules;
	if (rules->can_be_returned_to)
		return !(rules->rule && rules->rule->via == VIA_CFI) && flow_is_dead_end(&query)
			       ? START_AFTER_CALL
			       : START_NONE;
	if (unwind_tables_find_function(tables, query.pc).start.v == query.pc.v)
		return START_FUNCTION;
	return flow_follows_jump(&query) && flow_is_dead_end(&query) ? START_LABEL : START_NONE;
}

enum start_sign rule_cache_find_start_sign(struct rule_cache *cache, struct site *site)
{
	struct fallbacks *fallbacks = fallbacks_of(cache, site, false);
	if (!fallbacks->start_sought)
		fallbacks->start =
			seek_start_sign(unwind_tables_of(site->image, &cache->search), site);
	fallbacks->start_sought = true;
	return fallbacks->start;
}
