#include "sampler/record/waits.h"

#include "resolve/base/clock.h"
#include "sampler/wait/deadlock.h"

#define CHECK_PACE ((struct pace){ .share = 100, .min_gap = 500 * MILLISECOND })
// These wait only for storage, though under FUSE or NFS the sleep may be interruptible.
#define DISK_CALLS                                                                                 \
	"fsync fdatasync sync syncfs sync_file_range sync_file_range2 pread64 preadv pwrite64 "    \
	"pwritev"                                                                                  \
	" getdents getdents64 stat stat64 lstat lstat64 fstat fstat64 newfstatat fstatat64 statx"

// A terminal or a FIFO is a file too, but a wait for one of those can be interrupted.
static bool is_for_disk(const struct recording *recording, const struct recorded_thread *thread,
			const struct wait *wait)
{
	if (wait->syscall && string_has_word(DISK_CALLS, wait->syscall))
		return true;
	bool is_page_fault = recording->peek.call.number < 0;
	struct task_stat stat;
	return (wait->kind == WAIT_FILE || is_page_fault) && task_read_stat(&thread->task, &stat) &&
	       stat.state == 'D';
}

static struct wait describe(struct recording *recording, const struct recorded_thread *thread)
{
	struct wait wait = wait_describe(recording->waits.reader, thread->process->target,
					 &thread->task, &recording->peek.call, &recording->trace);
	if (is_for_disk(recording, thread, &wait))
		wait.kind = WAIT_DISK;
	return wait;
}

// Reading the table of file locks can take longer than the wait, so their owners are left out.
static struct wait describe_at_once(struct recording *recording,
				    const struct recorded_thread *thread)
{
	wait_reader_skip_locks(recording->waits.reader, true);
	struct wait wait = describe(recording, thread);
	wait_reader_skip_locks(recording->waits.reader, false);
	return wait;
}

void waits_note(struct recording *recording, struct recorded_thread *thread, bool unwound)
{
	bool described = recording->waits.reader && unwound;
	if (!described && !recording->settings.kernel)
		return;
	struct wait wait = described ? describe_at_once(recording, thread) : thread->wait.latest;
	if (thread->stalls.watch.watching)
		thread->wait.progress = wait_progress_read(&recording->peek, &wait);
	if (recording->settings.kernel)
		kernel_frames_of_blocked(&thread->task, recording->stacks.catalog,
					 &recording->kernel_frames);
	if (!peek_is_current(&recording->peek))
		return;
	if (described && wait.kind == WAIT_FILE_LOCK) {
		struct wait owned = describe(recording, thread);
		wait = peek_is_current(&recording->peek) ? owned : wait;
	}
	thread->wait.latest = wait;
	// What differs from one such wait to the next would only multiply the stacks.
	struct wait common = { .kind = wait.kind,
			       .syscall = wait.syscall,
			       .object = wait.brief,
			       .brief = wait.brief,
			       .address = wait.address,
			       .variable = wait.variable };
	thread->wait.top = stacks_add_top(&recording->stacks, recording->kernel_frames,
					  described ? &common : NULL);
}

static bool may_have_owner(const struct recorded_thread *thread)
{
	const struct wait *wait = &thread->status.wait;
	return thread->selected && (wait->owner_state == OWNER_THREAD || wait->kind == WAIT_MUTEX ||
				    wait->kind == WAIT_RWLOCK || wait_kind_polls(wait->kind) ||
				    wait->kind == WAIT_REFUSED_MUTEX);
}

bool waits_describe_anew(struct recording *recording, struct recorded_thread *thread,
			 struct wait *ret)
{
	struct schedstat stat;
	process_table_wake(&recording->processes, thread->process);
	if (!task_read_schedstat(&thread->task, &stat) ||
	    peek_take(&recording->peek, thread->process->target, &thread->task, &stat,
		      &thread->plan) != PEEK_CAPTURED ||
	    !peek_unwind(&recording->peek, &thread->plan, &recording->trace))
		return false;
	*ret = describe(recording, thread);
	return peek_is_current(&recording->peek);
}

// Read the owner of the thread's lock anew. False if the thread has left that wait.
static bool look_again(struct recording *recording, struct recorded_thread *thread)
{
	struct wait wait;
	// In another wait, the thread's stack is out of date too, and both come with its next peek.
	if (!waits_describe_anew(recording, thread, &wait) ||
	    wait.address != thread->status.wait.address)
		return false;
	thread->status.wait = thread->wait.latest = wait;
	return true;
}

static bool probe_place(void *recording, void *waiter, uint64_t *slices)
{
	(void)recording;
	const struct recorded_thread *thread = waiter;
	struct schedstat stat = { 0 };
	struct task_syscall call;
	bool read = task_read_schedstat(&thread->task, &stat) &&
		    task_read_syscall(&thread->task, &call);
	*slices = stat.slices;
	return read && !call.running;
}

static bool probe_owner(void *recording, void *waiter)
{
	struct recorded_thread *thread = waiter;
	struct wait before = thread->wait.latest;
	return look_again(recording, thread) && thread->wait.latest.kind == before.kind &&
	       wait_blocker(&thread->wait.latest) == wait_blocker(&before);
}

void waits_check(struct recording *recording, int64_t now)
{
	if (!recording->waits.reader || !pacer_is_due(&recording->waits.checks, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	struct waiter *waiters = NULL;
	hash_each(thread, recording->table.threads) {
		thread->status.deadlocked = false;
		if (may_have_owner(thread) && look_again(recording, thread))
			arrput(waiters, ((struct waiter){ thread->task.tid, &thread->wait.latest,
							  thread, 0 }));
	}
	struct deadlock *deadlocks = deadlocks_find(
		waiters, &(struct waiter_probe){ probe_place, probe_owner, recording, 0 });
	recording->stats.deadlocked = recording->stats.behind_deadlock = 0;
	vec_each(deadlock, deadlocks) {
		vec_each(tid, deadlock->tids)
			thread_table_find(&recording->table, *tid)->status.deadlocked = true;
		recording->stats.deadlocked += arrlenu(deadlock->tids);
		recording->stats.behind_deadlock += deadlock->behind;
	}
	deadlocks_free(deadlocks);
	arrfree(waiters);
	pacer_charge(&recording->waits.checks, CHECK_PACE, clock_thread_cpu() - cpu_before);
}
