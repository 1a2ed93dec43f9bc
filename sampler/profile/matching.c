#include "sampler/profile/matching.h"

struct matched_module {
	const char *key;
	const struct image *image; // The first that was seen.
	bool has_several_builds;
	UT_hash_handle hh;
};

const char *matching_program(const struct tally *tally)
{
	const struct recording_stats *stats = &tally->snapshot->stats;
	return stats->processes == 1 && !stats_are_of_scope(stats) && stats->name.text[0]
		       ? stats->name.text
		       : NULL;
}

// The kernel cuts a process's name short.
static bool is_program(const char *module, const char *program)
{
	return program &&
	       (strlen(program) == TASK_NAME_SIZE - 1 ? string_starts_with(module, program)
						      : strcmp(module, program) == 0);
}

// Without the version in a name such as libz.so.1.2.13.
static const char *module_key(struct matching *matching, const char *module, const char *program)
{
	if (is_program(module, program))
		return strings_add(&matching->strings, "/program");
	const char *version = strstr(module, ".so.");
	return strings_add_bytes(&matching->strings, module,
				 version ? (size_t)(version - module) + strlen(".so")
					 : strlen(module));
}

static bool is_same_build(const struct image *a, const struct image *b)
{
	return build_id_equal(&a->build_id, &b->build_id) &&
	       (a->build_id.size || a->modified_at == b->modified_at);
}

void matching_note(struct matching *matching, const struct tally *tally, const char *program)
{
	vec_each(row, tally->rows) {
		const struct image *image = row->place->site->image;
		if (!image)
			continue;
		const char *key = module_key(matching, row->place->module, program);
		struct matched_module *module;
		HASH_FIND_PTR(matching->modules, &key, module);
		if (!module) {
			module = XNEW(struct matched_module);
			*module = (struct matched_module){ .key = key, .image = image };
			HASH_ADD_PTR(matching->modules, key, module);
		}
		module->has_several_builds |= !is_same_build(module->image, image);
	}
}

struct function_key matching_key(struct matching *matching, const struct place *function,
				 const char *program)
{
	const char *key = module_key(matching, function->module, program);
	const struct matched_module *module;
	HASH_FIND_PTR(matching->modules, &key, module);
	const char *name = function->name;
	if (function->unnamed && module && module->has_several_builds)
		name = UNNAMED_CODE;
	else if (function->unnamed && string_starts_with(name, function->module))
		name += strlen(function->module);
	return (struct function_key){ strings_add(&matching->strings, name), key };
}

void matching_release(struct matching *matching)
{
	hash_release(matching->modules, free);
	strings_release(&matching->strings);
}
