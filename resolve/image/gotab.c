// The layouts are those of pcHeader, _func, moduledata and inlinedCall in Go's runtime.
#include "resolve/image/gotab.h"

#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/image/sections.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_TOP_FRAME 1
#define FLAG_SP_WRITE 2
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_OFFSET UINT32_MAX
#define CHECKED_FUNCTIONS 64 // Spread over the table.
#define BUILD_INFO_HEADER 32

// Byte offsets in a function's record.
enum {
	FUNC_ENTRY = 0,
	FUNC_NAME = 4,
	FUNC_SP = 16,
	FUNC_FILE = 20,
	FUNC_LINE = 24,
	FUNC_PCDATA = 28,
	FUNC_UNIT = 32
};

// Word indexes in the runtime's module data.
enum {
	MODULE_NAMES = 1,
	MODULE_MIN_PC = 20,
	MODULE_MAX_PC = 21,
	MODULE_TEXT = 22,
	// It moves with no change of the magic number: 38 in Go 1.18, 40 in 1.20 and 43 in 1.27.
	MODULE_GOFUNC_FIRST = 38,
	MODULE_GOFUNC_LAST = 63
};

static uint64_t number_at(const struct arch *arch, struct bytes bytes, uint64_t offset,
			  unsigned size)
{
	struct cursor cursor = cursor_at(bytes, offset, arch->big_endian);
	uint64_t value = cursor_uint(&cursor, size);
	return cursor.failed ? NO_OFFSET : value;
}

static uint32_t u32_at(const struct gotab *table, struct bytes bytes, uint64_t offset)
{
	return (uint32_t)number_at(table->arch, bytes, offset, 4);
}

// NULL unless a whole string starts at @offset.
static const char *string_at(struct bytes strings, uint64_t offset)
{
	struct cursor cursor = cursor_at(strings, offset, false);
	const char *text = cursor_string(&cursor);
	return text && text[0] && (offset == 0 || text[-1] == '\0') ? text : NULL;
}

static struct bytes next_part(const struct gotab *table, struct cursor *header)
{
	uint64_t offset = cursor_uint(header, table->arch->word_size);
	header->failed |= offset > header->bytes.size;
	if (header->failed)
		return (struct bytes){ 0 };
	return (struct bytes){ header->bytes.data + offset, header->bytes.size - offset };
}

bool gotab_parse(const struct arch *arch, struct bytes table, struct gotab *ret)
{
	struct cursor header = cursor_at(table, 0, arch->big_endian);
	uint64_t magic = cursor_uint(&header, 4);
	*ret = (struct gotab){ .arch = arch, .since_1_20 = magic == MAGIC_1_20 };
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_uint(&header, 2) != 0)
		return false;
	ret->quantum = (unsigned)cursor_uint(&header, 1);
	if (cursor_uint(&header, 1) != arch->word_size || (ret->quantum != 1 && ret->quantum != 4))
		return false;
	ret->count = cursor_uint(&header, arch->word_size);
	cursor_take(&header, arch->word_size);
	ret->text.v = cursor_uint(&header, arch->word_size);
	ret->names = next_part(ret, &header);
	ret->units = next_part(ret, &header);
	ret->files = next_part(ret, &header);
	ret->values = next_part(ret, &header);
	ret->functions = next_part(ret, &header);
	return !header.failed && ret->count < ret->functions.size / 8;
}

// lld leaves the pointers of a PIE zero in the file: only their relocations have the values.
struct pointers {
	const struct image *image;
	Elf_Data *relocations;
};

static uint64_t pointer_at(struct pointers pointers, uint64_t address)
{
	GElf_Rela relocation;
	const struct arch *arch = pointers.image->arch;
	uint64_t value =
		number_at(arch, image_bytes_at(pointers.image, (struct link_addr){ address }), 0,
			  arch->word_size);
	for (int i = 0; !value && gelf_getrela(pointers.relocations, i, &relocation); i++) {
		if (relocation.r_offset == address)
			value = (uint64_t)relocation.r_addend;
	}
	return value;
}

// Module data has no symbol once stripped, but it starts with pointers to the table and its names.
static uint64_t find_module_data(struct pointers pointers, uint64_t header, uint64_t names)
{
	const struct image *image = pointers.image;
	unsigned word = image->arch->word_size;
	uint64_t to_names = (uint64_t)MODULE_NAMES * word;
	vec_each(segment, image->segments) {
		struct bytes data = image_bytes_at(image, segment->start);
		for (uint64_t at = -segment->start.v % word; segment->writable && at < data.size;
		     at += word) {
			if (number_at(image->arch, data, at, word) == header &&
			    number_at(image->arch, data, at + to_names, word) == names)
				return segment->start.v + at;
		}
	}
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(pointers.relocations, i, &relocation); i++) {
		if ((uint64_t)relocation.r_addend == header)
			return pointer_at(pointers, relocation.r_offset + to_names) == names
				       ? relocation.r_offset
				       : 0;
	}
	return 0;
}

