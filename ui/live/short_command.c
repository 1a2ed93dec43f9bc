#include "ui/live/short_command.h"

#include <ctype.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/base/strings.h"

// What a build writes along the way says less than what it reads.
static bool names_input(const char *word)
{
	const char *dot = strrchr(lbasename(word), '.');
	return word[0] != '-' && dot && dot > lbasename(word) && isalpha((unsigned char)dot[1]) &&
	       !string_has_word("o d s", dot + 1);
}

char *short_command(const char *command, int width)
{
	const char *slash = memrchr(command, '/', strcspn(command, " "));
	command = slash ? slash + 1 : command;
	if (strlen(command) <= (size_t)width)
		return xstrdup(command);
	SCOPED(free_pointer) char *words = xstrdup(command);
	SCOPED(free_pointer) char *files = xstrdup("");
	char *rest = NULL;
	const char *program = strtok_r(words, " ", &rest);
	for (const char *word;
	     strlen(files) < (size_t)width && (word = strtok_r(NULL, " ", &rest));) {
		if (names_input(word) && !string_has_word(files + !!files[0], lbasename(word)))
			files = reconcat(files, files, " ", lbasename(word), NULL);
	}
	return files[0] ? concat(program, " …", files, NULL) : xstrdup(command);
}
