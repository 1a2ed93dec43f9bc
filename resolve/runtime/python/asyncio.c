// The event loops go on running, so each task is read twice, and counts only if both agree.
#include "resolve/runtime/python/asyncio.h"

#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "resolve/image/exports.h"
#include "resolve/runtime/python/code.h"
#include "resolve/runtime/python/objects.h"
#include "resolve/runtime/python/stack.h"
#include "resolve/runtime/python/states.h"

#define MAX_TASKS 1000000
#define MAX_TASK_BYTES 512
#define MAX_ATTEMPTS 3
#define COROUTINES "coroutine generator async_generator"
#define SECTION ".AsyncioDebug"

// Words of that section, from 3.14 on.
enum {
	TASK_NODE_WORD = 6,
	INTERPRETER_HEAD_WORD = 8,
	THREAD_HEAD_WORD = 12
};

static uint64_t find_section_in(const struct module *module)
{
	uint64_t address =
		module && module->image ? exports_find_section(module->image, SECTION).v : 0;
	return address ? address + module->bias : 0;
}

// It is in _asyncio, which may be built in.
static uint64_t find_offsets(struct python *python)
{
	struct space *space = python->runtime.memory.space;
	const struct maptree *maps = space_maps(space);
	for (const struct mapping *at = maptree_first_from(maps, (struct live_addr){ 0 }); at;
	     at = maptree_first_from(maps, at->end)) {
		if (at->executable && string_starts_with(lbasename(at->path), "_asyncio."))
			return find_section_in(space_locate(space, at->start)->module);
	}
	return find_section_in(python->runtime.memory.module);
}

static void add_linked(struct python *python, uint64_t head, uint64_t node_offset, uint64_t **tasks)
{
	struct loop_check loop = { 0 };
	for (uint64_t node = python_word(python, head);
	     node && node != head && arrlen(*tasks) < MAX_TASKS && !loop_check_meets(&loop, node);
	     node = python_word(python, node))
		arrput(*tasks, node - node_offset);
}

static void find_in_lists(struct python *python, uint64_t **tasks)
{
	uint64_t offsets = find_offsets(python);
	if (!offsets)
		return;
	uint64_t node = python_word(python, offsets + UINT64_C(8) * TASK_NODE_WORD);
	vec_each(state, python->states)
		add_linked(python,
			   state->address +
				   python_word(python, offsets + UINT64_C(8) * THREAD_HEAD_WORD),
			   node, tasks);
	vec_each(interpreter, python->interpreters)
		add_linked(
			python,
			*interpreter +
				python_word(python, offsets + UINT64_C(8) * INTERPRETER_HEAD_WORD),
			node, tasks);
}

static void find_in_weak_set(struct python *python, uint64_t interpreter, uint64_t **tasks)
{
	const char *name = python->layout.minor == 11 ? "_all_tasks" : "_scheduled_tasks";
	uint64_t set = python_attribute(
		python, python_global(python, interpreter, "asyncio.tasks", name), "data");
	uint64_t *references = python_members(python, set);
	vec_each(reference, references)
		arrput(*tasks, python_word(python, *reference + python->layout.header));
	arrfree(references);
}

// A sorted vector of their addresses.
static uint64_t *find_tasks(struct python *python)
{
	uint64_t *tasks = NULL;
	if (python->layout.minor >= 14)
		find_in_lists(python, &tasks);
	for (size_t i = 0; python->layout.minor < 14 && i < arrlenu(python->interpreters); i++)
		find_in_weak_set(python, python->interpreters[i], &tasks);
	vec_sort(tasks, compare_leading_key);
	return tasks;
}

struct task_object {
	uint64_t awaited, coroutine, name;
	uint64_t callback; // The first that its end will call.
};

