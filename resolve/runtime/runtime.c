#include "resolve/runtime/runtime.h"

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

// Whether @runtime can be read and has @function. If so, a reading begins.
#define BEGIN(runtime, function)                                                                   \
	((runtime) && !(runtime)->note && (runtime)->type->function &&                             \
	 (memory_begin(&(runtime)->memory), true))

bool runtime_has_heap_frames(const struct runtime *runtime)
{
	return runtime && !runtime->note && runtime->type->read_stack;
}

bool runtime_interprets(struct runtime *runtime, const struct trace *trace)
{
	return runtime_has_heap_frames(runtime) && runtime->type->interprets(runtime, trace);
}

void runtime_read_stack(struct runtime *runtime, pid_t tid, struct runtime_stack *ret)
{
	vec_clear(ret->frames);
	ret->problem = NULL;
	ret->holds_gil = false;
	ret->is_read = BEGIN(runtime, read_stack);
	if (ret->is_read)
		runtime->type->read_stack(runtime, space_inner_tid(runtime->memory.space, tid),
					  ret);
}

struct runtime_thread *runtime_list_threads(struct runtime *runtime)
{
	struct runtime_thread *threads = NULL;
	if (BEGIN(runtime, list_threads))
		runtime->type->list_threads(runtime, &threads);
	vec_sort(threads, compare_leading_key);
	return threads;
}

struct runtime_task *runtime_list_tasks(struct runtime *runtime, int64_t deadline)
{
	struct runtime_task *tasks = NULL;
	if (BEGIN(runtime, list_tasks))
		runtime->type->list_tasks(runtime, deadline, &tasks);
	return tasks;
}

struct runtime_wait runtime_describe_wait(struct runtime *runtime, pid_t tid, uint64_t address,
					  const struct trace *trace)
{
	return BEGIN(runtime, describe_wait)
		       ? runtime->type->describe_wait(runtime,
						      space_inner_tid(runtime->memory.space, tid),
						      address, trace)
		       : (struct runtime_wait){ 0 };
}

struct site *runtime_site(struct runtime *runtime, const char *function, const char *file,
			  unsigned line)
{
	return catalog_runtime_site(runtime->catalog, runtime->type->language,
				    (struct source_frame){ function, file, line });
}
