#include "resolve/runtime/go/stacks.h"

#include "resolve/base/containers.h"

struct known_stack {
	struct trace *trace;
	bool is_system;
	UT_hash_handle hh;
	uintptr_t key[];
};

// Hide what Go's tracebacks hide, unless that would leave nothing of a program's own goroutine.
// Returns whether it is the runtime's: a finalizer's is not, while it is in the program's code.
static bool mark_plumbing(const struct go_stacks *stacks, bool started_by_system,
			  struct trace *trace)
{
	bool all_hidden = true;
	vec_each(frame, trace->frames)
		all_hidden &= frame->is_plumbing;
	vec_each(frame, trace->frames)
		frame->is_plumbing &= !stacks->places.program->runtime.shows_plumbing &&
				      (started_by_system || !all_hidden);
	return started_by_system && all_hidden;
}

static const struct known_stack *intern(struct go_stacks *stacks,
					const struct go_place *const *places, size_t depth,
					enum trace_end end, bool started_by_system)
{
	vec_clear(stacks->key);
	arrput(stacks->key, (uintptr_t)end << 1 | started_by_system);
	for (size_t i = 0; i < depth; i++)
		arrput(stacks->key, (uintptr_t)places[i]);
	size_t size = arrlenu(stacks->key) * sizeof(*stacks->key);
	struct known_stack *known;
	HASH_FIND(hh, stacks->known, stacks->key, size, known);
	if (known)
		return known;
	known = xmalloc(sizeof(*known) + size);
	memcpy(known->key, stacks->key, size);
	HASH_ADD_KEYPTR(hh, stacks->known, known->key, size, known);
	struct trace *trace = known->trace = task_list_add_trace(stacks->list);
	trace->end = end;
	for (size_t i = 0; i < depth; i++) {
		arrput(trace->frames, places[i]->frame);
		arrlast(trace->frames).is_plumbing = places[i]->is_hidden;
	}
	stacks->frame_count += depth;
	known->is_system = mark_plumbing(stacks, started_by_system, trace);
	return known;
}

static bool is_started_by_system(struct go_stacks *stacks, const struct goroutine *goroutine)
{
	return go_places_find(&stacks->places, goroutine->fields[GO_START_PC], true)
		->starts_system_goroutine;
}

static void set_creator(struct go_stacks *stacks, const struct goroutine *goroutine,
			struct runtime_task *task)
{
	const struct go_place *place =
		go_places_find(&stacks->places, goroutine->fields[GO_CREATOR_PC], false);
	// The first goroutine is made before there is any other.
	if (task->id == 1 || !place->can_be_returned_to || place->is_outermost)
		return;
	task->creator = intern(stacks, &place, 1, END_COMPLETE, false)->trace;
	task->creator_id = MIN(goroutine->fields[GO_CREATOR_ID], INT64_MAX);
}

void go_stacks_set_walk(struct go_stacks *stacks, const struct goroutine *goroutine,
			const struct go_walk *walk, struct runtime_task *task)
{
	const struct known_stack *known =
		intern(stacks, walk->places, arrlenu(walk->places), walk->end,
		       is_started_by_system(stacks, goroutine));
	task->trace = known->trace;
	task->is_system = known->is_system;
	set_creator(stacks, goroutine, task);
}

void go_stacks_set_thread(struct go_stacks *stacks, const struct goroutine *goroutine,
			  const struct trace *thread, struct runtime_task *task)
{
	struct trace *trace = task->trace = task_list_add_trace(stacks->list);
	trace->end = thread->end;
	for (size_t i = trace_kernel_depth(thread); i < arrlenu(thread->frames); i++) {
		struct frame frame = thread->frames[i];
		frame.variables = NULL;
		frame.is_plumbing =
			go_places_find(&stacks->places, frame.pc.v, frame.exact)->is_hidden;
		arrput(trace->frames, frame);
	}
	task->is_system = mark_plumbing(stacks, is_started_by_system(stacks, goroutine), trace);
	set_creator(stacks, goroutine, task);
}

void go_stacks_release(struct go_stacks *stacks)
{
	hash_release(stacks->known, free);
	arrfree(stacks->key);
	go_places_release(&stacks->places);
}