// Its layout is private and changes, but these fields always come just before its context.
static bool read_object(struct python *python, uint64_t task, struct task_object *ret)
{
	unsigned header = python->layout.header;
	for (uint64_t at = MIN(python_basic_size(python, task), MAX_TASK_BYTES) & ~UINT64_C(7);
	     at > header + 64;) {
		at -= 8;
		uint64_t coroutine = python_word(python, task + at - 16);
		if (python_is(python, coroutine, COROUTINES) &&
		    python_is(python, python_word(python, task + at), "_contextvars.Context")) {
			*ret = (struct task_object){ python_word(python, task + at - 24), coroutine,
						     python_word(python, task + at - 8),
						     python_word(python, task + header + 8) };
			return true;
		}
	}
	return false;
}

enum coroutine_state {
	CREATED,
	SUSPENDED,
	EXECUTING,
	FINISHED
};

static uint64_t frame_of(const struct python *python, uint64_t coroutine)
{
	return coroutine + python->layout.header + (python->layout.minor == 11 ? 64 : 56);
}

static enum coroutine_state state_of(struct python *python, uint64_t coroutine)
{
	unsigned minor = python->layout.minor;
	int64_t state = memory_int(&python->runtime.memory, frame_of(python, coroutine) - 5, 1);
	int64_t created = minor < 13 ? -2 : minor < 15 ? -3 : 0;
	int64_t executing = minor < 15 ? 0 : 4;
	return state == created	    ? CREATED
	       : state < executing  ? SUSPENDED
	       : state == executing ? EXECUTING
				    : FINISHED;
}

// What a suspended frame awaits is on top of its values or, from 3.15 on, just below.
static uint64_t find_awaited(struct python *python, uint64_t frame)
{
	const struct python_layout *layout = &python->layout;
	uint64_t top = layout->minor >= 14 ? python_word(python, frame + layout->frame.top)
					   : frame + layout->frame.locals +
						     8 * memory_uint(&python->runtime.memory,
								     frame + layout->frame.top, 4);
	uint64_t awaited = python_word(python, top - (layout->minor >= 15 ? 16 : 8)) & ~UINT64_C(3);
	if (python_is(python, awaited,
		      "coroutine_wrapper async_generator_asend async_generator_athrow"))
		awaited = python_word(python, awaited + layout->header);
	return python_is(python, awaited, COROUTINES) ? awaited : 0;
}

static bool read_awaits(struct python *python, uint64_t coroutine, struct trace *ret)
{
	struct loop_check loop = { 0 };
	vec_clear(ret->frames);
	while (coroutine && arrlenu(ret->frames) < python->runtime.max_frames) {
		struct site *site;
		memory_check(&python->runtime.memory);
		enum coroutine_state state = state_of(python, coroutine);
		if (state > SUSPENDED || loop_check_meets(&loop, coroutine) ||
		    python_frame_site(python, frame_of(python, coroutine), &site) || !site)
			return false;
		arrput(ret->frames, ((struct frame){ .site = site, .via = VIA_RUNTIME }));
		// A plain generator yields to the loop itself, and its values may be anything.
		bool awaits = state == SUSPENDED && !python_is(python, coroutine, "generator");
		coroutine = awaits ? find_awaited(python, frame_of(python, coroutine)) : 0;
	}
	ret->end = coroutine ? END_FRAME_LIMIT : END_COMPLETE;
	for (size_t i = 0, j = arrlenu(ret->frames); i + 1 < j; i++, j--) {
		struct frame outer = ret->frames[i];
		ret->frames[i] = ret->frames[j - 1];
		ret->frames[j - 1] = outer;
	}
	return true;
}

static bool is_same(const struct trace *a, const struct trace *b)
{
	for (size_t i = 0; arrlen(a->frames) == arrlen(b->frames) && i < arrlenu(a->frames); i++) {
		if (a->frames[i].site != b->frames[i].site)
			return false;
	}
	return arrlen(a->frames) == arrlen(b->frames);
}

static bool read_settled(struct python *python, uint64_t coroutine, struct trace *ret)
{
	struct trace again = { 0 };
	bool settled = false;
	for (int i = 0; i < MAX_ATTEMPTS && !settled; i++) {
		bool read = read_awaits(python, coroutine, ret);
		memory_refresh(&python->runtime.memory);
		settled = read && read_awaits(python, coroutine, &again) && is_same(ret, &again);
	}
	trace_release(&again);
	return settled;
}

