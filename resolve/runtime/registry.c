#include "resolve/runtime/registry.h"

#include <fnmatch.h>

#include "resolve/base/containers.h"
#include "resolve/runtime/go/go.h"
#include "resolve/runtime/hotspot/hotspot.h"
#include "resolve/runtime/python/python.h"
#include "resolve/runtime/v8/v8.h"

const struct runtime_type *const runtime_types[] = { &runtime_python, &runtime_go, &runtime_hotspot,
						     &runtime_v8, NULL };

const struct runtime_type *runtime_type_by_name(const char *name)
{
	for (size_t i = 0; runtime_types[i]; i++) {
		if (strcmp(runtime_types[i]->name, name) == 0)
			return runtime_types[i];
	}
	return NULL;
}

bool runtime_is_library_function(const char *function, const char *file)
{
	for (size_t i = 0; runtime_types[i]; i++) {
		const struct runtime_type *type = runtime_types[i];
		if (type->is_library_function && type->is_library_function(function, file))
			return true;
	}
	return false;
}

bool runtime_is_library_file(const char *language, const char *file)
{
	for (size_t i = 0; runtime_types[i]; i++) {
		const struct runtime_type *type = runtime_types[i];
		if (type->library_files && strcmp(type->language, language) == 0)
			return fnmatch(type->library_files, file ?: "", FNM_EXTMATCH) == 0;
	}
	return false;
}

static void destroy(void *data)
{
	struct runtime *runtime = data;
	memory_release(&runtime->memory);
	free(runtime->note);
	runtime->type->close(runtime);
}

// @base lacks its type and its module. NULL also for a runtime that gives way: the search goes on.
static struct runtime *seek_in(struct runtime base, struct module *module)
{
	if (!module || !module->image || module->runtime_sought)
		return NULL;
	module->runtime_sought = true;
	base.memory.arch = module->image->arch;
	base.memory.module = module;
	for (size_t i = 0; runtime_types[i]; i++) {
		base.type = runtime_types[i];
		if (base.type->gives_way && space_runtime(base.memory.space))
			continue;
		struct runtime *runtime = base.type->open(&base);
		if (runtime) {
			space_set_runtime(base.memory.space, module,
					  (struct image_tables){ runtime, destroy });
			return base.type->gives_way ? NULL : runtime;
		}
	}
	return NULL;
}

static struct runtime *seek_in_maps(const struct runtime *base)
{
	struct space *space = base->memory.space;
	const struct maptree *maps = space_maps(space);
	struct runtime *runtime = NULL;
	for (const struct mapping *at = maptree_first_from(maps, (struct live_addr){ 0 });
	     at && !runtime; at = maptree_first_from(maps, at->end)) {
		if (at->executable && at->path[0] == '/' && !maps_is_shared_memory(at->path))
			runtime = seek_in(*base, space_locate(space, at->start)->module);
	}
	return runtime;
}

struct runtime *runtime_detect(struct catalog *catalog, struct space *space,
			       const struct trace *trace, size_t max_frames)
{
	struct runtime *runtime = NULL;
	bool meets_generated = false;
	const struct runtime base = { .catalog = catalog,
				      .memory.space = space,
				      .max_frames = max_frames };
	for (size_t at = 0; !runtime && at < arrlenu(trace->frames); at++) {
		struct module *module = trace->frames[at].module;
		if (!module)
			meets_generated |= trace->frames[at].site->kind == SITE_GENERATED;
		else if (!module->runtime_sought)
			runtime = seek_in(base, module);
	}
	// Such a stack may end before it reaches the runtime's own module.
	if (!runtime && meets_generated && space_take_new_files(space))
		seek_in_maps(&base);
	return space_runtime(space);
}

// The first code of a file called @name that lies above the mapping @after, which may be NULL.
static const struct mapping *find_file(const struct space *space, const char *name,
				       const struct mapping *after)
{
	const struct maptree *maps = space_maps(space);
	const struct mapping *at =
		maptree_first_from(maps, after ? after->end : (struct live_addr){ 0 });
	while (at && !(at->executable && string_starts_with(lbasename(at->path), name)))
		at = maptree_first_from(maps, at->end);
	return at;
}

static struct runtime *seek_in_file(const struct runtime *base, const char *name)
{
	struct space *space = base->memory.space;
	struct runtime *runtime = NULL;
	for (const struct mapping *at = NULL; !runtime && (at = find_file(space, name, at));)
		runtime = seek_in(*base, space_locate(space, at->start)->module);
	return runtime;
}

void runtime_attach(struct catalog *catalog, struct space *space, size_t max_frames)
{
	const struct runtime base = { .catalog = catalog,
				      .memory.space = space,
				      .max_frames = max_frames };
	for (size_t i = 0; runtime_types[i]; i++) {
		const struct runtime_type *type = runtime_types[i];
		if (!type->launcher || !find_file(space, type->launcher, NULL))
			continue;
		struct runtime *runtime =
			seek_in_file(&base, type->library) ?: seek_in_file(&base, type->launcher);
		if (runtime && runtime->type == type && type->attach) {
			memory_begin(&runtime->memory);
			type->attach(runtime);
		}
	}
}
