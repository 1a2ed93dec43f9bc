#include "resolve/runtime/runtime.h"

#include "resolve/base/containers.h"

// Whether @runtime can be read and has @function. If so, a reading begins.
#define BEGIN(runtime, function)                                                                   \
	((runtime) && !(runtime)->note && (runtime)->type->function &&                             \
	 (memory_begin(&(runtime)->memory), true))

bool runtime_has_heap_frames(const struct runtime *runtime)
{
	return runtime && !runtime->note && runtime->type->read_stack;
}

bool runtime_has_gil(const struct runtime *runtime)
{
	return runtime && !runtime->note && runtime->type->has_gil;
}

bool runtime_interprets(struct runtime *runtime, const struct trace *trace)
{
	return runtime_has_heap_frames(runtime) && runtime->type->interprets(runtime, trace);
}

void runtime_read_stack(struct runtime *runtime, pid_t tid, int64_t held_since,
			struct runtime_stack *ret)
{
	vec_clear(ret->frames);
	variable_store_release(&ret->store);
	ret->problem = NULL;
	ret->holds_gil = false;
	ret->is_read = BEGIN(runtime, read_stack);
	if (!ret->is_read)
		return;
	memory_share_since(&runtime->memory, held_since);
	runtime->type->read_stack(runtime, space_inner_tid(runtime->memory.space, tid), ret);
}

bool runtime_begin_steps(struct runtime *runtime)
{
	return BEGIN(runtime, step);
}

void runtime_stack_release(struct runtime_stack *stack)
{
	arrfree(stack->frames);
	variable_store_release(&stack->store);
}

struct runtime_thread *runtime_list_threads(struct runtime *runtime)
{
	struct runtime_thread *threads = NULL;
	if (BEGIN(runtime, list_threads))
		runtime->type->list_threads(runtime, &threads);
	vec_sort(threads, compare_leading_key);
	return threads;
}

struct task_list runtime_list_tasks(struct runtime *runtime, const struct task_request *request)
{
	struct task_list list = { 0 };
	if (BEGIN(runtime, list_tasks))
		runtime->type->list_tasks(runtime, request, &list);
	return list;
}

bool runtime_can_settle_tasks(const struct runtime *runtime)
{
	return runtime && runtime->type->settle_tasks;
}

void runtime_settle_tasks(struct runtime *runtime, const struct task_request *request,
			  const struct thread_trace *threads, struct task_list *list)
{
	if (BEGIN(runtime, settle_tasks))
		runtime->type->settle_tasks(runtime, request, threads, list);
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

struct site *runtime_code_site(struct runtime *runtime, const char *name, uint64_t start,
			       uint64_t end)
{
	return catalog_loose_site(runtime->catalog, SITE_GENERATED, "[jit]", name,
				  (struct link_range){ { start }, { end } });
}
