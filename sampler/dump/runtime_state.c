#include "sampler/dump/runtime_state.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/runtime/runtime.h"

#define MAX_RECAPTURES 4

struct thread_id {
	uint64_t inner;
	struct thread_snapshot *thread;
};

static struct thread_snapshot *find(const struct thread_id *ids, uint64_t inner)
{
	const struct thread_id *id = vec_floor(ids, inner);
	return id && id->inner == inner ? id->thread : NULL;
}

// A vector of the threads whose stacks will hold for the tasks that are running.
static struct thread_trace *capture_runners(const struct thread_id *ids,
					    const struct task_list *list,
					    const struct live_threads *live)
{
	pid_t *tids = NULL;
	vec_each(task, list->tasks) {
		const struct thread_snapshot *thread = find(ids, (uint64_t)task->tid);
		if (thread && task->trace->end == END_RUNNING)
			arrput(tids, thread->tid);
	}
	// The stack that a thread had before the tasks were read may be of one that has since
	// ended.
	if (live && tids)
		live->recapture(live->context, &tids);
	struct thread_trace *threads = NULL;
	vec_each(tid, tids) {
		vec_each(id, ids) {
			if (id->thread->tid == *tid)
				arrput(threads, ((struct thread_trace){ (pid_t)id->inner,
									&id->thread->trace }));
		}
	}
	arrfree(tids);
	return threads;
}

static struct task_list read_tasks(struct space *space, const struct thread_id *ids,
				   const struct task_request *request,
				   const struct live_threads *live)
{
	struct task_list list = runtime_list_tasks(space_runtime(space), request);
	// A capture may find that the runtime has gone, so it is looked up each time.
	for (int round = 0;
	     round < (live ? MAX_RECAPTURES : 1) && clock_now() < request->deadline &&
	     runtime_can_settle_tasks(space_runtime(space));
	     round++) {
		struct thread_trace *threads = capture_runners(ids, &list, live);
		runtime_settle_tasks(space_runtime(space), request, threads, &list);
		arrfree(threads);
	}
	vec_each(task, list.tasks) {
		const struct thread_snapshot *thread = find(ids, (uint64_t)task->tid);
		task->tid = thread ? thread->tid : 0;
	}
	return list;
}

void snapshot_read_runtime(struct snapshot *snapshot, struct space *space, int64_t deadline,
			   const struct live_threads *live)
{
	struct runtime *runtime = space_runtime(space);
	if (!runtime)
		return;
	struct strings *pool = catalog_epoch_strings(runtime->catalog);
	typeof(snapshot->runtime) state = {
		.name = runtime->type->name,
		.version = runtime->version[0] ? strings_add(pool, runtime->version) : NULL,
	};
	struct runtime_thread *names = runtime_list_threads(runtime);
	state.note = strings_add(pool, runtime->note);
	struct thread_id *ids = NULL;
	vec_each(thread, snapshot->threads)
		arrput(ids, ((struct thread_id){ (uint64_t)space_inner_tid(space, thread->tid),
						 thread }));
	vec_sort(ids, compare_leading_key);
	// Some time is kept back, for sorting as many tasks as were read.
	struct task_request request = { .deadline = deadline - (deadline - clock_now()) / 8,
					.from_core = snapshot->from_core };
	state.tasks = read_tasks(space, ids, &request, live);
	state.note = state.tasks.out_of_time ? "not all tasks were read in time; raise --timeout"
					     : state.note ?: state.tasks.problem;

	if (live)
		pthread_mutex_lock(live->lock);
	vec_each(name, names) {
		struct thread_snapshot *thread = find(ids, name->tid);
		if (thread && runtime_thread_is_named(name, thread->name.text))
			thread->runtime_name = name->name;
	}
	snapshot->runtime = state;
	if (live)
		pthread_mutex_unlock(live->lock);
	arrfree(ids);
	arrfree(names);
}
