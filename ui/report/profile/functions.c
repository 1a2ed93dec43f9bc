#include "ui/report/profile/functions.h"

#include "resolve/base/scoped.h"
#include "ui/report/profile/stand_in.h"

static struct function *intern(struct functions *functions, const char *name, const char *module)
{
	struct function_key key = { strings_add(&functions->strings, name),
				    strings_add(&functions->strings, module) };
	struct function *function;
	HASH_FIND(hh, functions->table, &key, sizeof(key), function);
	if (!function) {
		function = XCNEW(struct function);
		function->key = key;
		function->index = HASH_COUNT(functions->table);
		HASH_ADD(hh, functions->table, key, sizeof(key), function);
	}
	return function;
}

static struct function **read_names(struct functions *functions, const struct site *site)
{
	const struct naming *naming = site->naming;
	struct function **levels = NULL;
	for (size_t i = 0; naming && i < naming->count; i++)
		arrput(levels, intern(functions, naming->frames[i].function, site->module));
	if (!naming) {
		SCOPED(free_pointer) char *stand_in = stand_in_name(site);
		arrput(levels, intern(functions, stand_in, site->module));
	}
	return levels;
}

struct function **functions_at(struct functions *functions, const struct site *site)
{
	while (arrlenu(functions->by_site) <= site->id)
		arrput(functions->by_site, NULL);
	if (!functions->by_site[site->id])
		functions->by_site[site->id] = read_names(functions, site);
	return functions->by_site[site->id];
}

static void count_in(struct function *function, const struct profile_entry *entry, int64_t weight,
		     bool own)
{
	if (own)
		function->self += weight;
	if (function->counted_in == entry)
		return;
	function->counted_in = entry;
	function->total += weight;
	if (own > function->hottest_is_own ||
	    (own == function->hottest_is_own && weight > function->hottest_weight)) {
		function->hottest = entry->key.stack;
		function->hottest_weight = weight;
		function->hottest_is_own = own;
	}
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left;
	const struct function *b = *(struct function *const *)right;
	int order = COMPARE(b->self, a->self);
	order = order ? order : COMPARE(b->total, a->total);
	return order ? order : COMPARE(a->index, b->index);
}

void functions_tally(struct functions *functions, const struct profile *profile, bool cpu_only)
{
	hash_each(entry, profile->entries) {
		const struct stack *stack = entry->key.stack;
		int64_t weight = weight_of(entry->weight, cpu_only);
		for (uint32_t i = 0; i < stack->depth; i++) {
			struct function **levels = functions_at(functions, stack->sites[i]);
			for (size_t level = 0; weight && level < arrlenu(levels); level++)
				count_in(levels[level], entry, weight, !i && !level);
		}
	}
	functions->total = weight_of(profile->total, cpu_only);
	hash_each(function, functions->table) {
		if (function->total)
			arrput(functions->ranked, function);
	}
	vec_sort(functions->ranked, compare_functions);
}

double functions_percent(const struct functions *functions, int64_t time)
{
	return functions->total ? 100 * (double)time / (double)functions->total : 0;
}

void functions_release(struct functions *functions)
{
	vec_each(levels, functions->by_site)
		arrfree(*levels);
	arrfree(functions->by_site);
	arrfree(functions->ranked);
	hash_release(functions->table, free);
	strings_release(&functions->strings);
}