// The thread whose chain of frames has @frame, or 0.
static pid_t find_runner(struct python *python, uint64_t frame)
{
	vec_each(state, python->states) {
		uint64_t at = python_current_frame(python, state->address);
		for (size_t depth = 0; at && at != frame && depth < python->runtime.max_frames;
		     depth++)
			at = python_word(python, at + python->layout.frame.previous);
		if (at == frame)
			return (pid_t)state->tid;
	}
	return 0;
}

static const char *name_of(struct python *python, uint64_t name)
{
	struct strings *pool = catalog_epoch_strings(python->runtime.catalog);
	SCOPED(free_pointer) char *text = python_text(python, name);
	uint64_t number = python_integer(python, name);
	return text	? strings_add(pool, text)
	       : number ? strings_format(pool, "Task-%" PRIu64, number)
			: NULL;
}

static const char *describe_awaited(struct python *python, uint64_t awaited)
{
	struct task_object task;
	if (!awaited)
		return NULL;
	if (python_is(python, awaited, "_GatheringFuture"))
		return "a gathering of tasks";
	return read_object(python, awaited, &task) ? "another task" : "a future";
}

static void add_task(struct python *python, uint64_t address, const struct task_object *object,
		     struct task_list *ret)
{
	struct runtime_task task = { .id = address,
				     .kind = "asyncio",
				     .name = name_of(python, object->name),
				     .trace = task_list_add_trace(ret) };
	bool settled = read_settled(python, object->coroutine, task.trace);
	if (state_of(python, object->coroutine) == FINISHED)
		return;
	if (settled) {
		task.waits_on = describe_awaited(python, object->awaited);
		task.state = task.waits_on ? "waiting" : "runnable";
	} else {
		vec_clear(task.trace->frames);
		task.trace->end = END_RUNNING;
		task.state = "running";
		task.tid = find_runner(python, frame_of(python, object->coroutine));
	}
	arrput(ret->tasks, task);
}

static void add_awaiter(struct runtime_task *tasks, uint64_t id, uint64_t awaiter)
{
	struct runtime_task *task = vec_floor(tasks, id);
	if (task && task->id == id && awaiter)
		arrput(task->awaited_by, awaiter);
}

// A task awaits another directly, through gather(), or as the parent of a TaskGroup.
static void link_awaiter(struct python *python, struct runtime_task *tasks, uint64_t id)
{
	struct task_object object;
	if (!read_object(python, id, &object))
		return;
	add_awaiter(tasks, object.awaited, id);
	if (python_is(python, object.awaited, "_GatheringFuture")) {
		uint64_t *children = python_members(
			python, python_attribute(python, object.awaited, "_children"));
		vec_each(child, children)
			add_awaiter(tasks, *child, id);
		arrfree(children);
	}
	uint64_t group = python_method_self(python, object.callback);
	if (python_is(python, group, "TaskGroup"))
		add_awaiter(tasks, id, python_attribute(python, group, "_parent_task"));
}

void python_list_tasks(struct runtime *runtime, const struct task_request *request,
		       struct task_list *ret)
{
	int64_t deadline = request->deadline;
	struct python *python = python_of(runtime);
	if (python->layout.minor < 11)
		return;
	python_scan_states(python);
	uint64_t *addresses = find_tasks(python);
	vec_each(address, addresses) {
		struct task_object object;
		if (clock_now() < deadline && (address == addresses || address[-1] != *address) &&
		    read_object(python, *address, &object))
			add_task(python, *address, &object, ret);
	}
	arrfree(addresses);
	for (size_t i = 0; i < arrlenu(ret->tasks) && clock_now() < deadline; i++)
		link_awaiter(python, ret->tasks, ret->tasks[i].id);
	ret->out_of_time = ret->tasks && clock_now() >= deadline;
}
