// Offsets count from the end of an object's header, and are those of CPython's own headers.
#include "resolve/runtime/python/objects.h"

#include "resolve/base/scoped.h"

#define MAX_MEMBERS (1 << 22)

enum {
	TYPE_NAME = 8,
	TYPE_BASIC_SIZE = 16,
	TYPE_FLAGS = 152,
	TYPE_DICT_OFFSET = 272,
	TEXT_STATE = 16,
	DICT_KEYS = 16,
	DICT_VALUES = 24,
	SET_MASK = 16,
	SET_TABLE = 24,
	LIST_ITEMS = 8,
	METHOD_SELF = 8,
};

enum {
	HAS_INLINE_VALUES = 1 << 2,
	HAS_MANAGED_DICT = 1 << 4,
	IS_INT = 1 << 24,
	IS_LIST = 1 << 25,
	IS_STR = 1 << 28,
	IS_DICT = 1 << 29,
};

static uint64_t field(struct python *python, uint64_t object, unsigned offset)
{
	return python_word(python, object + python->layout.header + offset);
}

uint64_t python_type_of(struct python *python, uint64_t object)
{
	return object && object % 8 == 0 ? python_word(python, object + python->layout.header - 8)
					 : 0;
}

static uint64_t type_field(struct python *python, uint64_t object, unsigned offset)
{
	uint64_t type = python_type_of(python, object);
	return type ? field(python, type, offset) : 0;
}

struct python_type_name python_type_name(struct python *python, uint64_t object)
{
	struct memory *memory = &python->runtime.memory;
	uint64_t type = python_type_of(python, object);
	struct python_type *known = &python->types[type % ARRAY_SIZE(python->types)];
	if (known->address != type || known->reading < memory->begun_in) {
		*known = (struct python_type){ type, memory->reading, { "" } };
		if (type)
			memory_string(memory, field(python, type, TYPE_NAME), known->name.text,
				      sizeof(known->name.text));
	}
	return known->name;
}

bool python_is(struct python *python, uint64_t object, const char *names)
{
	return string_has_word(names, python_type_name(python, object).text);
}

uint64_t python_basic_size(struct python *python, uint64_t object)
{
	return type_field(python, object, TYPE_BASIC_SIZE);
}

static char *put_utf8(char *out, uint32_t code)
{
	// Python keeps the bytes of a path that are no UTF-8 as these surrogates.
	if (code >= 0xdc80 && code <= 0xdcff) {
		*out++ = (char)code;
		return out;
	}
	return string_put_utf8(out, code);
}

// Where a str has its characters, and how wide they are.
static uint64_t find_characters(struct python *python, uint64_t object, unsigned *width)
{
	const struct python_layout *layout = &python->layout;
	struct memory *memory = &python->runtime.memory;
	// These bit fields follow two bits for interning, which without the GIL may be a whole
	// byte.
	bool own_byte = layout->header > 16 && layout->minor >= 14;
	unsigned skipped = own_byte ? 0 : 2;
	unsigned bits =
		(unsigned)memory_uint(memory, object + layout->header + TEXT_STATE + own_byte, 1);
	bool big = memory->arch->big_endian;
	*width = bits >> (big ? 5 - skipped : skipped) & 7;
	bool compact = bits >> (big ? 4 - skipped : skipped + 3) & 1;
	bool ascii = bits >> (big ? 3 - skipped : skipped + 4) & 1;
	unsigned short_head = layout->minor < 12 ? 32 : 24;
	unsigned long_head = layout->minor < 12 ? 56 : 40;
	return compact ? object + layout->header + (ascii ? short_head : long_head)
		       : field(python, object, long_head);
}

char *python_text_start(struct python *python, uint64_t object, size_t most, bool *cut)
{
	if (!(type_field(python, object, TYPE_FLAGS) & IS_STR))
		return NULL;
	unsigned width;
	uint64_t characters = find_characters(python, object, &width);
	uint64_t length = field(python, object, 0);
	*cut = length > most;
	length = MIN(length, most);
	uint8_t raw[4 * PYTHON_MAX_TEXT];
	if (length > PYTHON_MAX_TEXT || (width != 1 && width != 2 && width != 4) ||
	    !memory_read(&python->runtime.memory, characters, raw, length * width))
		return NULL;
	char *text = xmalloc(4 * length + 1);
	char *end = text;
	for (uint64_t i = 0; i < length; i++) {
		uint32_t code =
			width == 1 ? raw[i]
				   : (uint32_t)load_uint(raw + i * width, width,
							 python->runtime.memory.arch->big_endian);
		end = put_utf8(end, code);
	}
	*end = '\0';
	return text;
}

char *python_text(struct python *python, uint64_t object)
{
	bool cut = false;
	SCOPED(free_pointer) char *text = python_text_start(python, object, PYTHON_MAX_TEXT, &cut);
	return cut ? NULL : TAKE(text);
}

static bool equals(struct python *python, uint64_t object, const char *wanted)
{
	SCOPED(free_pointer)
	char *text =
		field(python, object, 0) == strlen(wanted) ? python_text(python, object) : NULL;
	return text && strcmp(text, wanted) == 0;
}

uint64_t python_integer(struct python *python, uint64_t object)
{
	if (!(type_field(python, object, TYPE_FLAGS) & IS_INT))
		return 0;
	// From 3.12 on, the count of its 30-bit digits shares a word with its sign.
	uint64_t digits = field(python, object, 0) >> (python->layout.minor < 12 ? 0 : 3);
	uint64_t value = 0;
	for (uint64_t i = digits <= 3 ? digits : 0; i--;)
		value = value << 30 | memory_uint(&python->runtime.memory,
						  object + python->layout.header + 8 + 4 * i, 4);
	return value;
}

