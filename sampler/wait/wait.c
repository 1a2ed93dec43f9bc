#include "sampler/wait/wait.h"

#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/exports.h"
#include "sampler/wait/child.h"
#include "sampler/wait/descriptors.h"
#include "sampler/wait/file_lock.h"
#include "sampler/wait/futex.h"
#include "sampler/wait/runtime_wait.h"
#include "sampler/wait/timeout.h"

struct wait_reader *wait_reader_create(struct catalog *catalog)
{
	struct wait_reader *reader = XCNEW(struct wait_reader);
	reader->catalog = catalog;
	return reader;
}

void wait_reader_destroy(struct wait_reader *reader)
{
	if (reader)
		wait_reader_release(reader);
	free(reader);
}

void wait_reader_skip_locks(struct wait_reader *reader, bool skips)
{
	reader->skips_file_locks = skips;
}

void wait_reader_forget_locks(struct wait_reader *reader)
{
	free(TAKE(reader->file_locks));
	reader->file_locks_pacer.due_at = 0;
}

// An owner may let go and exit between the reading of its ID and the search for it.
static bool has_let_go(const struct futex_call *call, pid_t owner)
{
	struct wait again = { 0 };
	futex_describe(call, &again);
	return again.owner != owner;
}

static void describe_futex(struct wait_query *query)
{
	struct wait_reader *reader = query->reader;
	struct process *process = query->process;
	struct wait *wait = &query->wait;
	struct futex_call call = {
		process->arch, reader->catalog,	 process->space,
		query->call,   query->arguments, libcs_find_caller(&reader->libcs, query->trace)
	};
	futex_describe(&call, wait);
	wait_apply_runtime(wait, process->space, query->task->tid, query->arguments[0],
			   query->trace);
	pid_t recorded = wait->owner;
	if (recorded)
		owners_identify(&reader->owners, process, wait);
	if (futex_is_handed_over(wait, query->task->tid) ||
	    (wait->owner_state == OWNER_EXITED && has_let_go(&call, recorded)))
		wait_forget_owner(wait);
}

static void describe_length(struct wait_query *query, uint64_t timespec)
{
	struct wait *wait = &query->wait;
	*wait = (struct wait){ .kind = WAIT_SLEEP, .brief = "sleep" };
	int64_t length = timeout_read(query->process, query->call, timespec);
	if (length != NEVER) {
		wait->duration = length;
		wait->limit = LIMIT_LENGTH;
	}
}

static void describe_nanosleep(struct wait_query *query)
{
	describe_length(query, query->arguments[0]);
}

static bool shares_our_clock(const struct process *process, clockid_t clock)
{
	if (clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME)
		return clock == CLOCK_REALTIME;
	char ours[40] = "";
	SCOPED(free_pointer) char *theirs = proc_handle_read_link(&process->proc, "ns/time");
	return readlink("/proc/self/ns/time", ours, sizeof(ours) - 1) < 0 ||
	       (theirs && strcmp(ours, theirs) == 0);
}

static void describe_clock_nanosleep(struct wait_query *query)
{
	struct wait *wait = &query->wait;
	const uint64_t *arguments = query->arguments;
	describe_length(query, arguments[2]);
	if (!wait->limit || !(arguments[1] & TIMER_ABSTIME))
		return;
	clockid_t clock = (clockid_t)arguments[0];
	bool known = shares_our_clock(query->process, clock);
	wait->duration = known ? MAX(wait->duration - clock_read(clock), 0) : 0;
	wait->limit = known ? LIMIT_LEFT : LIMIT_NONE;
}

static void describe_system_v(struct wait_query *query, const char *noun, uint64_t id)
{
	char text[48];
	snprintf(text, sizeof(text), "%s %d", noun, (int)id);
	query->wait = (struct wait){ .kind = WAIT_OTHER,
				     .object = wait_reader_keep(query->reader, text, noun),
				     .brief = noun };
}

static void describe_semop(struct wait_query *query)
{
	describe_system_v(query, "semaphore set", query->arguments[0]);
}

static void describe_msgrcv(struct wait_query *query)
{
	describe_system_v(query, "message queue", query->arguments[0]);
}

static void describe_ipc(struct wait_query *query)
{
	// From <linux/ipc.h>, which clashes with the C library's headers.
	enum {
		SEMOP = 1,
		SEMTIMEDOP = 4,
		MSGSND = 11,
		MSGRCV = 12
	};
	uint16_t call = (uint16_t)query->arguments[0];
	query->arguments[0] = query->arguments[1];
	if (call == SEMOP || call == SEMTIMEDOP)
		describe_semop(query);
	else if (call == MSGSND || call == MSGRCV)
		describe_msgrcv(query);
}

