#include "resolve/runtime/python/layout.h"

#include <stddef.h>

#include "resolve/base/containers.h"

#define FIRST_SELF_DESCRIBED 13
#define MAX_STRUCTURE_BYTES (4 << 20)

#define OLD_THREAD                                                                                 \
	{                                                                                          \
		.next = 8, .interpreter = 16, .frame = 24, .ident = 176                            \
	}
#define OLD_CODE                                                                                   \
	{                                                                                          \
		.file = 104, .name = 112, .lines = 120, .first_line = 40                           \
	}

// From each release's headers. These releases get no more changes of layout.
static const struct python_layout fixed_layouts[] = {
	{ 8, .runtime = { 32, 1152 }, .interpreter = { .threads = 8, .modules = 56 },
	  .thread = OLD_THREAD,
	  .frame = { .previous = 24, .code = 32, .instruction = 104, .locals = 360 },
	  .code = OLD_CODE },
	{ 9, .runtime = { 32, 352 }, .interpreter = { .threads = 8, .modules = 856 },
	  .thread = OLD_THREAD,
	  .frame = { .previous = 24, .code = 32, .instruction = 104, .locals = 360 },
	  .code = OLD_CODE },
	{ 10, .runtime = { 32, 352 }, .interpreter = { .threads = 8, .modules = 856 },
	  .thread = OLD_THREAD,
	  .frame = { .previous = 24, .code = 32, .instruction = 96, .locals = 352 },
	  .code = OLD_CODE },
	{ 11, .runtime = { 40, 360 }, .interpreter = { .threads = 16, .modules = 888 },
	  .thread = { .next = 8, .interpreter = 16, .frame = 56, .ident = 152, .tid = 160 },
	  .cframe = { .frame = 8, .previous = 16 },
	  .frame = { .previous = 48,
		     .code = 32,
		     .instruction = 56,
		     .locals = 72,
		     .owner = 69,
		     .top = 64 },
	  .code = { .file = 112,
		    .name = 128,
		    .lines = 136,
		    .first_line = 72,
		    .first_traceable = 168,
		    .bytecode = 184 } },
	{ 12, .runtime = { .interpreters = 40 },
	  .interpreter = { .threads = 72, .modules = 944, .gil_pointer = 384 },
	  .thread = { .next = 8, .interpreter = 16, .frame = 56, .ident = 136, .tid = 144 },
	  .cframe = { .frame = 0, .previous = 8 },
	  .frame = { .previous = 8,
		     .code = 0,
		     .instruction = 56,
		     .locals = 72,
		     .owner = 70,
		     .top = 64 },
	  .code = { .file = 112,
		    .name = 128,
		    .lines = 136,
		    .first_line = 68,
		    .version = 92,
		    .first_traceable = 176,
		    .bytecode = 192 } },
};

// The structures that _Py_DebugOffsets describes. Each has its size first, and then offsets.
enum structure {
	RUNTIME,
	INTERPRETER,
	THREAD,
	FRAME,
	CODE,
	OBJECT,
	STRUCTURES
};

// Which of the table's 64-bit words holds each size, in 3.13, 3.14 and 3.15.
static const uint8_t size_words[][STRUCTURES] = {
	{ 3, 6, 19, 28, 34, 44 },
	{ 3, 6, 22, 31, 39, 50 },
	{ 3, 6, 22, 39, 47, 58 },
};

#define FIELD(name, structure, ...)                                                                \
	{                                                                                          \
		offsetof(struct python_layout, name), structure,                                   \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

static const struct described_field {
	size_t place;
	enum structure structure;
	uint8_t words[ARRAY_SIZE(size_words)]; // After the size; 0 where a release has none.
} described_fields[] = {
	FIELD(runtime.interpreters, RUNTIME, 2, 2, 2),
	FIELD(interpreter.next, INTERPRETER, 2, 2, 2),
	FIELD(interpreter.threads, INTERPRETER, 3, 3, 3),
	FIELD(interpreter.modules, INTERPRETER, 5, 6, 6),
	FIELD(interpreter.gil_pointer, INTERPRETER, 8, 9, 9),
	FIELD(thread.next, THREAD, 2, 2, 2),
	FIELD(thread.interpreter, THREAD, 3, 3, 3),
	FIELD(thread.frame, THREAD, 4, 4, 4),
	FIELD(thread.ident, THREAD, 5, 5, 8),
	FIELD(thread.tid, THREAD, 6, 6, 9),
	FIELD(frame.previous, FRAME, 1, 1, 1),
	FIELD(frame.code, FRAME, 2, 2, 2),
	FIELD(frame.instruction, FRAME, 3, 3, 3),
	FIELD(frame.locals, FRAME, 4, 4, 4),
	FIELD(frame.owner, FRAME, 5, 5, 5),
	FIELD(frame.top, FRAME, 0, 6, 6),
	FIELD(frame.bytecode_index, FRAME, 0, 7, 7),
	FIELD(code.file, CODE, 1, 1, 1),
	FIELD(code.name, CODE, 3, 3, 3),
	FIELD(code.lines, CODE, 4, 4, 4),
	FIELD(code.first_line, CODE, 5, 5, 5),
	FIELD(code.bytecode, CODE, 9, 9, 9),
	FIELD(code.thread_bytecode, CODE, 0, 10, 10),
};

static bool read_described(struct memory *memory, uint64_t table, struct python_layout *layout)
{
	unsigned release = layout->minor - FIRST_SELF_DESCRIBED;
	const uint8_t *sizes = size_words[release];
	for (size_t i = 0; i < ARRAY_SIZE(described_fields); i++) {
		const struct described_field *field = &described_fields[i];
		uint64_t size_at = table + UINT64_C(8) * sizes[field->structure];
		uint64_t size = memory_uint(memory, size_at, 8);
		uint64_t offset =
			field->words[release]
				? memory_uint(memory, size_at + UINT64_C(8) * field->words[release],
					      8)
				: 0;
		if (offset >= size || size > MAX_STRUCTURE_BYTES)
			return false;
		memcpy((char *)layout + field->place, &(unsigned){ (unsigned)offset },
		       sizeof(unsigned));
	}
	// A build without the GIL has a larger object header, and a flag at the start of its GIL.
	bool free_threaded = memory_uint(memory, table + 16, 8);
	layout->header = free_threaded ? 32 : 16;
	layout->gil.holder = free_threaded ? 16 : 8;
	layout->gil.locked = layout->gil.holder + 8;

	// The table omits these, but has their neighbours.
	layout->frame.top = layout->frame.top ?: layout->frame.instruction + 8;
	layout->code.version = layout->code.first_line + 24;
	layout->code.first_traceable = (layout->code.thread_bytecode ?: layout->code.bytecode) - 16;
	uint64_t object = table + UINT64_C(8) * sizes[OBJECT];
	return memory_uint(memory, object, 8) == layout->header &&
	       memory_uint(memory, object + 8, 8) == layout->header - 8;
}

bool python_layout_find(struct memory *memory, unsigned minor, uint64_t runtime,
			struct python_layout *ret)
{
	if (minor >= FIRST_SELF_DESCRIBED) {
		*ret = (struct python_layout){ .minor = minor };
		return read_described(memory, runtime, ret);
	}
	*ret = fixed_layouts[minor - PYTHON_OLDEST];
	ret->header = 16;
	ret->gil.holder = 8;
	ret->gil.locked = 16;
	return true;
}