static uint32_t field(const struct gotab *table, const struct go_function *function,
		      uint64_t offset)
{
	return u32_at(table, table->functions, function->record + offset);
}

// The fixed part of a record ends with its ID, flags, a pad byte and the count of funcdata.
static uint64_t fixed_size(const struct gotab *table)
{
	return table->since_1_20 ? 44 : 40;
}

static unsigned byte_field(const struct gotab *table, const struct go_function *function,
			   unsigned from_end)
{
	uint64_t offset = function->record + fixed_size(table) - from_end;
	return (uint8_t)number_at(table->arch, table->functions, offset, 1);
}

// A last entry marks the end of the text.
static uint64_t start_of(const struct gotab *table, uint64_t index)
{
	return table->text.v + u32_at(table, table->functions, index * 8);
}

static bool function_at(const struct gotab *table, uint64_t index, struct go_function *ret)
{
	ret->range =
		(struct link_range){ { start_of(table, index) }, { start_of(table, index + 1) } };
	ret->record = u32_at(table, table->functions, index * 8 + 4);
	ret->name = string_at(table->names, field(table, ret, FUNC_NAME));
	unsigned flags = byte_field(table, ret, 3);
	ret->outermost = flags & FLAG_TOP_FRAME;
	ret->moves_sp = flags & FLAG_SP_WRITE;
	ret->id = (uint8_t)byte_field(table, ret, 4);
	return ret->name;
}

bool go_function_is_injected(const struct go_function *function)
{
	return string_has_word("runtime.asyncPreempt runtime.sigpanic runtime.debugCallV2",
			       function->name);
}

bool gotab_find_name(const struct gotab *table, const char *name, struct go_function *ret)
{
	for (uint64_t i = 0; i < table->count; i++) {
		if (function_at(table, i, ret) && strcmp(ret->name, name) == 0)
			return true;
	}
	return false;
}