uint64_t python_method_self(struct python *python, uint64_t method)
{
	return python_is(python, method, "method builtin_function_or_method builtin_method")
		       ? field(python, method, METHOD_SELF)
		       : 0;
}

uint64_t *python_members(struct python *python, uint64_t container)
{
	bool is_list = type_field(python, container, TYPE_FLAGS) & IS_LIST;
	if (!is_list && !python_is(python, container, "set"))
		return NULL;
	uint64_t count =
		is_list ? field(python, container, 0) : field(python, container, SET_MASK) + 1;
	uint64_t slots = field(python, container, is_list ? LIST_ITEMS : SET_TABLE);
	uint64_t *members = NULL;
	memory_check(&python->runtime.memory);
	for (uint64_t i = 0; count <= MAX_MEMBERS && i < count && !python->runtime.memory.failed;
	     i++) {
		// A set's slot has a hash too, which is -1 where a member has been removed.
		uint64_t member = python_word(python, slots + i * (is_list ? 8 : 16));
		if (member && (is_list || python_word(python, slots + i * 16 + 8) != UINT64_MAX))
			arrput(members, member);
	}
	return members;
}

// A PyDictKeysObject, whose entries follow its table of indices.
struct dict_keys {
	uint64_t first_key, count;
	unsigned stride;
};

static struct dict_keys read_keys(struct python *python, uint64_t keys)
{
	struct memory *memory = &python->runtime.memory;
	if (python->layout.minor < 11) {
		uint64_t size = python_word(python, keys + 8);
		unsigned index_bytes = size <= 0xff ? 1 : size <= 0xffff ? 2 : 4;
		return (struct dict_keys){ keys + 40 + size * index_bytes + 8,
					   python_word(python, keys + 32), 24 };
	}
	uint64_t entries = keys + 32 + (UINT64_C(1) << (memory_uint(memory, keys + 9, 1) & 63));
	// Where all keys are strings, the entries keep no hash.
	bool hashed = !memory_uint(memory, keys + 10, 1);
	return (struct dict_keys){ entries + (hashed ? 8 : 0), python_word(python, keys + 24),
				   hashed ? 24 : 16 };
}

// Instances of one class share their keys, and then each has an array of @values; else that is 0.
static struct python_item *list_items(struct python *python, uint64_t keys, uint64_t values)
{
	struct memory *memory = &python->runtime.memory;
	memory_check(memory);
	struct dict_keys table = read_keys(python, keys);
	if (values && python->layout.minor >= 13) {
		table.count = MIN(table.count, memory_uint(memory, values, 1));
		values += 8;
	}
	struct python_item *items = NULL;
	for (uint64_t i = 0; table.count <= MAX_MEMBERS && i < table.count && !memory->failed;
	     i++) {
		uint64_t entry = table.first_key + i * table.stride;
		struct python_item item = { python_word(python, entry),
					    python_word(python,
							values ? values + 8 * i : entry + 8) };
		if (item.key && item.value)
			arrput(items, item);
	}
	return items;
}

struct python_item *python_items(struct python *python, uint64_t dict)
{
	return type_field(python, dict, TYPE_FLAGS) & IS_DICT
		       ? list_items(python, field(python, dict, DICT_KEYS),
				    field(python, dict, DICT_VALUES))
		       : NULL;
}

// From 3.11 on an instance may have only values, and no dict until something asks for one.
static struct python_item *list_managed(struct python *python, uint64_t object, uint64_t flags)
{
	const struct python_layout *layout = &python->layout;
	uint64_t dict = python_word(python, object - (layout->header > 16 ? 8 : 24));
	uint64_t values = 0;
	if (layout->minor == 11) {
		values = python_word(python, object - 32);
	} else if (layout->minor == 12) {
		values = dict & 1 ? dict + 1 : 0;
	} else if (flags & HAS_INLINE_VALUES) {
		values = object + python_basic_size(python, object);
		values = memory_uint(&python->runtime.memory, values + 3, 1) ? values : 0;
	}
	unsigned shared_keys = layout->minor == 11 ? 856 : layout->minor < 15 ? 864 : 872;
	return values ? list_items(python, type_field(python, object, shared_keys), values)
		      : python_items(python, dict);
}

// Takes @items.
static uint64_t find_value(struct python *python, struct python_item *items, const char *name)
{
	uint64_t value = 0;
	for (size_t i = 0; i < arrlenu(items) && !value; i++)
		value = equals(python, items[i].key, name) ? items[i].value : 0;
	arrfree(items);
	return value;
}

uint64_t python_attribute(struct python *python, uint64_t object, const char *name)
{
	uint64_t flags = type_field(python, object, TYPE_FLAGS);
	if (python->layout.minor >= 11 && flags & HAS_MANAGED_DICT)
		return find_value(python, list_managed(python, object, flags), name);
	int64_t offset = (int64_t)type_field(python, object, TYPE_DICT_OFFSET);
	return offset > 0 ? find_value(python,
				       python_items(python,
						    python_word(python, object + (uint64_t)offset)),
				       name)
			  : 0;
}

uint64_t python_global(struct python *python, uint64_t interpreter, const char *module,
		       const char *name)
{
	uint64_t modules = python_word(python, interpreter + python->layout.interpreter.modules);
	return python_attribute(python, find_value(python, python_items(python, modules), module),
				name);
}
