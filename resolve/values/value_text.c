#include "resolve/values/value_text.h"

#include <dwarf.h>
#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/values/text_values.h"
#include "resolve/values/types.h"

#define MAX_MEMBERS 32
#define MAX_ELEMENTS 16
#define MAX_LEVELS 3 // Of references, which damaged DWARF may have in a circle.
#define FLOAT_DIGITS 9
#define DOUBLE_DIGITS 17

// Some part of an object.
struct part {
	const struct object *object;
	Dwarf_Die type;
	uint64_t offset;
	unsigned first_bit, bits; // Of a bit field, counted in the target's order; else 0.
	unsigned level; // How many references were followed to it.
	bool is_nested;
};

static const char *write_part(FILE *stream, struct part part);

static const char *read_integer(struct part *part, bool is_signed, uint64_t *ret)
{
	uint64_t size =
		part->bits ? (part->first_bit + part->bits + 7) / 8 : type_size(&part->type);
	const char *missing = object_read_number(part->object, part->offset, size, ret);
	if (missing)
		return missing;
	unsigned bits = part->bits ?: 8 * (unsigned)size;
	unsigned above = part->object->thread->arch->big_endian
				 ? part->first_bit + 64 - 8 * (unsigned)size
				 : 64 - part->first_bit - bits;
	*ret = *ret << above >> (64 - bits);
	if (is_signed)
		*ret = (uint64_t)sign_extend(*ret, bits);
	return NULL;
}

static void write_integer(FILE *stream, uint64_t value, bool is_signed)
{
	if (is_signed)
		fprintf(stream, "%" PRId64, (int64_t)value);
	else
		fprintf(stream, "%" PRIu64, value);
}

// With the fewest digits that give the same number back.
static void write_float(FILE *stream, uint64_t bits, bool is_single)
{
	uint32_t narrow_bits = (uint32_t)bits;
	float narrow;
	double value;
	memcpy(&narrow, &narrow_bits, sizeof(narrow));
	memcpy(&value, &bits, sizeof(value));
	value = is_single ? (double)narrow : value;
	char text[32];
	for (int digits = is_single ? 6 : 15; digits <= (is_single ? FLOAT_DIGITS : DOUBLE_DIGITS);
	     digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (is_single ? strtof(text, NULL) == narrow : strtod(text, NULL) == value)
			break;
	}
	fputs(text, stream);
}

