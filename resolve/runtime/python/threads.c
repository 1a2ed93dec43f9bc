#include "resolve/runtime/python/threads.h"

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/python/objects.h"
#include "resolve/runtime/python/stack.h"
#include "resolve/runtime/python/states.h"

// Two condition variables and two mutexes follow the flag, and a waiter sleeps on one of them.
#define GIL_WAITS_BYTES 192
#define SEARCHED_SLOTS 256 // Of a frame's variables and values, for the lock that it is taking.
#define LOCKS "_thread.lock _thread.RLock _queue.SimpleQueue"

// A sorted vector of the threading.Thread objects of the main interpreter, by their idents.
static struct python_item *list_objects(struct python *python)
{
	uint64_t active =
		python_global(python, arrlast(python->interpreters), "threading", "_active");
	struct python_item *items = python_items(python, active);
	vec_each(item, items)
		item->key = python_integer(python, item->key);
	vec_sort(items, compare_leading_key);
	return items;
}

void python_list_threads(struct runtime *runtime, struct runtime_thread **ret)
{
	struct python *python = python_of(runtime);
	python_scan_states(python);
	if (!arrlen(python->states))
		return;
	struct python_item *objects = list_objects(python);
	vec_each(state, python->states) {
		const struct python_item *object = vec_floor(objects, state->ident);
		SCOPED(free_pointer)
		char *name = object && object->key == state->ident
				     ? python_text(python,
						   python_attribute(python, object->value, "_name"))
				     : NULL;
		if (name)
			arrput(*ret,
			       ((struct runtime_thread){
				       state->tid,
				       .name = strings_add(catalog_epoch_strings(runtime->catalog),
							   name) }));
	}
	arrfree(objects);
}

static struct runtime_wait find_gil_wait(struct python *python, pid_t tid, uint64_t address)
{
	vec_each(interpreter, python->interpreters) {
		uint64_t gil = python_gil_of(python, *interpreter);
		if (address - (gil + python->layout.gil.locked) >= GIL_WAITS_BYTES)
			continue;
		// A thread that has let go of it waits here too, until another has taken it.
		pid_t holder = python_gil_holder(python, gil);
		// These two lie on either side of the holder and the flag.
		uint64_t interval = python_word(python, gil + python->layout.gil.holder - 8);
		uint64_t handovers = python_word(python, gil + python->layout.gil.locked + 8);
		return (struct runtime_wait){ RUNTIME_WAIT_GIL,
					      "the GIL",
					      "GIL",
					      gil,
					      holder == tid ? 0 : holder,
					      handovers,
					      (int64_t)MIN(interval, INT32_MAX) * MICROSECOND };
	}
	return (struct runtime_wait){ 0 };
}

// These are written in Python, on top of a condition. Each is the caller of Condition.wait.
static const struct known_wait {
	const char *file, *functions;
	struct runtime_wait wait;
} known_waits[] = {
#define WAIT(kind, object, name)                                                                   \
	{                                                                                          \
		RUNTIME_WAIT_##kind, object, .brief = name                                         \
	}
	{ "queue.py", "get", WAIT(CONDITION, "an item of a queue.Queue", "Queue.get") },
	{ "queue.py", "put", WAIT(CONDITION, "room in a queue.Queue", "Queue.put") },
	{ "queue.py", "join", WAIT(CONDITION, "a queue.Queue to be done", "Queue.join") },
	{ "_base.py", "result exception",
	  WAIT(CONDITION, "a concurrent.futures.Future", "Future") },
	{ "threading.py", "_wait _enter", WAIT(CONDITION, "threading.Barrier", "Barrier") },
	{ "threading.py", "acquire", WAIT(CONDITION, "threading.Semaphore", "Semaphore") },
	{ "threading.py", "wait", WAIT(CONDITION, "threading.Event", "Event") },
#undef WAIT
};

static bool is_in(const struct frame *frame, const char *file, const char *functions)
{
	const struct source_frame *source = atomic_load(&frame->site->naming)->frames;
	const char *dot = strrchr(source->function, '.');
	return strcmp(lbasename(source->file), file) == 0 &&
	       string_has_word(functions, dot ? dot + 1 : source->function);
}

