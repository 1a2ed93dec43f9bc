// Values of the built-in types are written much as repr() would. No code of the target's is run.
#include "resolve/runtime/python/locals.h"

#include <inttypes.h>
#include <stdio.h>

#include "resolve/base/memory_stream.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/python/objects.h"

#define MAX_VARIABLES 256
#define MAX_CHARACTERS 200
#define MAX_MEMBERS 8
#define TAKES_ARGS 4
#define TAKES_KWARGS 8
#define CELL_OR_FREE 0xc0

static uint64_t tuple_item(struct python *python, uint64_t tuple, uint64_t index)
{
	// From 3.14 on, a tuple keeps its hash.
	return python_word(python, tuple + python->layout.header +
					   (python->layout.minor < 14 ? 8 : 16) + 8 * index);
}

static bool write_integer(FILE *stream, struct python *python, uint64_t object)
{
	int64_t size = (int64_t)python_word(python, object + python->layout.header);
	bool negative = python->layout.minor < 12 ? size < 0 : (size & 3) == 2;
	uint64_t digits = python->layout.minor >= 12 ? (uint64_t)size >> 3
			  : negative		     ? -(uint64_t)size
						     : (uint64_t)size;
	uint64_t value = 0;
	for (uint64_t i = MIN(digits, 4); i--;) {
		if (value >> 34)
			return false;
		value = value << 30 | memory_uint(&python->runtime.memory,
						  object + python->layout.header + 8 + 4 * i, 4);
	}
	return fprintf(stream, "%s%" PRIu64, negative ? "-" : "", value) > 0 && digits < 4;
}