static bool is_signed_type(Dwarf_Die *type)
{
	unsigned encoding = die_number(type, DW_AT_encoding, 0);
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static const char *write_base(FILE *stream, struct part part)
{
	unsigned encoding = die_number(&part.type, DW_AT_encoding, 0);
	uint64_t size = type_size(&part.type);
	bool is_signed = is_signed_type(&part.type);
	bool is_float = encoding == DW_ATE_float && (size == 4 || size == 8);
	if (!is_signed && !is_float && encoding != DW_ATE_unsigned && encoding != DW_ATE_boolean &&
	    encoding != DW_ATE_unsigned_char && encoding != DW_ATE_UTF)
		return MISSING_UNSUPPORTED;
	uint64_t value;
	const char *missing = read_integer(&part, is_signed, &value);
	if (missing)
		return missing;
	if (is_float)
		write_float(stream, value, size == 4);
	else if (encoding == DW_ATE_boolean && value <= 1)
		fputs(value ? "true" : "false", stream);
	else
		write_integer(stream, value, is_signed);
	if ((type_is_character(&part.type) || encoding == DW_ATE_UTF) && value >= ' ' &&
	    value <= '~')
		fprintf(stream, " '%c'", (char)value);
	return NULL;
}

static const char *write_enumeration(FILE *stream, struct part part)
{
	Dwarf_Die underlying, entry;
	bool is_signed =
		is_signed_type(type_of(&part.type, &underlying) ? &underlying : &part.type);
	uint64_t value, constant;
	const char *missing = read_integer(&part, is_signed, &value);
	if (missing)
		return missing;
	for (int end = dwarf_child(&part.type, &entry); !end;
	     end = dwarf_siblingof(&entry, &entry)) {
		Dwarf_Attribute attribute;
		const char *name = dwarf_diename(&entry);
		if (constant_read(dwarf_attr(&entry, DW_AT_const_value, &attribute), &constant) &&
		    constant == value && name) {
			fprintf(stream, "%.200s", name);
			return NULL;
		}
	}
	write_integer(stream, value, is_signed);
	return NULL;
}

static const char *write_pointer(FILE *stream, struct part part, bool is_reference)
{
	const struct thread_state *thread = part.object->thread;
	struct object target = { .thread = thread, .in_memory = true };
	const char *missing = object_read_number(part.object, part.offset, thread->arch->word_size,
						 &target.address);
	if (missing)
		return missing;
	fprintf(stream, "%s0x%" PRIx64, is_reference ? "@" : "", target.address);
	struct part pointee = { &target, .level = part.level + 1, .is_nested = part.is_nested };
	uint8_t first;
	if (!type_of(&part.type, &pointee.type) || object_read(&target, 0, 1, &first))
		return NULL;
	if (is_reference && part.level < MAX_LEVELS) {
		fputs(": ", stream);
		if ((missing = write_part(stream, pointee)))
			fprintf(stream, "<%s>", missing);
	} else if (type_is_character(&pointee.type)) {
		fputc(' ', stream);
		text_value_write(stream, &target, 0, UNTIL_NUL, true);
	}
	return NULL;
}

// Keeps count of the parts of a struct or an array.
struct tally {
	unsigned count, known;
	const char *missing;
};

static void write_inner(FILE *stream, struct part part, struct tally *tally)
{
	part.is_nested = true;
	const char *missing = write_part(stream, part);
	if (missing)
		fprintf(stream, "<%s>", missing);
	tally->count++;
	tally->known += !missing;
	tally->missing = tally->missing ?: missing;
}

// DWARF 4 counts from the highest bit of the storage unit, and DWARF 5 from the struct's start.
static bool place_bit_field(Dwarf_Die *member, struct part *part)
{
	Dwarf_Attribute attribute;
	uint64_t first = 0;
	part->bits = die_number(member, DW_AT_bit_size, 0);
	if (constant_read(dwarf_attr(member, DW_AT_bit_offset, &attribute), &first)) {
		uint64_t unit = die_number(member, DW_AT_byte_size, 0) ?: type_size(&part->type);
		if (!part->object->thread->arch->big_endian)
			first = 8 * unit - first - part->bits;
	} else {
		constant_read(dwarf_attr(member, DW_AT_data_bit_offset, &attribute), &first);
	}
	part->offset += first / 8;
	part->first_bit = part->bits ? first % 8 : 0;
	return part->bits <= 64 && first <= UINT32_MAX;
}

static const char *write_struct(FILE *stream, struct part whole)
{
	struct tally tally = { 0 };
	Dwarf_Die member;
	bool has_more = whole.is_nested || dwarf_hasattr(&whole.type, DW_AT_declaration);
	fputc('{', stream);
	for (int end = dwarf_child(&whole.type, &member); !end && !has_more;
	     end = dwarf_siblingof(&member, &member)) {
		int tag = dwarf_tag(&member);
		struct part part = whole;
		has_more = tag == DW_TAG_variant_part ||
			   (tag == DW_TAG_member && tally.count == MAX_MEMBERS);
		if (has_more || (tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    tally.count == MAX_MEMBERS || !member_offset(&member, &part.offset) ||
		    !type_of(&member, &part.type) || !place_bit_field(&member, &part))
			continue;
		part.offset += whole.offset;
		const char *name = dwarf_diename(tag == DW_TAG_member ? &member : &part.type);
		fprintf(stream, "%s%.200s%s", tally.count ? ", " : "", name ?: "",
			name ? " = " : "");
		write_inner(stream, part, &tally);
	}
	fputs(!has_more ? "}" : tally.count ? ", ...}" : "...}", stream);
	return tally.known ? NULL : tally.missing;
}

static const char *write_array(FILE *stream, struct part whole)
{
	struct part part = whole;
	Dwarf_Die range;
	if (!type_of(&whole.type, &part.type) || dwarf_child(&whole.type, &range) != 0)
		return MISSING_UNSUPPORTED;
	bool is_flat = dwarf_siblingof(&range, &range) != 0;
	uint64_t size = type_size(&whole.type);
	uint64_t stride = type_size(&part.type);
	if (is_flat && size && type_is_character(&part.type))
		return text_value_write(stream, whole.object, whole.offset, size, true);
	if (!is_flat || !size || !stride || whole.is_nested) {
		fputs("{...}", stream);
		return NULL;
	}
	struct tally tally = { 0 };
	for (; tally.count < MIN(size / stride, MAX_ELEMENTS); part.offset += stride) {
		fputs(tally.count ? ", " : "{", stream);
		write_inner(stream, part, &tally);
	}
	fputs(tally.count < size / stride ? ", ...}" : "}", stream);
	return tally.known ? NULL : tally.missing;
}

static const char *write_part(FILE *stream, struct part part)
{
	enum string_layout layout;
	switch (dwarf_tag(&part.type)) {
	case DW_TAG_base_type:
		return write_base(stream, part);
	case DW_TAG_enumeration_type:
		return write_enumeration(stream, part);
	case DW_TAG_pointer_type:
		return write_pointer(stream, part, false);
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return write_pointer(stream, part, true);
	case DW_TAG_array_type:
		return write_array(stream, part);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		layout = string_layout_of(&part.type);
		return layout ? string_value_write(stream, part.object, part.offset, layout)
			      : write_struct(stream, part);
	default:
		return MISSING_UNSUPPORTED;
	}
}

const char *value_write(FILE *stream, const struct object *object, Dwarf_Die *type)
{
	return write_part(stream, (struct part){ .object = object, .type = *type });
}
