#include "sampler/follow/arguments.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/un.h>

#include "resolve/arch/syscall_arguments.h"
#include "resolve/base/containers.h"
#include "sampler/follow/held.h"

static char *read_descriptor(const struct task *task, int fd)
{
	char object[PATH_MAX];
	task_read_fd(task, fd, object, sizeof(object));
	return object[0] ? xstrdup(object) : NULL;
}

static char *read_socket_address(struct process *process, uint64_t at, socklen_t size)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		char zeroes[sizeof(struct sockaddr_storage) + 1];
	} address = { .zeroes = "" };
	if (size >= sizeof(address) ||
	    !space_read(process->space, (struct live_addr){ at }, &address, size))
		return NULL;
	const char *path = address.zeroes + offsetof(struct sockaddr_un, sun_path);
	char host[INET6_ADDRSTRLEN];
	switch (address.any.sa_family) {
	case AF_UNIX:
		return *path ? xstrdup(path) : xasprintf("@%s", path + 1);
	case AF_INET:
		inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof(host));
		return xasprintf("%s:%u", host, ntohs(address.v4.sin_port));
	case AF_INET6:
		inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof(host));
		return xasprintf("[%s]:%u", host, ntohs(address.v6.sin6_port));
	default:
		return NULL;
	}
}

// The argument after this one has been read.
static char *read_text(struct process *process, const struct task *task,
		       const struct call_argument *argument)
{
	switch (argument->kind) {
	case ARGUMENT_PATH:
	case ARGUMENT_TEXT:
		return held_read_text(process, argument->value);
	case ARGUMENT_SOCKET_ADDRESS:
		return read_socket_address(process, argument->value, (socklen_t)argument[1].value);
	case ARGUMENT_DESCRIPTOR:
		return read_descriptor(task, (int)argument->value);
	case ARGUMENT_DIRECTORY:
		if (argument[1].text && argument[1].text[0] == '/')
			return NULL;
		return (int)argument->value == AT_FDCWD
			       ? task_read_link(task, "cwd")
			       : read_descriptor(task, (int)argument->value);
	default:
		return NULL;
	}
}

void arguments_read(struct process *process, const struct task *task, const char *kinds,
		    const uint64_t *values, struct call *call)
{
	if (call->arch->mmap_takes_pointer && strcmp(call->name, "mmap") == 0)
		kinds = "x";
	call->argument_count = (unsigned)strlen(kinds);
	for (unsigned i = call->argument_count; i--;) {
		struct call_argument *argument = &call->arguments[i];
		*argument = (struct call_argument){ .kind = kinds[i], .value = values[i] };
		if (process)
			argument->text = read_text(process, task, argument);
	}
}