static void write_float(FILE *stream, uint64_t bits)
{
	double value;
	memcpy(&value, &bits, sizeof(value));
	char text[40];
	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	fprintf(stream, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

static void write_quoted(FILE *stream, const uint8_t *text, size_t length, bool is_bytes, bool cut)
{
	fputs(is_bytes ? "b'" : "'", stream);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\n')
			fputs("\\n", stream);
		else if (text[i] < ' ' || text[i] == 0x7f || (is_bytes && text[i] > 0x7f))
			fprintf(stream, "\\x%02x", text[i]);
		else
			fprintf(stream, "%s%c", text[i] == '\'' || text[i] == '\\' ? "\\" : "",
				text[i]);
	}
	fputs(cut ? "'..." : "'", stream);
}

static bool write_text(FILE *stream, struct python *python, uint64_t object)
{
	bool cut;
	SCOPED(free_pointer) char *text = python_text_start(python, object, MAX_CHARACTERS, &cut);
	if (text)
		write_quoted(stream, (const uint8_t *)text, strlen(text), false, cut);
	return text;
}

static void write_bytes(FILE *stream, struct python *python, uint64_t object)
{
	uint8_t bytes[MAX_CHARACTERS];
	uint64_t size = python_word(python, object + python->layout.header);
	memory_read(&python->runtime.memory, object + python->layout.header + 16, bytes,
		    MIN(size, sizeof(bytes)));
	write_quoted(stream, bytes, MIN(size, sizeof(bytes)), true, size > sizeof(bytes));
}

// Any other object is given by its type and address. False if its value cannot be told.
static bool write_plain(FILE *stream, struct python *python, uint64_t object)
{
	struct python_type_name type = python_type_name(python, object);
	if (strcmp(type.text, "int") == 0)
		return write_integer(stream, python, object);
	if (strcmp(type.text, "str") == 0)
		return write_text(stream, python, object);
	if (strcmp(type.text, "NoneType") == 0)
		fputs("None", stream);
	else if (strcmp(type.text, "bool") == 0)
		fputs(python_integer(python, object) ? "True" : "False", stream);
	else if (strcmp(type.text, "float") == 0)
		write_float(stream, python_word(python, object + python->layout.header));
	else if (strcmp(type.text, "bytes") == 0)
		write_bytes(stream, python, object);
	else
		fprintf(stream, "<%s at 0x%" PRIx64 ">", type.text, object);
	return type.text[0];
}

static bool write_sequence(FILE *stream, struct python *python, uint64_t object, bool is_tuple)
{
	uint64_t count = python_word(python, object + python->layout.header);
	uint64_t items = is_tuple ? 0 : python_word(python, object + python->layout.header + 8);
	bool known = true;
	fputc(is_tuple ? '(' : '[', stream);
	for (uint64_t i = 0; i < MIN(count, MAX_MEMBERS); i++) {
		fputs(i ? ", " : "", stream);
		known &= write_plain(stream, python,
				     is_tuple ? tuple_item(python, object, i)
					      : python_word(python, items + 8 * i));
	}
	fprintf(stream, "%s%c",
		count > MAX_MEMBERS	 ? ", ..."
		: is_tuple && count == 1 ? ","
					 : "",
		is_tuple ? ')' : ']');
	return known;
}

// A larger one is not read, since its thread may be stopped meanwhile.
static bool write_dict(FILE *stream, struct python *python, uint64_t object)
{
	uint64_t count = python_word(python, object + python->layout.header);
	if (count > MAX_MEMBERS)
		return fprintf(stream, "<dict of %" PRIu64 " items>", count) > 0;
	struct python_item *items = python_items(python, object);
	bool known = arrlenu(items) == count;
	fputc('{', stream);
	for (size_t i = 0; known && i < count; i++) {
		fputs(i ? ", " : "", stream);
		known &= write_plain(stream, python, items[i].key);
		fputs(": ", stream);
		known &= write_plain(stream, python, items[i].value);
	}
	fputc('}', stream);
	arrfree(items);
	return known;
}

// NULL if it cannot be told. The caller frees it.
static char *format_value(struct python *python, uint64_t object)
{
	char *text = NULL;
	size_t size;
	FILE *stream = memory_stream_open(&text, &size);
	memory_check(&python->runtime.memory);
	bool known =
		python_is(python, object, "dict") ? write_dict(stream, python, object)
		: python_is(python, object, "list tuple")
			? write_sequence(stream, python, object, python_is(python, object, "tuple"))
			: write_plain(stream, python, object);
	memory_stream_close(stream);
	if (!memory_check(&python->runtime.memory) || !known)
		free(TAKE(text));
	return text;
}

static struct variable read_variable(struct python *python, uint64_t object, struct strings *pool)
{
	struct variable variable = { .type = strings_add(pool,
							 python_type_name(python, object).text) };
	SCOPED(free_pointer) char *value = format_value(python, object);
	variable.value = strings_add(pool, value);
	variable.missing = value ? NULL : MISSING_UNSUPPORTED;
	if (!value || !python_is(python, object, "list dict"))
		return variable;
	// Another thread may be changing it.
	memory_refresh(&python->runtime.memory);
	SCOPED(free_pointer) char *again = format_value(python, object);
	return again && strcmp(value, again) == 0
		       ? variable
		       : (struct variable){ .type = variable.type,
					    .missing = MISSING_NOT_CAPTURED };
}

// These fields of a code object keep their distance from those that the layout has.
static uint64_t count_arguments(struct python *python, uint64_t code)
{
	struct memory *memory = &python->runtime.memory;
	unsigned minor = python->layout.minor;
	uint64_t first_line = code + python->layout.code.first_line;
	uint64_t positional = first_line - (minor < 11 ? 24 : 16);
	uint64_t flags = memory_uint(memory,
				     first_line - (minor < 11	 ? 4
						   : minor == 11 ? 24
								 : 20),
				     4);
	return memory_uint(memory, positional, 4) + memory_uint(memory, positional + 8, 4) +
	       !!(flags & TAKES_ARGS) + !!(flags & TAKES_KWARGS);
}

const struct variable *python_read_locals(struct python *python, uint64_t frame,
					  struct variable_store *store)
{
	const struct python_layout *layout = &python->layout;
	uint64_t code = python_word(python, frame + layout->frame.code) & ~UINT64_C(3);
	uint64_t names =
		python_word(python, code + layout->code.file - (layout->minor < 11 ? 32 : 16));
	uint64_t kinds = layout->minor < 11 ? 0
					    : python_word(python, code + layout->code.file - 8) +
						      layout->header + 16;
	uint64_t count =
		python_is(python, names, "tuple") ? python_word(python, names + layout->header) : 0;
	uint64_t arguments = count_arguments(python, code);
	struct variable *variables = NULL;
	for (uint64_t i = 0; i < MIN(count, MAX_VARIABLES); i++) {
		uint64_t object =
			python_word(python, frame + layout->frame.locals + 8 * i) & ~UINT64_C(3);
		if (kinds && memory_uint(&python->runtime.memory, kinds + i, 1) & CELL_OR_FREE &&
		    python_is(python, object, "cell"))
			object = python_word(python, object + layout->header);
		SCOPED(free_pointer)
		char *name = object ? python_text(python, tuple_item(python, names, i)) : NULL;
		if (!name)
			continue;
		struct variable variable = read_variable(python, object, &store->pool);
		variable.name = strings_add(&store->pool, name);
		variable.is_argument = i < arguments;
		arrput(variables, variable);
	}
	memory_check(&python->runtime.memory);
	return variable_store_keep(store, variables);
}
