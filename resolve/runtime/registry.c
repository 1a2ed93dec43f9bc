#include "resolve/runtime/registry.h"

#include "resolve/base/containers.h"
#include "resolve/runtime/python/python.h"

const struct runtime_type *const runtime_types[] = { &runtime_python, NULL };

const struct runtime_type *runtime_type_by_name(const char *name)
{
	for (size_t i = 0; runtime_types[i]; i++) {
		if (strcmp(runtime_types[i]->name, name) == 0)
			return runtime_types[i];
	}
	return NULL;
}

static void destroy(void *data)
{
	struct runtime *runtime = data;
	memory_release(&runtime->memory);
	free(runtime->note);
	runtime->type->close(runtime);
}

struct runtime *runtime_detect(struct catalog *catalog, struct space *space,
			       const struct trace *trace, size_t max_frames)
{
	struct runtime *runtime = space_runtime(space);
	for (size_t at = 0; !runtime && at < arrlenu(trace->frames); at++) {
		struct module *module = trace->frames[at].module;
		if (!module || !module->image || module->runtime_sought)
			continue;
		module->runtime_sought = true;
		for (size_t i = 0; runtime_types[i] && !runtime; i++)
			runtime = runtime_types[i]->open(
				&(struct runtime){ runtime_types[i],
						   catalog,
						   { space, module->image->arch, .module = module },
						   .max_frames = max_frames });
		if (runtime)
			space_set_runtime(space, module, (struct image_tables){ runtime, destroy });
	}
	return runtime;
}
