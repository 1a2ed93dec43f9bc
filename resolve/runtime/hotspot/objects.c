#include "resolve/runtime/hotspot/objects.h"

#include "resolve/base/scoped.h"
#include "resolve/runtime/hotspot/symbols.h"

#define MAX_ANCESTORS 64
#define MAX_FIELDS 256
#define MAX_TEXT 1024
#define ACCESS_STATIC 8
#define BYTE_ARRAY_SHAPE 0xc0000800U // A layout helper, less the size of the header.

// In JDK 17, a field has six numbers of 16 bits.
#define FIELD_BYTES UINT64_C(12)
#define FIELD_NAME 2
#define FIELD_OFFSET 8
// Later, each of these flags adds a number to it: an initial value, a signature, a group.
#define FIELD_EXTRAS 0x15
#define FIELD_IS_INJECTED 2

// With generations, ZGC keeps a colour in the low bits, which says how far to shift.
static uint64_t uncolour(const struct jvm *jvm, uint64_t pointer)
{
	if (!jvm->flags.uses_zgc || !jvm->flags.zgc_has_generations)
		return pointer;
	return pointer >> (12 + __builtin_ffs((int)(pointer >> 12 & 15)));
}

uint64_t java_object_of_handle(struct jvm *jvm, uint64_t address)
{
	return uncolour(jvm, jvm_word(jvm, jvm_word(jvm, address)));
}

static uint64_t widen(struct jvm *jvm, uint64_t narrow, uint64_t base, uint64_t shift)
{
	return narrow ? jvm_word(jvm, base) + (narrow << jvm_uint(jvm, shift, 4) % 32) : 0;
}

uint64_t java_object_follow(struct jvm *jvm, uint64_t object, uint64_t offset)
{
	const struct hotspot_statics *statics = &jvm->layout.statics;
	if (!object || !offset)
		return 0;
	return jvm->flags.compresses_oops ? widen(jvm, jvm_uint(jvm, object + offset, 4),
						  statics->oop_base, statics->oop_shift)
					  : uncolour(jvm, jvm_word(jvm, object + offset));
}

uint64_t java_object_class(struct jvm *jvm, uint64_t object)
{
	const struct hotspot_layout *layout = &jvm->layout;
	if (!jvm->flags.compresses_classes)
		return jvm_word(jvm, object + WORD);
	uint64_t narrow = jvm->flags.has_compact_headers
				  ? jvm_word(jvm, object) >> layout->at.header_class_shift
				  : jvm_uint(jvm, object + WORD, 4);
	return widen(jvm, narrow, layout->statics.class_base, layout->statics.class_shift);
}

bool java_class_extends(struct jvm *jvm, uint64_t class, uint64_t ancestor)
{
	for (int i = 0; class && class != ancestor && i < MAX_ANCESTORS; i++)
		class = jvm_word(jvm, class + jvm->layout.at.class_super);
	return class && class == ancestor;
}

uint64_t java_class_find_ancestor(struct jvm *jvm, uint64_t class, const char *name)
{
	for (int i = 0; class && i < MAX_ANCESTORS; i++) {
		SCOPED(free_pointer) char *found = java_class_name(jvm, class);
		if (found && strcmp(found, name) == 0)
			return class;
		class = jvm_word(jvm, class + jvm->layout.at.class_super);
	}
	return 0;
}

struct field {
	uint64_t name_index, offset;
	bool is_ours; // Of each object, and declared in Java.
};

static struct field read_fixed_field(struct cursor *table)
{
	uint64_t access = cursor_uint(table, FIELD_NAME);
	struct field field = { .name_index = cursor_uint(table, 2),
			       .is_ours = !(access & ACCESS_STATIC) };
	cursor_take(table, FIELD_OFFSET - FIELD_NAME - 2);
	field.offset = cursor_uint(table, 4) >> 2;
	return field;
}

static struct field read_packed_field(const struct jvm *jvm, struct cursor *stream)
{
	struct field field = { .name_index = jvm_unpack(jvm, stream) };
	jvm_unpack(jvm, stream);
	field.offset = jvm_unpack(jvm, stream);
	uint32_t access = jvm_unpack(jvm, stream);
	uint32_t flags = jvm_unpack(jvm, stream);
	field.is_ours = !(access & ACCESS_STATIC) && !(flags & FIELD_IS_INJECTED);
	for (int extras = __builtin_popcount(flags & FIELD_EXTRAS); extras; extras--)
		jvm_unpack(jvm, stream);
	return field;
}

uint64_t java_class_find_field(struct jvm *jvm, uint64_t class, const char *name)
{
	if (!class)
		return 0;
	bool is_packed = jvm->layout.major >= 21;
	uint64_t pool = jvm_word(jvm, class + jvm->layout.at.class_pool);
	uint64_t array = jvm_word(jvm, class + jvm->layout.at.class_fields);
	uint64_t size =
		MIN(jvm_uint(jvm, array, 4) * (is_packed ? 1 : 2), MAX_FIELDS * FIELD_BYTES);
	SCOPED(bytes_free) struct bytes table = jvm_copy(jvm, array + 4, array + 4 + size);
	struct cursor cursor = cursor_at(table, 0, false);
	// The stream starts with two counts.
	for (int i = 0; is_packed && i < 2; i++)
		jvm_unpack(jvm, &cursor);
	for (;;) {
		struct field field =
			is_packed ? read_packed_field(jvm, &cursor) : read_fixed_field(&cursor);
		if (cursor.failed)
			return 0;
		SCOPED(free_pointer)
		char *found = field.is_ours ? java_pool_symbol(jvm, pool, field.name_index) : NULL;
		if (found && strcmp(found, name) == 0)
			return field.offset;
	}
}

// Its characters are bytes of Latin-1, or units of UTF-16.
char *java_object_text(struct jvm *jvm, uint64_t object)
{
	struct java_fields *fields = &jvm->fields;
	uint64_t class = jvm_word(jvm, jvm->layout.statics.string_class);
	if (!object || java_object_class(jvm, object) != class)
		return NULL;
	if (!fields->string_value) {
		fields->string_value = java_class_find_field(jvm, class, "value");
		fields->string_coder = java_class_find_field(jvm, class, "coder");
	}
	uint64_t array = java_object_follow(jvm, object, fields->string_value);
	uint64_t shape =
		jvm_uint(jvm, java_object_class(jvm, array) + jvm->layout.at.class_shape, 4);
	uint64_t coder = jvm_uint(jvm, object + fields->string_coder, 1);
	if ((shape & 0xff00ffff) != BYTE_ARRAY_SHAPE || coder > 1)
		return NULL;
	uint64_t length_at = jvm->flags.has_compact_headers  ? 8
			     : jvm->flags.compresses_classes ? 12
							     : 16;
	size_t count = MIN(jvm_uint(jvm, array + length_at, 4) >> coder, MAX_TEXT);
	uint16_t units[MAX_TEXT];
	jvm_check(jvm);
	for (size_t i = 0; i < count; i++)
		units[i] = (uint16_t)jvm_uint(jvm, array + (shape >> 16 & 0xff) + (i << coder),
					      1U << coder);
	return jvm_check(jvm) ? java_text_from_units(units, count) : NULL;
}