// After a stop, a call with a timeout goes on under another number, but with the same arguments.
static void describe_restart(struct wait_query *query)
{
	struct libc_caller caller = libcs_find_caller(&query->reader->libcs, query->trace);
	enum libc_role role = caller.role;
	if (role == ROLE_POLL) {
		describe_poll(query);
	} else if (role == ROLE_SLEEP || role == ROLE_CLOCK_SLEEP) {
		const uint64_t *times = query->arguments + (role == ROLE_SLEEP ? 0 : 2);
		// The time that was left has replaced the length, or its layout is in doubt. musl
		// makes either call from the same function.
		bool lost = times[0] == times[1] || query->process->arch->word_size == 4 ||
			    caller.family == LIBC_MUSL;
		describe_length(query, lost ? 0 : times[0]);
	} else if (futex_is_called(query->call, role)) {
		describe_futex(query);
	}
}

// That spares the survey of the C library, which itself pauses for a mutex that it can never get.
static bool program_called_pause(const struct trace *trace)
{
	size_t top = trace_kernel_depth(trace);
	if (top + 1 >= arrlenu(trace->frames))
		return false;
	const struct site *site = trace->frames[top].site;
	if (!site->image || site->image == trace->frames[top + 1].site->image)
		return false;
	struct link_range pause = exports_find(site->image, "pause");
	return site->address.v >= pause.start.v && site->address.v < pause.end.v;
}

static void describe_pause(struct wait_query *query)
{
	if (!program_called_pause(query->trace) &&
	    futex_is_called(query->call,
			    libcs_find_caller(&query->reader->libcs, query->trace).role))
		describe_futex(query);
}

static const struct describer {
	void (*describe)(struct wait_query *query);
	const char *calls;
} describers[] = {
	{ describe_futex, "futex futex_time64" },
	{ describe_pause, "pause" },
	{ describe_restart, "restart_syscall" },
	{ describe_clock_nanosleep, "clock_nanosleep clock_nanosleep_time64" },
	{ describe_nanosleep, "nanosleep" },
	{ describe_poll, "poll ppoll ppoll_time64" },
	{ describe_select, "select _newselect pselect6 pselect6_time64" },
	{ describe_read,
	  "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 accept accept4"
	  " connect recv recvfrom recvmsg recvmmsg recvmmsg_time64 send sendto sendmsg sendmmsg"
	  " epoll_wait epoll_pwait epoll_pwait2 io_uring_enter ioctl fsync fdatasync syncfs"
	  " sync_file_range sync_file_range2 fallocate ftruncate ftruncate64 fstat fstat64 fstatfs"
	  " getdents getdents64 vmsplice mq_timedsend mq_timedsend_time64 mq_timedreceive"
	  " mq_timedreceive_time64" },
	{ describe_socketcall, "socketcall" },
	{ describe_open, "open creat stat stat64 lstat lstat64 statfs statfs64 access readlink"
			 " chdir mkdir rmdir unlink rename truncate execve" },
	{ describe_openat, "openat openat2 newfstatat fstatat64 statx faccessat faccessat2"
			   " readlinkat mkdirat unlinkat renameat renameat2" },
	{ describe_flock, "flock" },
	{ describe_fcntl, "fcntl fcntl64" },
	{ describe_waitpid, "wait4 waitpid" },
	{ describe_waitid, "waitid" },
	{ describe_semop, "semop semtimedop semtimedop_time64" },
	{ describe_msgrcv, "msgrcv msgsnd" },
	{ describe_ipc, "ipc" },
};

static void dispatch(struct wait_query *query)
{
	for (size_t i = 0; i < ARRAY_SIZE(describers); i++) {
		if (string_has_word(describers[i].calls, query->call)) {
			describers[i].describe(query);
			return;
		}
	}
}

struct wait wait_describe(struct wait_reader *reader, struct process *process,
			  const struct task *task, const struct task_syscall *call,
			  const struct trace *trace)
{
	struct wait_query query = { reader, process, task, .trace = trace };
	if (!call->running && process->arch)
		query.call = arch_syscall_name(process->arch, call->number);
	if (!query.call)
		return query.wait;
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		query.arguments[i] = arch_wrap(process->arch, call->arguments[i]);
	dispatch(&query);
	query.wait.syscall = query.call;
	return query.wait;
}
