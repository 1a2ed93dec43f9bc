#include "sampler/saved/fields.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define MILLION 1e6

static const char *member_of(const struct field *field, const void *object)
{
	return (const char *)object + field->offset;
}

static uint64_t number_of(const struct field *field, const void *object)
{
	if (!object)
		return 0;
	if (field->type == FIELD_MILLIONTHS)
		return (uint64_t)(*(const double *)member_of(field, object) * MILLION + 0.5);
	return load_uint(member_of(field, object), (unsigned)field->size, HOST_BIG_ENDIAN);
}

static const char *text_of(const struct field *field, const void *object)
{
	if (!object)
		return "";
	const char *member = member_of(field, object);
	return field->type == FIELD_CHARS ? member : *(const char *const *)member ?: "";
}

static void put_words(struct proto *message, const struct field *field, uint64_t flags)
{
	SCOPED(free_pointer) char *words = xstrdup("");
	for (unsigned flag = 1; flag && flag <= flags; flag <<= 1) {
		if (flags & flag)
			words = reconcat(words, words, *words ? " " : "", field->word(flag), NULL);
	}
	proto_put_string(message, field->number, words);
}

static void put_field(struct proto *message, const struct field *field, const void *object,
		      const void *before)
{
	if (field->type == FIELD_TEXT || field->type == FIELD_CHARS) {
		if (strcmp(text_of(field, object), text_of(field, before)) != 0)
			proto_put_string(message, field->number, text_of(field, object));
		return;
	}
	uint64_t value = number_of(field, object);
	if (value == number_of(field, before))
		return;
	if (field->type == FIELD_WORD)
		proto_put_string(message, field->number, field->word((unsigned)value));
	else if (field->type == FIELD_WORDS)
		put_words(message, field, value);
	else
		proto_put_any_number(message, field->number, value > field->limit ? 0 : value);
}

void fields_put(struct proto *message, const struct field *table, const void *object,
		const void *before)
{
	for (const struct field *field = table; field->number; field++)
		put_field(message, field, object, before);
}

unsigned word_find(word_function *word, struct bytes name, unsigned fallback)
{
	for (unsigned value = 0; word(value); value++) {
		const char *known = word(value);
		if (strlen(known) == name.size && memcmp(known, name.data, name.size) == 0)
			return value;
	}
	return fallback;
}

const char *fields_text(struct bytes bytes, struct strings *pool)
{
	const char *text = (const char *)bytes.data;
	size_t length = bytes.size ? strnlen(text, bytes.size) : 0;
	return length ? strings_add_bytes(pool, text, length) : NULL;
}

static uint64_t find_flags(const struct field *field, const char *words)
{
	uint64_t flags = 0;
	for (unsigned flag = 1; words && field->word(flag); flag <<= 1)
		flags |= string_has_word(words, field->word(flag)) ? flag : 0;
	return flags;
}

static bool take_field(const struct field *field, const struct proto_field *read, uint8_t *member,
		       struct strings *pool)
{
	unsigned size = (unsigned)field->size;
	switch (field->type) {
	case FIELD_NUMBER:
		store_uint(member, size, HOST_BIG_ENDIAN, MIN(read->value, field->limit));
		return read->value <= field->limit;
	case FIELD_MILLIONTHS:
		*(double *)member = (double)read->value / MILLION;
		return read->value <= field->limit;
	case FIELD_TEXT:
		*(const char **)member = fields_text(read->bytes, pool);
		break;
	case FIELD_CHARS:
		memset(member, 0, size);
		if (read->bytes.size)
			memcpy(member, read->bytes.data, MIN(read->bytes.size, size - 1));
		break;
	case FIELD_WORD:
		store_uint(member, size, HOST_BIG_ENDIAN,
			   word_find(field->word, read->bytes, (unsigned)field->limit));
		break;
	case FIELD_WORDS:
		store_uint(member, size, HOST_BIG_ENDIAN,
			   find_flags(field, fields_text(read->bytes, pool)));
		break;
	}
	return true;
}

bool fields_take(const struct field *table, const struct proto_field *read, void *object,
		 struct strings *pool)
{
	for (const struct field *field = table; field->number; field++) {
		if (field->number == read->number)
			return take_field(field, read, (uint8_t *)object + field->offset, pool);
	}
	return true;
}

bool fields_take_all(const struct field *table, struct bytes message, void *object,
		     struct strings *pool)
{
	struct cursor cursor = proto_open(message);
	for (struct proto_field read; proto_next(&cursor, &read);)
		cursor.failed = !fields_take(table, &read, object, pool);
	return !cursor.failed;
}
