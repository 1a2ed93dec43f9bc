#include "ui/load/dump_file.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/base/strings.h"
#include "ui/report/dump/dump.h"

#define MAX_BYTES ((size_t)DUMP_FILE_MAX_MIB << 20)
#define CHUNK 65536U
#define BLANKS " \t\r\n"
#define FENCE "```"
#define REMEDY "take it with livestack --dump --json"

static struct error *read_bytes(struct dump_file *file, const struct input *input, size_t *size)
{
	arrsetlen(file->text, sizeof(input->start));
	memcpy(file->text, input->start, *size = input->start_size);
	int count;
	do {
		arrsetlen(file->text, *size + CHUNK);
		count = gzread(input->stream, file->text + *size, CHUNK);
		*size += (size_t)MAX(count, 0);
	} while (count > 0 && *size <= MAX_BYTES);
	if (count < 0)
		return input_failure(input);
	if (*size > MAX_BYTES)
		return error_new(
			EFBIG,
			"%s is larger than %d MiB, the limit for --load; split a series of "
			"dumps by lines, or dump fewer threads with --thread",
			file->name, DUMP_FILE_MAX_MIB);
	return NULL;
}

// As Windows saves it. JSON has other characters than ASCII only in strings, where \uXXXX stands
// for a unit of UTF-16. iconv() would not work in a static build.
static void convert_utf16(struct dump_file *file, size_t *size)
{
	const uint8_t *bytes = (const uint8_t *)file->text;
	size_t high = bytes[0] == 0xff;
	char *converted = NULL;
	for (size_t at = 2; at + 1 < *size; at += 2) {
		unsigned unit = (unsigned)bytes[at + high] << 8 | bytes[at + !high];
		char text[sizeof("\\uXXXX")] = { (char)unit };
		size_t length = unit < 0x80 ? 1 : (size_t)sprintf(text, "\\u%04x", unit);
		memcpy(arraddnptr(converted, length), text, length);
	}
	arrfree(file->text);
	file->text = converted;
	*size = arrlenu(converted);
}

struct error *dump_file_read(const struct input *input, struct dump_file *ret)
{
	*ret = (struct dump_file){ .name = input->name };
	size_t size = 0;
	struct error *error = read_bytes(ret, input, &size);
	if (!error && size >= 2 &&
	    (memcmp(ret->text, "\xff\xfe", 2) == 0 || memcmp(ret->text, "\xfe\xff", 2) == 0))
		convert_utf16(ret, &size);
	arrsetlen(ret->text, size);
	arrput(ret->text, '\0');
	ret->next = ret->text;
	ret->end = ret->text + size;
	return error;
}

void dump_file_release(struct dump_file *file)
{
	arrfree(file->text);
}

// Between dumps there may also be a byte-order mark, and the fence of a Markdown code block.
static const char *skip_blanks(const char *text)
{
	text = string_skip_byte_order_mark(text + strspn(text, BLANKS));
	if (strncmp(text, FENCE, strlen(FENCE)) == 0)
		text += strcspn(text, "\n");
	return text + strspn(text, BLANKS);
}

static size_t line_at(const struct dump_file *file, const char *place)
{
	size_t line = 1;
	for (const char *at = file->text; at < place; at++)
		line += *at == '\n';
	return line;
}

// The brace that opens the first dump after @from, or NULL.
static const char *find_dump(const struct dump_file *file, const char *from)
{
	static const char mark[] = "\"" DUMP_FORMAT "\"";
	const char *found = memmem(from, (size_t)(file->end - from), mark, strlen(mark));
	return found ? memrchr(from, '{', (size_t)(found - from)) : NULL;
}

static struct error *explain_start(const struct dump_file *file)
{
	if (file->count)
		return error_new(EINVAL, "%s: line %zu has other text after a dump; remove that",
				 file->name, line_at(file, file->next));
	const char *start = find_dump(file, file->next);
	if (start)
		return error_new(EINVAL,
				 "%s has other text, such as a log, before the dump that starts in "
				 "line %zu; remove all before its first {",
				 file->name, line_at(file, start));
	bool is_text =
		string_starts_with(file->next, "livestack ") || strstr(file->next, "\nlivestack ");
	const char *what = file->next == file->end ? "is empty"
			   : is_text		   ? "is text, not a JSON dump"
						   : "is no JSON dump";
	return error_new(EINVAL, "%s %s; " REMEDY, file->name, what);
}

static struct error *explain_syntax(const struct dump_file *file, const json_error_t *failure)
{
	const char *place = file->next + failure->position;
	// A cut inside a word shows as a bad word. A stray comma also fails at the very end.
	bool cut_off = json_error_code(failure) == json_error_premature_end_of_input ||
		       (skip_blanks(place) == file->end && place[-1] != '}');
	if (!cut_off)
		return error_new(EINVAL,
				 "%s is damaged: line %zu: %s; get it again, as an attachment",
				 file->name, line_at(file, place - 1), failure->text);
	if (!file->count)
		return error_new(EINVAL, "%s is cut off after %td bytes; get the whole file",
				 file->name, file->end - file->text);
	return error_new(EINVAL,
			 "%s is cut off in dump %u, which starts at line %zu; get the whole file, "
			 "or remove that dump to load the others",
			 file->name, file->count + 1, line_at(file, file->next));
}

struct error *dump_file_take(struct dump_file *file, json_t **ret)
{
	*ret = NULL;
	file->next = skip_blanks(file->next);
	if (file->next == file->end && file->count)
		return NULL;
	if (*file->next != '{')
		return explain_start(file);
	json_error_t failure;
	*ret = json_loadb(file->next, (size_t)(file->end - file->next),
			  JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &failure);
	// A line of a log may start with a brace too.
	const char *start = file->count ? NULL : find_dump(file, file->next);
	if (start && start > file->next && start >= file->next + failure.position) {
		json_decref(TAKE(*ret));
		return explain_start(file);
	}
	if (!*ret)
		return explain_syntax(file, &failure);
	file->next += failure.position;
	file->count++;
	return NULL;
}
