#include "sampler/list/hot_functions.h"

#include "resolve/base/containers.h"

static int compare_names(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "");
}

static int compare_functions(const struct hot_function *a, const struct hot_function *b)
{
	return compare_names(a->name, b->name) ?: compare_names(a->module, b->module) ?: compare_names(a->caller, b->caller);
}

static int compare_heat(const void *left, const void *right)
{
	const struct hot_function *a = left;
	const struct hot_function *b = right;
	return COMPARE(b->samples, a->samples) ?: compare_functions(a, b);
}

void hot_functions_find(const struct cpu_sample *samples, struct hot_function ret[HOT_FUNCTIONS])
{
	struct hot_function *all = NULL;
	vec_each(sample, samples) {
		const struct code_place *place = &sample->place;
		struct hot_function function = { code_place_name(place->function),
						 place->function->module,
						 code_place_name(place->caller), 0 };
		size_t index = 0;
		while (index < arrlenu(all) && compare_functions(&all[index], &function))
			index++;
		if (index == arrlenu(all))
			arrput(all, function);
		all[index].samples++;
	}
	vec_sort(all, compare_heat);
	for (size_t i = 0; i < HOT_FUNCTIONS; i++)
		ret[i] = i < arrlenu(all) ? all[i] : (struct hot_function){ 0 };
	arrfree(all);
}
