// What the static binary does for want of a system around it. The linker's --wrap sends the
// libraries' calls here too.
#include <pwd.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

// From describe-terminals.sh: a name and a description, until a NULL name.
extern const char *const terminal_descriptions[][2];

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
char *__real_getenv(const char *name);
const char *__wrap_getenv(const char *name);
void *__wrap_dlopen(const char *name, int flags);
int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size,
		      struct passwd **ret);

// ncurses takes a description itself in TERMINFO, in place of a directory. Really setting the
// variable would pass it on to the programs that we start.
const char *__wrap_getenv(const char *name)
{
	const char *value = __real_getenv(name);
	const char *terminal =
		!value && strcmp(name, "TERMINFO") == 0 ? __real_getenv("TERM") : NULL;
	for (size_t i = 0; terminal && terminal_descriptions[i][0]; i++) {
		if (strcmp(terminal_descriptions[i][0], terminal) == 0)
			return terminal_descriptions[i][1];
	}
	return value;
}

// A shared library would bring in the system's glibc, which need not match the one linked here.
void *__wrap_dlopen(const char *name, int flags)
{
	(void)name, (void)flags;
	return NULL;
}

// The other sources of users' names are shared libraries too.
int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size,
		      struct passwd **ret)
{
	FILE *users = fopen("/etc/passwd", "re");
	*ret = NULL;
	if (!users)
		return 0;
	while (fgetpwent_r(users, entry, buffer, size, ret) == 0 && entry->pw_uid != uid)
		*ret = NULL;
	fclose(users);
	return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
