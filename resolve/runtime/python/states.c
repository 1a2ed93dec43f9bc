#include "resolve/runtime/python/states.h"

#define SCAN_PACE ((struct pace){ .share = 200 })
#define MAX_INTERPRETERS 4096
#define MAX_STATES 100000

// glibc's thread structure has the ID, and this far on the constant offset of its robust list.
#define GLIBC_SEARCHED_BYTES 1024
#define GLIBC_TID_TO_CONSTANT 24
#define GLIBC_CONSTANT ((uint64_t)-32)

// musl's begins with a pointer to itself, and on x86 has two more words before the ID.
static unsigned find_tid_offset(struct python *python, uint64_t thread)
{
	for (unsigned at = 128; at < GLIBC_SEARCHED_BYTES; at += 8) {
		if (python_word(python, thread + at) == GLIBC_CONSTANT)
			return at - GLIBC_TID_TO_CONSTANT;
	}
	if (python->layout.thread.tid || python_word(python, thread) != thread)
		return 0;
	return python->runtime.memory.arch->lr == REG_NONE ? 48 : 32;
}

// Before 3.11 a state has no ID, and in 3.11 a forked child's may have its parent's.
static pid_t read_tid(struct python *python, uint64_t state)
{
	const struct python_layout *layout = &python->layout;
	uint64_t thread = python_word(python, state + layout->thread.ident);
	if (layout->minor < 12 && thread && !python->tid_offset)
		python->tid_offset = find_tid_offset(python, thread);
	if (python->tid_offset)
		return (pid_t)memory_uint(&python->runtime.memory, thread + python->tid_offset, 4);
	return layout->thread.tid ? (pid_t)python_word(python, state + layout->thread.tid) : 0;
}

static void scan_interpreter(struct python *python, uint64_t interpreter)
{
	const struct python_layout *layout = &python->layout;
	struct loop_check loop = { 0 };
	uint64_t state = python_word(python, interpreter + layout->interpreter.threads);
	for (; state && arrlen(python->states) < MAX_STATES && !loop_check_meets(&loop, state);
	     state = python_word(python, state + layout->thread.next)) {
		if (python_word(python, state + layout->thread.interpreter) != interpreter)
			return;
		python->layout_proved = true;
		arrput(python->states,
		       ((struct python_state){
			       (uint32_t)read_tid(python, state), state, interpreter,
			       python_word(python, state + layout->thread.ident) }));
	}
}

void python_scan_states(struct python *python)
{
	const struct python_layout *layout = &python->layout;
	int64_t start = clock_now();
	// Other threads change these lists, so no block of an earlier reading will do.
	memory_share_since(&python->runtime.memory, 0);
	vec_clear(python->states);
	vec_clear(python->interpreters);
	struct loop_check loop = { 0 };
	uint64_t interpreter = python_word(python, python->address + layout->runtime.interpreters);
	for (; interpreter && arrlen(python->interpreters) < MAX_INTERPRETERS &&
	       !loop_check_meets(&loop, interpreter);
	     interpreter = python_word(python, interpreter + layout->interpreter.next)) {
		arrput(python->interpreters, interpreter);
		scan_interpreter(python, interpreter);
	}
	vec_sort(python->states, compare_leading_key);
	memory_check(&python->runtime.memory);
	pacer_charge(&python->scans, SCAN_PACE, clock_now() - start);
}

size_t python_states_of(const struct python *python, pid_t tid, const struct python_state **ret)
{
	size_t end =
		sorted_rank(python->states, arrlenu(python->states), sizeof(**ret), (uint64_t)tid);
	size_t first = end;
	while (first && python->states[first - 1].tid == (uint64_t)tid)
		first--;
	*ret = first < end ? &python->states[first] : NULL;
	return end - first;
}

bool python_state_is_current(struct python *python, const struct python_state *state)
{
	return python_word(python, state->address + python->layout.thread.interpreter) ==
		       state->interpreter &&
	       (uint64_t)read_tid(python, state->address) == state->tid;
}

// A new interpreter goes to the head of the list.
bool python_has_subinterpreters(struct python *python)
{
	return arrlen(python->interpreters) != 1 ||
	       python_word(python, python->address + python->layout.runtime.interpreters) !=
		       python->interpreters[0];
}

uint64_t python_gil_of(struct python *python, uint64_t interpreter)
{
	const struct python_layout *layout = &python->layout;
	return layout->runtime.gil
		       ? python->address + layout->runtime.gil
		       : python_word(python, interpreter + layout->interpreter.gil_pointer);
}

pid_t python_gil_holder(struct python *python, uint64_t gil)
{
	if (!gil || memory_int(&python->runtime.memory, gil + python->layout.gil.locked, 4) != 1)
		return 0;
	uint64_t state = python_word(python, gil + python->layout.gil.holder);
	return state ? read_tid(python, state) : 0;
}

pid_t python_tid_of_ident(struct python *python, uint64_t ident)
{
	for (int attempt = 0; ident && attempt < 2; attempt++) {
		vec_each(state, python->states) {
			if (state->ident == ident && python_state_is_current(python, state))
				return (pid_t)state->tid;
		}
		if (!attempt)
			python_scan_states(python);
	}
	return 0;
}
