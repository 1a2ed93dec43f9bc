#include "sampler/wait/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define MAX_WATCHED 1024 // Of one poll or select. Any more are not counted.
#define MAX_LISTED 3

static const char *after(const char *text, const char *prefix)
{
	return string_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static void set_texts(struct wait_reader *reader, struct wait *wait, enum wait_kind kind,
		      const char *object, const char *brief)
{
	static const char *const nouns[WAIT_KINDS] = { [WAIT_FILE] = "file",
						       [WAIT_PIPE] = "pipe",
						       [WAIT_SOCKET] = "socket",
						       [WAIT_OTHER] = "descriptors" };
	wait->kind = kind;
	wait->brief = wait_reader_keep(reader, brief, nouns[kind]);
	wait->object = wait_reader_keep(reader, object, wait->brief);
}

static struct wait descriptor_wait(struct wait_reader *reader, const struct task *task, int fd)
{
	char link[PATH_MAX];
	task_read_fd(task, fd, link, sizeof(link));
	struct wait wait = { .fd = fd, .has_fd = true };
	struct socket_text socket = { .peer = 0 };
	const char *rest;
	if ((rest = after(link, "pipe:["))) {
		wait.inode = strtoull(rest, NULL, 10);
		set_texts(reader, &wait, WAIT_PIPE, link, "pipe");
	} else if ((rest = after(link, "socket:["))) {
		if (sockets_describe(&reader->sockets, task, strtoull(rest, NULL, 10), &socket))
			set_texts(reader, &wait, WAIT_SOCKET, socket.full, socket.brief);
		else
			set_texts(reader, &wait, WAIT_SOCKET, link, "socket");
		wait.inode = socket.peer;
	} else if ((rest = after(link, "anon_inode:"))) {
		*strchrnul(link, ']') = '\0';
		rest += *rest == '[';
		set_texts(reader, &wait, WAIT_OTHER, rest, rest);
	} else if (link[0]) {
		set_texts(reader, &wait, WAIT_FILE, link,
			  after(link, "/dev/") ? link : lbasename(link));
	}
	return wait;
}

static void describe_fd(struct wait_query *query, int fd)
{
	query->wait = descriptor_wait(query->reader, query->task, fd);
}

void describe_read(struct wait_query *query)
{
	describe_fd(query, (int)query->arguments[0]);
}

// Every socket call that can block takes the descriptor first.
void describe_socketcall(struct wait_query *query)
{
	int64_t fd;
	if (wait_query_read(query, query->arguments[1], query->process->arch->word_size, &fd))
		describe_fd(query, (int)fd);
}

static void describe_several(struct wait_query *query, const int *fds, size_t count, bool all)
{
	if (count)
		describe_fd(query, fds[0]);
	struct wait *wait = &query->wait;
	if (count < 2 || !wait->object)
		return;
	SCOPED(free_pointer) char *list = xstrdup(wait->object);
	size_t listed = 1;
	for (size_t i = 1; i < MIN(count, MAX_LISTED); i++) {
		const char *object = descriptor_wait(query->reader, query->task, fds[i]).object;
		if (object) {
			list = reconcat(list, list, ", ", object, NULL);
			listed++;
		}
	}
	char text[48];
	snprintf(text, sizeof(text), " and %s%zu more", all ? "" : "at least ", count - listed);
	list = reconcat(list, list, listed < count ? text : "", NULL);
	snprintf(text, sizeof(text), "%zu%s fds", count, all ? "" : "+");
	*wait = (struct wait){ 0 };
	set_texts(query->reader, wait, WAIT_OTHER, list, text);
}

void describe_poll(struct wait_query *query)
{
	const struct process *process = query->process;
	struct pollfd entries[MAX_WATCHED];
	size_t given = (uint32_t)query->arguments[1];
	size_t read = MIN(given, MAX_WATCHED);
	if (!space_read(process->space, (struct live_addr){ query->arguments[0] }, entries,
			read * sizeof(entries[0])))
		return;
	int fds[MAX_WATCHED];
	size_t count = 0;
	for (size_t i = 0; i < read; i++) {
		fds[count] = (int)load_uint(&entries[i].fd, 4, process->arch->big_endian);
		count += fds[count] >= 0;
	}
	describe_several(query, fds, count, read == given);
}

void describe_select(struct wait_query *query)
{
	const struct process *process = query->process;
	size_t word = process->arch->word_size;
	size_t given = (uint32_t)query->arguments[0];
	size_t limit = MIN(given, MAX_WATCHED);
	uint8_t watched[MAX_WATCHED / 8] = { 0 };
	for (unsigned set = 1; set <= 3; set++) {
		uint8_t bits[sizeof(watched)];
		size_t size = howmany(limit, 8 * word) * word;
		if (!query->arguments[set])
			continue;
		if (!space_read(process->space, (struct live_addr){ query->arguments[set] }, bits,
				size))
			return;
		for (size_t i = 0; i < size; i++)
			watched[process->arch->big_endian ? i ^ (word - 1) : i] |= bits[i];
	}
	int fds[MAX_WATCHED];
	size_t count = 0;
	for (size_t fd = 0; fd < limit; fd++) {
		if (watched[fd / 8] >> fd % 8 & 1)
			fds[count++] = (int)fd;
	}
	describe_several(query, fds, count, limit == given);
}

// Once the call has returned, its buffer may hold anything, and that must not get into a dump.
static bool read_path(const struct wait_query *query, unsigned argument, char *path, size_t size)
{
	struct process *process = query->process;
	struct live_addr address = { query->arguments[argument] };
	struct schedstat before;
	struct schedstat after;
	struct task_syscall call;
	return task_read_schedstat(query->task, &before) && task_read_syscall(query->task, &call) &&
	       arch_syscall_name(process->arch, call.number) == query->call &&
	       arch_wrap(process->arch, call.arguments[argument]) == address.v &&
	       memchr(path, '\0', proc_handle_read(&process->proc, address, path, size)) &&
	       task_read_schedstat(query->task, &after) && before.slices == after.slices;
}

static void describe_path(struct wait_query *query, int dir_fd, unsigned argument)
{
	char path[PATH_MAX];
	if (!read_path(query, argument, path, sizeof(path)))
		return;
	char directory[PATH_MAX] = "";
	if (path[0] != '/' && dir_fd != AT_FDCWD)
		task_read_fd(query->task, dir_fd, directory, sizeof(directory));
	SCOPED(free_pointer)
	char *whole = concat(directory, directory[0] && path[0] ? "/" : "", path, NULL);
	if (whole[0])
		set_texts(query->reader, &query->wait, WAIT_FILE, whole, lbasename(whole));
}

void describe_open(struct wait_query *query)
{
	describe_path(query, AT_FDCWD, 0);
}

void describe_openat(struct wait_query *query)
{
	describe_path(query, (int)query->arguments[0], 1);
}