bool gotab_find(const struct gotab *table, struct link_addr address, struct go_function *ret)
{
	uint64_t offset = address.v - table->text.v;
	uint64_t low = 0;
	uint64_t high = table->count + 1;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (u32_at(table, table->functions, middle * 8) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && low <= table->count && function_at(table, low - 1, ret);
}

// Tables of values by pc are runs of a zigzag value delta and a pc delta. -1 means none.
static int32_t value_at(const struct gotab *table, const struct go_function *function,
			uint32_t offset, struct link_addr address)
{
	struct cursor cursor = cursor_at(table->values, offset, false);
	uint64_t pc = function->range.start.v;
	uint32_t value = UINT32_MAX;
	for (bool first = true; offset && !cursor.failed; first = false) {
		uint32_t delta = (uint32_t)cursor_uleb(&cursor);
		if (!delta && !first)
			break;
		value += (delta >> 1) ^ -(delta & 1);
		pc += cursor_uleb(&cursor) * table->quantum;
		if (address.v < pc)
			return (int32_t)value;
	}
	return -1;
}

int32_t gotab_frame_size(const struct gotab *table, const struct go_function *function,
			 struct link_addr address)
{
	return value_at(table, function, field(table, function, FUNC_SP), address);
}

static struct source_frame position(const struct gotab *table, const struct go_function *function,
				    struct link_addr address)
{
	int32_t file = value_at(table, function, field(table, function, FUNC_FILE), address);
	int32_t line = value_at(table, function, field(table, function, FUNC_LINE), address);
	if (file < 0 || line <= 0)
		return (struct source_frame){ 0 };
	uint64_t index = (uint64_t)field(table, function, FUNC_UNIT) + (uint64_t)file;
	const char *name = string_at(table->files, u32_at(table, table->units, index * 4));
	return (struct source_frame){ .file = name, .line = name ? (unsigned)line : 0 };
}

static int32_t inline_index(const struct gotab *table, const struct go_function *function,
			    struct link_addr address)
{
	if (field(table, function, FUNC_PCDATA) <= PCDATA_INLINE_INDEX)
		return -1;
	uint32_t offset =
		field(table, function, fixed_size(table) + UINT64_C(4) * PCDATA_INLINE_INDEX);
	return value_at(table, function, offset, address);
}

// An offset into the table's function data, or NO_OFFSET if nothing is inlined into @function.
static uint32_t inline_tree(const struct gotab *table, const struct go_function *function)
{
	if (byte_field(table, function, 1) <= FUNCDATA_INLINE_TREE)
		return NO_OFFSET;
	uint64_t slot = (uint64_t)field(table, function, FUNC_PCDATA) + FUNCDATA_INLINE_TREE;
	return field(table, function, fixed_size(table) + 4 * slot);
}

// Names the inlined call at @index, and moves @address to its call site.
static const char *inlined_call(const struct gotab *table, const struct go_function *function,
				int32_t index, struct link_addr *address)
{
	uint64_t call = inline_tree(table, function) +
			(table->since_1_20 ? 16 * (uint64_t)index + 4 : 20 * (uint64_t)index + 12);
	address->v = function->range.start.v + u32_at(table, table->function_data, call + 4);
	if (address->v >= function->range.end.v)
		return NULL;
	return string_at(table->names, u32_at(table, table->function_data, call));
}

size_t gotab_source(const struct gotab *table, const struct go_function *function,
		    struct link_addr address, struct source_frame *frames)
{
	for (size_t count = 0; count < MAX_INLINE_DEPTH; count++) {
		frames[count] = position(table, function, address);
		int32_t index = inline_index(table, function, address);
		if (index < 0)
			return count + 1;
		frames[count].function = inlined_call(table, function, index, &address);
		if (!frames[count].function)
			break;
	}
	return 0;
}

// Each function's record repeats where the function starts.
static bool records_agree(const struct gotab *table)
{
	for (uint64_t i = 0; i < table->count; i += table->count / CHECKED_FUNCTIONS + 1) {
		struct go_function function;
		function_at(table, i, &function);
		if (table->text.v + field(table, &function, FUNC_ENTRY) != function.range.start.v ||
		    function.range.end.v < function.range.start.v)
			return false;
	}
	return true;
}

// The first call of a tree is made by the function itself, in its own code, and has a name.
static bool inline_trees_agree(const struct gotab *table)
{
	unsigned trees = 0;
	unsigned checked = 0; // Zeros would pass, so they do not count.
	for (uint64_t i = 0; i < table->count && checked < CHECKED_FUNCTIONS; i++) {
		struct go_function function;
		struct link_addr site;
		if (!function_at(table, i, &function) || inline_tree(table, &function) == NO_OFFSET)
			continue;
		if (!inlined_call(table, &function, 0, &site) ||
		    inline_index(table, &function, site) >= 0)
			return false;
		trees++;
		checked += site.v != function.range.start.v;
	}
	return checked || (!trees && table->function_data.size);
}

static bool read_module_data(const struct image *image, Elf *elf, struct gotab *table,
			     uint64_t header, uint64_t names)
{
	struct pointers pointers = { image,
				     elf_getdata(section_find(elf, ".rela.dyn", NULL), NULL) };
	uint64_t module = find_module_data(pointers, header, names);
	if (!module)
		return table->text.v;
	uint64_t word = image->arch->word_size;
	table->module_data.v = module;
	table->text.v = pointer_at(pointers, module + MODULE_TEXT * word);
	if (pointer_at(pointers, module + MODULE_MIN_PC * word) != start_of(table, 0) ||
	    pointer_at(pointers, module + MODULE_MAX_PC * word) != start_of(table, table->count))
		return false;
	for (uint64_t index = MODULE_GOFUNC_FIRST; index <= MODULE_GOFUNC_LAST; index++) {
		struct link_addr base = { pointer_at(pointers, module + index * word) };
		table->function_data = image_bytes_at(image, base);
		if (inline_trees_agree(table))
			return true;
	}
	table->function_data = (struct bytes){ 0 };
	return true;
}

bool gotab_open(const struct image *image, Elf *elf, struct gotab *ret)
{
	// An external linker folds the table of a PIE into .data.rel.ro, where it has to be sought.
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	if (!section_find(elf, ".go.buildinfo", NULL))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		GElf_Shdr section;
		if (!section_find(elf, homes[i], &section))
			continue;
		struct bytes bytes = image_bytes_at(image, (struct link_addr){ section.sh_addr });
		for (uint64_t at = 0; at < MIN(bytes.size, section.sh_size); at += 4) {
			struct bytes table = { bytes.data + at, bytes.size - at };
			if (!gotab_parse(image->arch, table, ret))
				continue;
			uint64_t header = section.sh_addr + at;
			return records_agree(ret) &&
			       read_module_data(image, elf, ret, header,
						header + (uint64_t)(ret->names.data - table.data));
		}
	}
	return false;
}

bool gotab_release_name(const struct image *image, Elf *elf, struct go_release *ret)
{
	GElf_Shdr section;
	if (!section_find(elf, ".go.buildinfo", &section))
		return false;
	// From Go 1.18 on, the name follows the header, after its length.
	struct cursor cursor =
		cursor_at(image_bytes_at(image, (struct link_addr){ section.sh_addr }),
			  BUILD_INFO_HEADER, false);
	uint64_t length = cursor_uleb(&cursor);
	const uint8_t *name = cursor_take(&cursor, length);
	*ret = (struct go_release){ "this release of Go" };
	if (name && length > 2 && length < sizeof(ret->name) && memcmp(name, "go", 2) == 0)
		snprintf(ret->name, sizeof(ret->name), "%.*s", (int)length, name);
	return true;
}
