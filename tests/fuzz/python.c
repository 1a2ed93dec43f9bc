// The input is a process's memory, with a _PyRuntime at its start.
#include "resolve/runtime/python/python.h"

#include "resolve/base/clock.h"
#include "resolve/runtime/python/cpython.h"
#include "resolve/runtime/python/lines.h"
#include "resolve/runtime/python/objects.h"
#include "tests/fuzz/fuzz.h"

#define MEMORY_BYTES 0x100000
#define START 0x1000

// Each word is made from two bytes of the input, so that most pointers lead somewhere.
static size_t read_input(void *context, struct live_addr address, void *buffer, size_t size)
{
	const struct bytes *input = context;
	if (address.v >= MEMORY_BYTES || size > MEMORY_BYTES - address.v)
		return 0;
	for (uint64_t at = address.v; at < address.v + size; at++) {
		uint64_t word = load_uint(input->data + at / 8 * 2 % (input->size - 1), 2, false);
		word = word & 1 ? word >> 1 : word << 2;
		// The flags of a type are in its upper bytes.
		word = word == 0x7fff ? 0x3300001c : word;
		((uint8_t *)buffer)[at - address.v] = (uint8_t)(word >> at % 8 * 8);
	}
	return size;
}

static void read_objects(struct python *python)
{
	free(python_text(python, START));
	python_integer(python, START);
	python_attribute(python, START, "a");
	uint64_t *members = python_members(python, START);
	arrfree(members);
}

FUZZ(input)
{
	unsigned minor = PYTHON_OLDEST +
			 (unsigned)cursor_uint(input, 1) % (PYTHON_NEWEST - PYTHON_OLDEST + 1);
	struct bytes bytes = take_rest(input);
	if (bytes.size < 2)
		return;
	python_line_at(minor, bytes, 1, bytes.size);

	struct catalog *catalog = catalog_create();
	struct space *space = space_create(
		catalog, (struct space_source){ .read = read_input, .context = &bytes });
	struct python *python = XCNEW(struct python);
	struct runtime *runtime = &python->runtime;
	*runtime = (struct runtime){ &runtime_python,
				     catalog,
				     { space, &arch_x86_64, .module = NULL },
				     .max_frames = 100,
				     .reads_locals = true };
	python->address = START;
	memory_begin(&runtime->memory);
	// Few inputs have a table that passes the check; the rest read on with another's offsets.
	if (!python_layout_find(&runtime->memory, minor, START, &python->layout))
		python_layout_find(&runtime->memory, 12, START, &python->layout);
	python->layout.minor = minor;
	python->code_type = python_type_of(python, START);
	read_objects(python);

	struct runtime_thread *threads = runtime_list_threads(runtime);
	pid_t tid = arrlen(python->states) ? (pid_t)python->states[0].tid : 0;
	struct runtime_stack stack = { 0 };
	runtime_read_stack(runtime, tid, 0, &stack);
	assert(arrlenu(stack.frames) <= runtime->max_frames + 1);
	struct trace trace = { 0 };
	arrput(trace.frames, (struct frame){ .site = runtime_site(runtime, "f", "f.py", 1) });
	runtime_describe_wait(runtime, tid, START, &trace);
	struct task_list tasks = runtime_list_tasks(
		runtime, &(struct task_request){ .deadline = clock_now() + SECOND });
	task_list_release(&tasks);

	trace_release(&trace);
	runtime_stack_release(&stack);
	arrfree(threads);
	memory_release(&runtime->memory);
	runtime_python.close(runtime);
	space_destroy(space);
	catalog_destroy(catalog);
}
