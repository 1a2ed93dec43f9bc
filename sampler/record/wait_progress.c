#include "sampler/record/wait_progress.h"

#include <linux/futex.h>

#include "resolve/base/clock.h"
#include "resolve/runtime/runtime.h"
#include "sampler/wait/timeout.h"

// Each may sleep many times, and a program hardly repeats one without transferring anything.
#define LONG_DISK_CALLS                                                                            \
	"fsync fdatasync sync syncfs read readv pread64 preadv write writev pwrite64 pwritev"

// Of a futex call, by CLOCK_MONOTONIC; 0 if it has none within a second or so of @now.
static int64_t read_deadline(const struct process *process, const char *name,
			     const struct task_syscall *call, int64_t now)
{
	if ((call->arguments[1] & ~(uint64_t)FUTEX_PRIVATE_FLAG) != FUTEX_WAIT_BITSET)
		return 0;
	int64_t deadline = timeout_read(process, name, call->arguments[3]);
	int64_t seconds_left = deadline / SECOND - now / SECOND;
	return seconds_left >= 0 && seconds_left <= 2 ? deadline : 0;
}

struct wait_progress wait_progress_read(const struct peek *peek, const struct wait *wait)
{
	struct wait_progress progress = { 0 };
	if (wait->kind == WAIT_GIL) {
		struct runtime_wait gil =
			runtime_describe_wait(space_runtime(peek->process->space), peek->task->tid,
					      peek->call.arguments[0], NULL);
		progress =
			(struct wait_progress){ gil.handovers, true, .gil_interval = gil.interval };
	} else if (wait->kind == WAIT_MONITOR && wait->syscall) {
		progress.deadline = read_deadline(peek->process, wait->syscall, &peek->call,
						  peek->capture.time);
	} else if (wait->kind == WAIT_DISK && wait->syscall &&
		   string_has_word(LONG_DISK_CALLS, wait->syscall)) {
		progress.has_count = task_read_transferred(peek->task, &progress.count);
	}
	return progress;
}
