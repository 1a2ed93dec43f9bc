#include "sampler/target/command.h"

#include <fcntl.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"

#define MAX_BYTES 16384

char **command_read(const struct proc_handle *proc)
{
	char text[MAX_BYTES + 1];
	SCOPED(close_fd) int fd = descriptor_open(proc->dir_fd, "cmdline", O_RDONLY);
	ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text));
	bool is_cut = length > MAX_BYTES;
	length = MIN(length, MAX_BYTES);
	// A program that sets its title pads it with zeros.
	while (length > 0 && !text[length - 1])
		length--;
	text[MAX(length, 0)] = '\0';
	char **command = NULL;
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(arrlast(command)) + 1)
		arrput(command, xstrdup(text + at));
	if (is_cut)
		arrput(command, xstrdup("..."));
	return command;
}

void command_free(char **command)
{
	vec_each(word, command)
		free(*word);
	arrfree(command);
}

char *command_join(char *const *command)
{
	size_t size = 1;
	vec_each(word, command)
		size += strlen(*word) + 1;
	char *text = xcalloc(size, 1);
	char *end = text;
	vec_each(word, command)
		end = stpcpy(stpcpy(end, word == command ? "" : " "), *word);
	return text;
}