// The next Python frame from @frame on, or NULL.
static const struct frame *python_frame_from(const struct trace *trace, const struct frame *frame)
{
	for (; frame < trace->frames + arrlen(trace->frames); frame++) {
		if (frame->site->kind == SITE_RUNTIME)
			return frame;
	}
	return NULL;
}

static struct runtime_wait find_library_wait(const struct trace *trace,
					     const struct frame *innermost)
{
	if (is_in(innermost, "threading.py", "join _wait_for_tstate_lock _shutdown"))
		return (struct runtime_wait){ RUNTIME_WAIT_JOIN, "a threading.Thread to end",
					      .brief = "Thread.join" };
	if (!is_in(innermost, "threading.py", "wait"))
		return (struct runtime_wait){ 0 };
	const struct frame *caller = python_frame_from(trace, innermost + 1);
	if (caller && is_in(caller, "threading.py", "wait_for"))
		caller = python_frame_from(trace, caller + 1);
	for (size_t i = 0; caller && i < ARRAY_SIZE(known_waits); i++) {
		if (is_in(caller, known_waits[i].file, known_waits[i].functions))
			return known_waits[i].wait;
	}
	return (struct runtime_wait){ RUNTIME_WAIT_CONDITION, "threading.Condition",
				      .brief = "Condition" };
}

// A lock that is built on a semaphore points to it. The frame has the lock, or a method of it.
static uint64_t find_lock_in_frame(struct python *python, uint64_t frame, uint64_t semaphore)
{
	unsigned header = python->layout.header;
	for (uint64_t i = 0; frame && i < SEARCHED_SLOTS; i++) {
		uint64_t object = python_word(python, frame + python->layout.frame.locals + 8 * i) &
				  ~UINT64_C(3);
		object = python_method_self(python, object) ?: object;
		// A semaphore's futex is its first word or, on a big-endian machine, its second.
		if (object && python_word(python, object + header) == (semaphore & ~UINT64_C(7)) &&
		    python_is(python, object, LOCKS))
			return object;
	}
	return 0;
}

static uint64_t find_lock(struct python *python, pid_t tid, uint64_t address)
{
	// A thread that waits for a PyMutex has a semaphore of its own, after the mutex's address.
	uint64_t lock = python_word(python, (address & ~UINT64_C(7)) - 8) - python->layout.header;
	if (python->layout.minor >= 13 && python_is(python, lock, LOCKS))
		return lock;
	const struct python_state *states;
	lock = 0;
	for (size_t i = python_states_of(python, tid, &states); i-- && !lock;)
		lock = find_lock_in_frame(python, python_current_frame(python, states[i].address),
					  address);
	return lock;
}

struct runtime_wait python_describe_wait(struct runtime *runtime, pid_t tid, uint64_t address,
					 const struct trace *trace)
{
	struct python *python = python_of(runtime);
	if (!python->interpreters)
		python_scan_states(python);
	struct runtime_wait wait = find_gil_wait(python, tid, address);
	const struct frame *innermost = trace ? python_frame_from(trace, trace->frames) : NULL;
	if (wait.kind || !innermost)
		return wait;
	wait = find_library_wait(trace, innermost);
	uint64_t lock = wait.kind ? 0 : find_lock(python, tid, address);
	if (!lock)
		return wait;
	if (python_is(python, lock, "_queue.SimpleQueue"))
		return (struct runtime_wait){ RUNTIME_WAIT_CONDITION,
					      "an item of a queue.SimpleQueue",
					      .brief = "SimpleQueue.get" };
	if (!python_is(python, lock, "_thread.RLock"))
		return (struct runtime_wait){ RUNTIME_WAIT_LOCK, "threading.Lock", "Lock", lock,
					      .owner = 0 };
	pid_t owner =
		python_tid_of_ident(python, python_word(python, lock + python->layout.header + 8));
	return (struct runtime_wait){ RUNTIME_WAIT_LOCK, "threading.RLock", "RLock", lock,
				      .owner = owner };
}
