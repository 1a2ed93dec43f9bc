/*
 * libstdc++ and libc++abi both follow the Itanium C++ ABI: an exception's header ends in an
 * _Unwind_Exception, and the object comes next. The runtime marks the exception as caught before it
 * terminates, and its own frames still point to it.
 */
#include "sampler/dump/cxx_exception.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/exports.h"

#include <libiberty/demangle.h>

#define UNWIND_HEADER_BYTES 32
#define MAX_DEPTH 24 // Of the frames above the runtime's.
#define MAX_SEARCHED_BYTES (64 << 10)
#define MAX_BASES 16
#define MAX_TEXT 1024

// The eight letters of each runtime's exception class, without the last, which is 0 or 1.
#define GNU_CLASS UINT64_C(0x474e5543432b2b)
#define LLVM_CLASS UINT64_C(0x434c4e47432b2b)

// Bytes before the _Unwind_Exception.
struct header_layout {
	unsigned type, next, handlers;
};

static struct header_layout layout_of(const struct memory *memory)
{
	return memory->arch->word_size == 8 ? (struct header_layout){ 80, 48, 40 }
					    : (struct header_layout){ 48, 32, 28 };
}

static void note_symbol(void *context, const char *name, struct link_range range, bool is_code)
{
	// A static program's own calls of abort() in a catch block do not go through these.
	if (is_code && (strstr(name, "__cxxabiv111__terminate") ||
			string_starts_with(name, "_ZSt11__terminate")))
		arrput(*(struct link_range **)context, range);
}

static bool is_in_runtime(const struct frame *frame, const struct image **listed,
			  struct link_range **ranges)
{
	const struct image *image = frame->site->image;
	if (!image || image_name_is_libc(image->name))
		return false;
	if (string_starts_with(image->name, "libstdc++.so") ||
	    string_starts_with(image->name, "libc++abi.so"))
		return true;
	if (*listed != image) {
		vec_clear(*ranges);
		exports_visit_all(*listed = image, note_symbol, ranges);
	}
	vec_each(range, *ranges) {
		if (frame->site->address.v >= range->start.v &&
		    frame->site->address.v < range->end.v)
			return true;
	}
	return false;
}

// The end of the runtime's frames on the stack, and of those just beyond; 0 if it has none there.
static uint64_t find_end_of_runtime(const struct trace *trace)
{
	const struct image *listed = NULL;
	struct link_range *ranges = NULL;
	size_t count = MIN(arrlenu(trace->frames), MAX_DEPTH);
	uint64_t end = 0;
	for (size_t i = 0; i < count; i++) {
		if (is_in_runtime(&trace->frames[i], &listed, &ranges))
			end = trace->frames[MIN(i + 1, count - 1)].cfa;
		else if (end)
			break;
	}
	arrfree(ranges);
	return end;
}

static bool is_being_handled(struct memory *memory, uint64_t header)
{
	uint64_t class = header && header % 8 == 0 ? memory_uint(memory, header, 8) : 0;
	return (class >> 8 == GNU_CLASS || class >> 8 == LLVM_CLASS) && (uint8_t) class <= 1 &&
	       memory_int(memory, header - layout_of(memory).handlers, 4) > 0;
}

static bool encloses(struct memory *memory, uint64_t outer, uint64_t inner)
{
	struct header_layout layout = layout_of(memory);
	uint64_t next = memory_word(memory, inner - layout.next);
	// It leads to the start of a header, whose size differs a little between the runtimes.
	return next && outer - next >= layout.type && outer - next <= layout.type + 16;
}

// The header that @pointer leads to, be it through the object or the start of the header. Or 0.
static uint64_t header_near(struct memory *memory, uint64_t pointer)
{
	uint64_t type = layout_of(memory).type;
	const uint64_t headers[] = { pointer, pointer - UNWIND_HEADER_BYTES, pointer + type,
				     pointer + type + 16 };
	for (size_t i = 0; i < ARRAY_SIZE(headers) && pointer; i++) {
		if (is_being_handled(memory, headers[i]))
			return headers[i];
	}
	return 0;
}

static uint64_t object_of(struct memory *memory, uint64_t header)
{
	uint64_t class = memory_uint(memory, header, 8);
	if (!(uint8_t) class)
		return header + UNWIND_HEADER_BYTES;
	// One from std::rethrow_exception() only points to the object.
	unsigned before_type = class >> 8 == LLVM_CLASS ? memory->arch->word_size : 0;
	return memory_word(memory, header - layout_of(memory).type - before_type);
}

// One that was thrown in a catch block leads to the one that was being handled. 0 if in doubt.
static uint64_t find_innermost(struct memory *memory, uint64_t start, uint64_t end)
{
	uint64_t found = 0;
	for (uint64_t at = start; at < end && at - start < MAX_SEARCHED_BYTES;
	     at += memory->arch->word_size) {
		uint64_t header = header_near(memory, memory_word(memory, at));
		if (header == found || !header || (found && encloses(memory, header, found)))
			continue;
		if (found && !encloses(memory, found, header) &&
		    object_of(memory, found) != object_of(memory, header))
			return 0;
		found = header;
	}
	return found;
}

static char *read_type_name(struct memory *memory, uint64_t type, char *buffer)
{
	memory_string(memory, memory_word(memory, type + memory->arch->word_size), buffer,
		      MAX_TEXT);
	return buffer + (buffer[0] == '*');
}

// These two classes keep their text first. A type with a single base has it after its name.
static bool has_standard_message(struct memory *memory, uint64_t type)
{
	unsigned word = memory->arch->word_size;
	char name[MAX_TEXT];
	for (unsigned i = 0; i < MAX_BASES; i++) {
		if (string_has_word("St13runtime_error St11logic_error",
				    read_type_name(memory, type, name)))
			return true;
		uint64_t type_of_type = memory_word(memory, memory_word(memory, type) - word);
		if (!strstr(read_type_name(memory, type_of_type, name), "__si_class_type_info"))
			return false;
		type = memory_word(memory, type + UINT64_C(2) * word);
	}
	return false;
}

void cxx_exception_find(struct memory *memory, const struct trace *trace, bool with_message,
			struct strings *pool, struct crash *crash)
{
	uint64_t end = find_end_of_runtime(trace);
	uint64_t header = end ? find_innermost(memory, trace->frames[0].cfa, end) : 0;
	if (!header)
		return;
	struct header_layout layout = layout_of(memory);
	uint64_t object = object_of(memory, header);
	uint64_t type = memory_word(memory, object - UNWIND_HEADER_BYTES - layout.type);
	char text[MAX_TEXT];
	SCOPED(free_pointer)
	char *name =
		cplus_demangle_v3(read_type_name(memory, type, text), DMGL_TYPES | DMGL_PARAMS);
	crash->exception = strings_add(pool, name);
	if (!name || !with_message || !has_standard_message(memory, type))
		return;
	memory_check(memory);
	memory_string(memory, memory_word(memory, object + memory->arch->word_size), text,
		      sizeof(text));
	crash->exception_message = memory_check(memory) ? strings_add(pool, text) : NULL;
}
