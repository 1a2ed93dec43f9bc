#include "ui/report/json.h"

#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "ui/report/text.h"

void json_put_text(json_t *object, const char *key, const char *text)
{
	if (!text || !text[0])
		return;
	SCOPED(free_pointer) char *valid = text_repair(text);
	json_object_set_new_nocheck(object, key, json_string_nocheck(valid));
}

void json_append_text(json_t *array, const char *text)
{
	SCOPED(free_pointer) char *repaired = text_repair(text);
	json_array_append_new(array, json_string(repaired));
}

void json_put_number(json_t *object, const char *key, int64_t number)
{
	json_object_set_new_nocheck(object, key, json_integer(number));
}

void json_put_address(json_t *object, const char *key, uint64_t address)
{
	char text[20];
	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	json_object_set_new_nocheck(object, key, json_string_nocheck(text));
}

static void write_with(FILE *stream, json_t *value, size_t flags)
{
	json_dumpf(value, stream, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6) | flags);
	json_decref(value);
}

void json_write(FILE *stream, json_t *value)
{
	write_with(stream, value, 0);
}

void json_write_line(FILE *stream, json_t *value)
{
	json_write(stream, value);
	fputc('\n', stream);
}

void json_begin_array(FILE *stream, json_t *members, const char *key)
{
	fputc('{', stream);
	write_with(stream, members, JSON_EMBED);
	fprintf(stream, ", \"%s\": [", key);
}

void json_end_array(FILE *stream, json_t *members)
{
	fputs(members ? "], " : "]", stream);
	if (members)
		write_with(stream, members, JSON_EMBED);
	fputc('}', stream);
}
