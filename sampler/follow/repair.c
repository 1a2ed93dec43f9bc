#include "sampler/follow/repair.h"

#include "resolve/base/clock.h"
#include "sampler/capture/ptrace.h"
#include "sampler/follow/held.h"
#include "sampler/wait/restart.h"

// How long a timeout that we cannot read, such as a socket's, may be put off.
#define BLIND_PATIENCE SECOND

// NEVER if it has none.
static int64_t read_timeout(const struct attachment *attachment, struct followed_thread *tracee,
			    const struct regset *regset, struct call_timeout timeout)
{
	const struct arch *arch = regset->arch;
	struct regs regs;
	arch_decode_regset(arch, regset->bytes, &regs);
	uint64_t value = regs.value[arch->syscall_arguments[timeout.argument]];
	if (timeout_is_endless(timeout, value))
		return NEVER;
	if (timeout.form == TIMEOUT_MILLISECONDS)
		return (int32_t)value * MILLISECOND;
	struct process *process = followed_open(attachment, tracee->owner);
	unsigned size = timeout.form == TIMEOUT_TIMESPEC ? arch->word_size : 8;
	uint64_t time[2];
	if (!process || !held_read_numbers(process, value, size, 2, time) || time[0] > INT32_MAX)
		return NEVER;
	return (int64_t)time[0] * SECOND + (uint32_t)time[1];
}

// What a wait that was first restarted @waited ago should give now.
static int choose_outcome(const struct attachment *attachment, struct followed_thread *tracee,
			  const struct regset *regset, int64_t waited)
{
	struct call_timeout timeout = restart_timeout(regset->arch, tracee->restarted.number);
	if (timeout.form == TIMEOUT_HIDDEN)
		return waited > BLIND_PATIENCE ? EINTR : ERESTARTNOHAND;
	return waited >= read_timeout(attachment, tracee, regset, timeout) ? timeout.error
									   : ERESTARTNOHAND;
}

bool repair_wait(const struct attachment *attachment, struct followed_thread *tracee, int *error)
{
	struct regset regset;
	// If a handler runs, the kernel turns the restart back into EINTR.
	if (tracee->restarted.given_up || attachment->calls_unreadable ||
	    !regset_read(tracee->tid, &regset) || !regset_undo_eintr(&regset))
		return false;
	const struct arch *arch = regset.arch;
	struct restarted_wait *wait = &tracee->restarted;
	*error = ERESTARTNOHAND;
	if (wait->since)
		*error = choose_outcome(attachment, tracee, &regset, clock_now() - wait->since);
	else
		*wait = (struct restarted_wait){
			.since = clock_now(), .number = arch->stopped_syscall(arch, regset.bytes)
		};
	if (*error != ERESTARTNOHAND) {
		arch->end_syscall(arch, regset.bytes, *error);
		wait->given_up = true;
	}
	regset_write(tracee->tid, &regset);
	return true;
}

// A connect that times out says EINPROGRESS, but EALREADY if it has been made a second time.
static void hide_second_connect(const struct followed_thread *tracee, struct call_stop *stop)
{
	struct regset regset;
	if (!regset_read(tracee->tid, &regset))
		return;
	stop->error = EINPROGRESS;
	regset.arch->end_syscall(regset.arch, regset.bytes, stop->error);
	regset_write(tracee->tid, &regset);
}

void repair_note_call(struct followed_thread *tracee, struct call_stop *stop)
{
	struct restarted_wait *wait = &tracee->restarted;
	if (wait->since && stop->error == EALREADY)
		hide_second_connect(tracee, stop);
	if (stop->entry ? wait->given_up || stop->number != wait->number : stop->error != EINTR)
		*wait = (struct restarted_wait){ 0 };
	// Another thread may take the signal that woke this one, which would then not stop again.
	if (!stop->entry && stop->error == EINTR && stop->arch->undo_eintr)
		tracee->repair_due = ptrace_call(PTRACE_INTERRUPT, tracee->tid, 0, 0) == 0;
}
