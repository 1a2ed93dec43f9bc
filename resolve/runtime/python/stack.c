/*
 * One call of the eval function runs several frames, and from 3.11 on leaves a record among its own
 * local variables: a _PyCFrame, or later an entry frame. That record's address is their anchor.
 */
#include "resolve/runtime/python/stack.h"

#include "resolve/runtime/python/code.h"
#include "resolve/runtime/python/locals.h"
#include "resolve/runtime/python/states.h"

#define FIRST_ENTRY_OWNER 3 // Owners from here on mark an entry frame.
#define LOOP "the frames form a loop"

static bool has_cframes(const struct python *python)
{
	return python->layout.cframe.previous;
}

static uint64_t frame_of_cframe(struct python *python, uint64_t cframe)
{
	return cframe ? python_word(python, cframe + python->layout.cframe.frame) : 0;
}

uint64_t python_current_frame(struct python *python, uint64_t address)
{
	uint64_t first = python_word(python, address + python->layout.thread.frame);
	return has_cframes(python) ? frame_of_cframe(python, first) : first;
}

static void set_anchors(struct runtime_stack *stack, uint64_t anchor)
{
	for (size_t i = arrlenu(stack->frames); i-- && !stack->frames[i].anchor;)
		stack->frames[i].anchor = anchor;
}

// Append the frames from @frame up to @end. Returns why that failed, or NULL.
static const char *read_frames(struct python *python, uint64_t frame, uint64_t end,
			       struct runtime_stack *ret)
{
	const struct python_layout *layout = &python->layout;
	struct memory *memory = &python->runtime.memory;
	struct loop_check loop = { 0 };
	while (frame != end && arrlenu(ret->frames) <= python->runtime.max_frames) {
		uint64_t previous = python_word(python, frame + layout->frame.previous);
		if (!memory_check(memory))
			return "a frame is at a bad address";
		if (loop_check_meets(&loop, frame) ||
		    loop.steps > 4 * python->runtime.max_frames + 16)
			return LOOP;
		struct site *site = NULL;
		const char *problem = NULL;
		if (layout->minor >= 12 &&
		    memory_uint(memory, frame + layout->frame.owner, 1) >= FIRST_ENTRY_OWNER)
			set_anchors(ret, frame);
		else
			problem = python_frame_site(python, frame, &site);
		if (problem)
			return problem;
		if (site)
			arrput(ret->frames,
			       ((struct runtime_frame){
				       site, 0,
				       python->runtime.reads_locals
					       ? python_read_locals(python, frame, &ret->store)
					       : NULL }));
		frame = previous;
	}
	return NULL;
}

static const char *read_state(struct python *python, uint64_t state, struct runtime_stack *ret)
{
	if (python->layout.minor != 11)
		return read_frames(python, python_current_frame(python, state), 0, ret);
	struct loop_check loop = { 0 };
	uint64_t cframe = python_word(python, state + python->layout.thread.frame);
	while (frame_of_cframe(python, cframe) &&
	       arrlenu(ret->frames) <= python->runtime.max_frames) {
		uint64_t outer = python_word(python, cframe + python->layout.cframe.previous);
		const char *problem =
			loop_check_meets(&loop, cframe) || loop.steps > python->runtime.max_frames
				? LOOP
				: read_frames(python, frame_of_cframe(python, cframe),
					      frame_of_cframe(python, outer), ret);
		if (problem)
			return problem;
		set_anchors(ret, cframe);
		cframe = outer;
	}
	return NULL;
}

// The stack grows down, so a lower anchor is further in. Frames of one anchor keep their order.
static void sort_by_anchor(struct runtime_frame *frames)
{
	for (size_t i = 1; i < arrlenu(frames); i++) {
		struct runtime_frame frame = frames[i];
		size_t at = i;
		for (; at && frames[at - 1].anchor > frame.anchor; at--)
			frames[at] = frames[at - 1];
		frames[at] = frame;
	}
}

static void read_known_states(struct python *python, pid_t tid, struct runtime_stack *ret)
{
	const struct python_state *states;
	size_t count = python_states_of(python, tid, &states);
	vec_clear(ret->frames);
	ret->problem = NULL;
	// Without anchors, the order is that of the interpreters: a newer one was entered later.
	vec_each(interpreter, python->interpreters) {
		for (size_t i = 0; i < count && !ret->problem; i++) {
			if (states[i].interpreter != *interpreter ||
			    !python_state_is_current(python, &states[i]))
				continue;
			ret->problem = read_state(python, states[i].address, ret);
			ret->holds_gil |=
				python_gil_holder(python, python_gil_of(python, *interpreter)) ==
				tid;
		}
	}
	if (count > 1 && arrlen(ret->frames) && ret->frames[0].anchor &&
	    arrlast(ret->frames).anchor)
		sort_by_anchor(ret->frames);
}

// The thread may have got a state since. But a library's own threads never do, and while one is
// stopped a scan of many states would be felt.
static void read_after_scan(struct python *python, pid_t tid, struct runtime_stack *ret)
{
	if (ret->is_stopped && !pacer_is_due(&python->scans, clock_now())) {
		ret->is_read = ret->problem;
		return;
	}
	python_scan_states(python);
	read_known_states(python, tid, ret);
}

void python_read_stack(struct runtime *runtime, pid_t tid, struct runtime_stack *ret)
{
	struct python *python = python_of(runtime);
	bool scanned = python_has_subinterpreters(python);
	if (scanned)
		python_scan_states(python);
	read_known_states(python, tid, ret);
	if (!scanned && (!arrlen(ret->frames) || ret->problem))
		read_after_scan(python, tid, ret);
	if (ret->is_read && !python->layout_proved && arrlen(python->interpreters))
		ret->problem = "this build of Python does not have the layout of its release";
}
