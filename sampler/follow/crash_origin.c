#include "sampler/follow/crash_origin.h"

#define STACK_REACH (UINT64_C(64) << 10) // How far below the stack pointer a call may write.
#define LARGEST_FRAME (UINT64_C(16) << 20)

static bool overflowed_stack(const struct process *process, uint64_t address, uint64_t sp)
{
	const struct maptree *maps = space_maps(process->space);
	const struct mapping *stack = maptree_first_from(maps, (struct live_addr){ sp });
	const struct mapping *under = maptree_find(maps, (struct live_addr){ sp });
	if (under && under->readable)
		return address < sp && sp - address <= STACK_REACH;
	while (stack && !stack->readable)
		stack = maptree_first_from(maps, stack->end);
	return stack && !stack->inode && stack->start.v - sp <= LARGEST_FRAME &&
	       address + STACK_REACH >= sp && address < stack->start.v;
}

static struct crash describe(const struct process *process, const struct fault *fault)
{
	const siginfo_t *info = &fault->info;
	if (fault->unseen)
		return crash_of_signal(info->si_signo);
	struct crash crash =
		crash_describe(info->si_signo, info->si_code,
			       arch_wrap(process->arch, (uintptr_t)info->si_addr), info->si_pid);
	if (info->si_signo == SIGSEGV && crash.has_address &&
	    overflowed_stack(process, crash.address, fault->sp))
		crash.cause = "stack overflow";
	return crash;
}

// Whether a signal interrupted @thread at the instruction of @fault, and it has not gone on since.
static bool is_handling(const struct thread_snapshot *thread, const struct fault *fault)
{
	vec_each(frame, thread->trace.frames) {
		if (frame->exact && frame->pc.v == fault->pc && frame != thread->trace.frames)
			return true;
	}
	return false;
}

// The earlier fault that led to @fatal, if this thread had it.
static const struct fault *find_origin(const struct attachment *attachment,
				       const struct thread_snapshot *thread, pid_t tid,
				       const struct fault *fatal)
{
	const struct followed_thread *tracee = attachment_find(attachment, thread->tid);
	const struct fault *earlier = tracee ? &tracee->handled_fault : NULL;
	if (!earlier || !earlier->info.si_signo || fatal->unseen)
		return NULL;
	// A handler has raised its signal again and returned, or could not even start.
	if (thread->tid == tid && earlier->pc == fatal->pc && earlier->sp == fatal->sp)
		return fatal->info.si_code <= 0 || fatal->info.si_code == SI_KERNEL ? earlier
										    : NULL;
	// What a handler sends with kill() may arrive at any thread.
	bool passed_on =
		fatal->info.si_code == SI_USER && fatal->info.si_signo == earlier->info.si_signo;
	return (thread->tid == tid || passed_on) && is_handling(thread, earlier) ? earlier : NULL;
}

static struct crash describe_sequel(const struct process *process, const struct fault *fatal,
				    const struct fault *origin)
{
	struct strings *pool = catalog_epoch_strings(process->catalog);
	struct crash first = describe(process, origin);
	struct crash last = describe(process, fatal);
	const char *cause = first.cause ? first.cause : "a fault";
	if (last.has_address) {
		last.cause = strings_format(pool, "in the handler of %s: %s", first.signal,
					    last.cause ? last.cause : "another fault");
		return last;
	}
	if (fatal->info.si_code == SI_KERNEL)
		first.cause = strings_format(pool, "no room for its handler: %s", cause);
	else
		first.cause = strings_format(pool, "raised by the handler of %s: %s", first.signal,
					     cause);
	first.signal = last.signal;
	return first;
}

void crash_find_origin(const struct attachment *attachment, const struct process *process,
		       pid_t tid, const struct fault *fatal, struct snapshot *snapshot)
{
	size_t culprit = 0;
	const struct fault *origin = NULL;
	for (size_t i = 0; i < arrlenu(snapshot->threads) && !origin; i++) {
		origin = find_origin(attachment, &snapshot->threads[i], tid, fatal);
		if (origin || snapshot->threads[i].tid == tid)
			culprit = i;
	}
	struct thread_snapshot thread = snapshot->threads[culprit];
	thread.crash = origin ? describe_sequel(process, fatal, origin) : describe(process, fatal);
	if (fatal->unseen)
		snapshot->note =
			"the signal came without a stop, as from a seccomp filter, and had "
			"already woken all threads";
	memmove(snapshot->threads + 1, snapshot->threads, culprit * sizeof(thread));
	snapshot->threads[0] = thread;
}
