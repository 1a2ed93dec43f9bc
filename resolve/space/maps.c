#include "resolve/space/maps.h"

#include <ctype.h>
#include <sys/sysmacros.h>

#include "resolve/base/containers.h"

// Read a number and the @separator after it. Failure makes *@text NULL, which sticks.
static uint64_t take_number(const char **text, int base, char separator)
{
	if (!*text || !isxdigit((unsigned char)**text)) {
		*text = NULL;
		return 0;
	}
	char *end;
	uint64_t value = strtoull(*text, &end, base);
	*text = *end == separator ? end + 1 : NULL;
	return value;
}

static bool parse_line(const char *line, const char *end, struct strings *pool, struct mapping *ret)
{
	*ret = (struct mapping){ .start.v = take_number(&line, 16, '-') };
	ret->end.v = take_number(&line, 16, ' ');
	if (!line || end - line < 5)
		return false;
	ret->readable = line[0] == 'r';
	ret->executable = line[2] == 'x';
	line += 5;
	ret->offset = take_number(&line, 16, ' ');
	unsigned major = (unsigned)take_number(&line, 16, ':');
	unsigned minor = (unsigned)take_number(&line, 16, ' ');
	ret->device = makedev(major, minor);
	ret->inode = take_number(&line, 10, ' ');
	if (!line || ret->start.v >= ret->end.v)
		return false;
	line += strspn(line, " ");
	ret->path = strings_add_bytes(pool, line, (size_t)(end - line));
	return true;
}

struct mapping *maps_parse(const char *text, struct strings *pool)
{
	struct mapping *mappings = NULL;
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		struct mapping mapping;
		if (parse_line(text, end, pool, &mapping))
			arrput(mappings, mapping);
	}
	return mappings;
}

size_t maps_path_length(const char *path)
{
	static const char deleted[] = " (deleted)";
	size_t length = strlen(path);
	size_t rest = length - MIN(length, strlen(deleted));
	return rest && strcmp(path + rest, deleted) == 0 ? rest : length;
}

bool maps_is_shared_memory(const char *path)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/zero", "/SYSV", "/anon_hugepage" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (string_starts_with(path, prefixes[i]))
			return true;
	}
	return false;
}

bool mapping_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device &&
	       (a->inode || strcmp(a->path, b->path) == 0);
}

bool mapping_same_place(const struct mapping *a, const struct mapping *b)
{
	return mapping_same_file(a, b) &&
	       (!a->inode || a->start.v - a->offset == b->start.v - b->offset);
}
