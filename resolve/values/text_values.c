#include "resolve/values/text_values.h"

#include <dwarf.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/values/types.h"

#define MAX_TEXT_BYTES 200

static void write_escaped(FILE *stream, uint8_t byte)
{
	static const char plain[] = "\"\\\n\r\t";
	const char *special = byte ? strchr(plain, byte) : NULL;
	if (special)
		fprintf(stream, "\\%c", "\"\\nrt"[special - plain]);
	else if (byte < ' ' || byte == 0x7f)
		fprintf(stream, "\\x%02x", byte);
	else
		fputc(byte, stream);
}

const char *text_value_write(FILE *stream, const struct object *object, uint64_t offset,
			     uint64_t length, bool ends_at_nul)
{
	uint8_t text[MAX_TEXT_BYTES + 1];
	size_t size = object_read_some(object, offset, MIN(length, sizeof(text)), text);
	if (!size && length)
		return object_read(object, offset, 1, text);
	const uint8_t *nul = ends_at_nul && size ? memchr(text, '\0', size) : NULL;
	if (nul)
		length = (uint64_t)(nul - text);
	size = MIN(MIN(size, length), MAX_TEXT_BYTES);
	fputc('"', stream);
	for (size_t i = 0; i < size; i++)
		write_escaped(stream, text[i]);
	fputs(size < length ? "\"..." : "\"", stream);
	return NULL;
}

// clang only declares std::string, so the library is told by its inline namespace.
static enum string_layout layout_by_namespace(Dwarf_Die *type)
{
	SCOPED(free_pointer) Dwarf_Die *scopes = NULL;
	const char *name =
		dwarf_getscopes_die(type, &scopes) > 1 ? dwarf_diename(&scopes[1]) : NULL;
	if (name && strcmp(name, "__cxx11") == 0)
		return STRING_POINTER_FIRST;
	return name && strcmp(name, "__1") == 0 ? STRING_LIBCXX : STRING_NONE;
}

static enum string_layout layout_by_members(Dwarf_Die *type)
{
	Dwarf_Die member, first;
	uint64_t offset;
	for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
		if (dwarf_tag(&member) == DW_TAG_member && member_offset(&member, &offset) &&
		    !offset && type_of(&member, &first))
			return dwarf_tag(&first) == DW_TAG_pointer_type ? STRING_POINTER_FIRST
									: STRING_LENGTH_FIRST;
	}
	return STRING_NONE;
}

enum string_layout string_layout_of(Dwarf_Die *type)
{
	const char *name = dwarf_diename(type) ?: "";
	// Another allocator may add members.
	if (string_starts_with(name,
			       "basic_string<char, std::char_traits<char>, std::allocator<char>") ||
	    string_starts_with(
		    name,
		    "basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char>"))
		return layout_by_namespace(type);
	if (strcmp(name, "&str") == 0 || strcmp(name, "&mut str") == 0 ||
	    string_starts_with(name, "basic_string_view<char,"))
		return layout_by_members(type);
	return STRING_NONE;
}

const char *string_value_write(FILE *stream, const struct object *object, uint64_t offset,
			       enum string_layout layout)
{
	const struct arch *arch = object->thread->arch;
	uint64_t word = arch->word_size;
	uint64_t pointer_at = layout == STRING_POINTER_FIRST ? 0 : word;
	uint64_t length_at = word - pointer_at;
	uint64_t length;
	const char *missing;
	if (layout == STRING_LIBCXX) {
		if ((missing = object_read_number(object, offset, 1, &length)))
			return missing;
		if (!(length & (arch->big_endian ? 0x80 : 1)))
			return text_value_write(stream, object, offset + 1,
						MIN(length >> !arch->big_endian, 3 * word - 1),
						false);
		length_at = word;
		pointer_at = 2 * word;
	}
	struct object text = { .thread = object->thread, .in_memory = true };
	missing = object_read_number(object, offset + pointer_at, word, &text.address)
			  ?: object_read_number(object, offset + length_at, word, &length);
	return missing ?: text_value_write(stream, &text, 0, length, false);
}
