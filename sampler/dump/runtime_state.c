#include "sampler/dump/runtime_state.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/runtime/runtime.h"

struct thread_id {
	uint64_t inner;
	struct thread_snapshot *thread;
};

static struct thread_snapshot *find(const struct thread_id *ids, uint64_t inner)
{
	const struct thread_id *id = vec_floor(ids, inner);
	return id && id->inner == inner ? id->thread : NULL;
}

void snapshot_read_runtime(struct snapshot *snapshot, struct space *space, int64_t deadline,
			   pthread_mutex_t *lock)
{
	struct runtime *runtime = space_runtime(space);
	if (!runtime)
		return;
	struct runtime_thread *names = runtime_list_threads(runtime);
	struct runtime_task *tasks = runtime_list_tasks(runtime, deadline);
	bool cut_short = tasks && clock_now() >= deadline;
	struct thread_id *ids = NULL;
	vec_each(thread, snapshot->threads)
		arrput(ids, ((struct thread_id){ (uint64_t)space_inner_tid(space, thread->tid),
						 thread }));
	vec_sort(ids, compare_leading_key);
	vec_each(task, tasks) {
		const struct thread_snapshot *thread = find(ids, (uint64_t)task->tid);
		task->tid = thread ? thread->tid : 0;
	}

	if (lock)
		pthread_mutex_lock(lock);
	vec_each(name, names) {
		struct thread_snapshot *thread = find(ids, name->tid);
		if (thread)
			thread->runtime_name = name->name;
	}
	struct strings *pool = catalog_epoch_strings(runtime->catalog);
	snapshot->runtime.name = runtime->type->name;
	snapshot->runtime.version =
		runtime->version[0] ? strings_add(pool, runtime->version) : NULL;
	snapshot->runtime.note = cut_short ? "not all tasks were read in time; raise --timeout"
					   : strings_add(pool, runtime->note);
	snapshot->runtime.tasks = tasks;
	if (lock)
		pthread_mutex_unlock(lock);
	arrfree(ids);
	arrfree(names);
}
