#include "sampler/wait/file_lock.h"

#include <fcntl.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"
#include "sampler/wait/descriptors.h"

#define SETLKW_64 14 // F_SETLKW64 of the 32-bit ABIs.
#define NO_PROCESS (-1) // An open file description's lock belongs to none.
#define TABLE_LIFE (100 * MILLISECOND)

// A line of /proc/locks, such as "1: -> POSIX ADVISORY WRITE 77 08:01:1234 0 EOF". Those who wait
// for a lock follow its line, with an arrow.
struct lock_line {
	bool waits;
	pid_t pid;
	uint64_t inode;
};

static struct lock_line parse_line(const char *line)
{
	char copy[160];
	snprintf(copy, sizeof(copy), "%.*s", (int)strcspn(line, "\n"), line);
	struct lock_line parsed = { .waits = strstr(copy, "->") };
	char *inode = strrchr(copy, ':');
	char *file = inode ? memrchr(copy, ' ', (size_t)(inode - copy)) : NULL;
	const char *pid = file ? memrchr(copy, ' ', (size_t)(file - copy)) : NULL;
	if (pid) {
		parsed.pid = (pid_t)strtol(pid, NULL, 10);
		parsed.inode = strtoull(inode + 1, NULL, 10);
	}
	return parsed;
}

// 0 if there is none, or if the waiter's threads wait for different ones. @inode may be 0.
static pid_t find_holder(const char *table, pid_t waiter, uint64_t inode)
{
	pid_t holder = 0;
	pid_t found = 0;
	for (const char *line = table; line && *line; line = strchrnul(line, '\n')) {
		line += *line == '\n';
		struct lock_line lock = parse_line(line);
		if (!lock.waits) {
			holder = lock.pid;
		} else if (lock.pid == waiter && (!inode || lock.inode == inode)) {
			if (found && found != holder)
				return 0;
			found = holder;
		}
	}
	return found;
}

bool file_lock_is_listed(const char *fdinfo, const struct wait *wait)
{
	for (const char *line = fdinfo; (line = strstr(line, "\nlock:"));) {
		struct lock_line lock = parse_line(++line);
		if (lock.pid == wait->owner && (!wait->inode || lock.inode == wait->inode))
			return true;
	}
	return false;
}

// Reading the table holds up every file lock on the machine for a moment.
static const char *read_table(struct wait_reader *reader)
{
	struct pacer *pacer = &reader->file_locks_pacer;
	int64_t start = clock_now();
	if (reader->file_locks && start - pacer->ran_at < TABLE_LIFE)
		return reader->file_locks;
	free(TAKE(reader->file_locks));
	if (pacer_is_due(pacer, clock_now())) {
		reader->file_locks = procfs_read_all(AT_FDCWD, "/proc/locks");
		pacer_charge(pacer, PACE_OF_TABLES, clock_now() - start);
	}
	return reader->file_locks;
}

static void describe_lock(struct wait_query *query, pid_t waiter)
{
	struct wait *wait = &query->wait;
	describe_read(query);
	if (!wait->object)
		return;
	SCOPED(free_pointer) char *object = concat("lock on ", wait->object, NULL);
	wait->kind = WAIT_FILE_LOCK;
	wait->object = wait_reader_keep(query->reader, object, "file lock");
	uint64_t inode =
		(uint64_t)wait_query_fd_number(query, wait->fd, "ino"); // Since Linux 5.14.
	wait->inode = inode;
	pid_t holder = !query->reader->skips_file_locks && (inode || waiter != NO_PROCESS)
			       ? find_holder(read_table(query->reader), waiter, inode)
			       : 0;
	if (holder > 0) {
		wait->owner = holder;
		// The lock of flock() outlives its taker, in whatever process has the descriptor.
		wait->owner_state = procfs_process_of(holder) ? OWNER_ELSEWHERE : OWNER_EXITED;
	}
}

void describe_flock(struct wait_query *query)
{
	describe_lock(query, query->process->proc.pid);
}

void describe_fcntl(struct wait_query *query)
{
	int command = (int)query->arguments[1];
	if (command == F_SETLKW || command == SETLKW_64)
		describe_flock(query);
	else if (command == F_OFD_SETLKW)
		describe_lock(query, NO_PROCESS);
	else
		describe_read(query);
}
