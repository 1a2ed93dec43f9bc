#include "sampler/record/peeking.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "sampler/record/events.h"
#include "sampler/record/kernel_time.h"
#include "sampler/record/stall_finding.h"
#include "sampler/record/stopping.h"
#include "sampler/record/waits.h"
#include "sampler/target/refusal.h"
#include "sampler/wait/timeout.h"

#define WAKE_TO_PEEK (30 * MICROSECOND) // Usually.
#define SLEEP_TIMEOUT (2 * MILLISECOND) // A wait with a shorter one is likely to end by it.
#define VARIETY_PERIODS 25 // Waits vary if peeks find another one at least this often,
#define VARIETY_CHANGES 4 // and have done so this many times.

// What came of a peek at a blocked thread.
enum wait_capture {
	WAIT_STACK_FOUND,
	WAIT_RESUMED, // After a stop, which has supplied the stack.
	WAIT_STOP_QUEUED, // The stop will supply the stack.
	WAIT_STACK_MISSED, // The thread ran meanwhile.
};

static const struct stack *label_call(struct recording *recording, const char *name)
{
	if (!name)
		return recording->accounting.wait_unsampled;
	return stacks_label(
		&recording->stacks,
		strings_format(catalog_strings(recording->stacks.catalog), "[in %s]", name),
		STACK_BLOCKED);
}

static enum wait_capture unwind_wait(struct recording *recording, struct recorded_thread *thread,
				     const struct stack **ret)
{
	struct peek *peek = &recording->peek;
	if ((*ret = stopping_known_wait(thread, &peek->call)))
		return WAIT_RESUMED;
	thread->wait.latest = thread->status.wait;
	thread->wait.top = NULL;
	bool stopping = stopping_request(recording, thread, &peek->call, false);
	bool unwound = (!stopping || recording->waits.reader) &&
		       peek_unwind(peek, &thread->plan, &recording->trace) &&
		       recording->trace.end != END_MAPS_CHANGED;
	waits_note(recording, thread, unwound);
	if (stopping || !unwound)
		return stopping ? WAIT_STOP_QUEUED : WAIT_STACK_MISSED;
	recording->stats.methods |= CAPTURE_PEEK;
	if (trace_lacks_registers(&recording->trace) &&
	    stopping_request(recording, thread, &peek->call, true))
		return WAIT_STOP_QUEUED;
	runtime_label_gil_wait(space_runtime(peek->process->space), thread->task.tid,
			       peek->call.arguments[0], &recording->trace);
	*ret = stacks_add(&recording->stacks, thread->wait.top, &recording->trace);
	return WAIT_STACK_FOUND;
}

static void note_variety(struct recording *recording, const struct recorded_thread *thread,
			 const struct stack *stack)
{
	const struct stack *previous = thread->ledger.account.wait_stack;
	if (!previous || previous->kind == STACK_LABEL || previous == stack)
		return;
	int64_t now = recording->peek.capture.time;
	int64_t step = VARIETY_PERIODS * recording->settings.period;
	int64_t *until = &recording->varied_until;
	*until = MIN(MAX(*until, now) + step, now + step * 2 * VARIETY_CHANGES);
}

bool peeking_sees_varied_waits(const struct recording *recording, int64_t now)
{
	int64_t step = VARIETY_PERIODS * recording->settings.period;
	return recording->varied_until - now > (VARIETY_CHANGES - 1) * step;
}

static uint64_t place_of(const struct task_syscall *call)
{
	return call->sp ^ call->pc << 12;
}

static void count_peek(struct recording *recording, struct recorded_thread *thread,
		       const char *call, const struct stack *stack)
{
	const struct peek *peek = &recording->peek;
	struct wait_count *count = &thread->ledger.account.waits;
	if (!call || strcmp(call, "restart_syscall") == 0)
		return;
	bool is_sleep = strstr(call, "nanosleep");
	uint64_t place = place_of(&peek->call);
	if (!is_sleep && (!timeout_is_given(peek->process, &peek->call) ||
			  wait_count_has_long_timeout(count, place))) {
		count->other_peeks++;
		return;
	}
	// On our CPU, it has been in that sleep since we woke.
	int64_t since = MAX(recording->stopping.wakeup.due, peek->capture.time - WAKE_TO_PEEK);
	int64_t timeout = timeout_length(peek->process, &peek->call, since);
	if (is_sleep || timeout < SLEEP_TIMEOUT)
		wait_count_sleep(count, &thread->task, thread->ledger.is_polled ? stack : NULL,
				 timeout);
	// A thread that has run on may have overwritten a short one.
	else if (timeout != NEVER && peek_is_current(peek))
		wait_count_long_timeout(count, place);
}

static void on_blocked(struct recording *recording, struct recorded_thread *thread, bool captured)
{
	const struct peek *peek = &recording->peek;
	const struct arch *arch = thread->process->target->arch;
	const char *call = arch ? arch_syscall_name(arch, peek->call.number) : NULL;
	thread->status.wait = (struct wait){ .syscall = call };
	if (thread->status.state == 'R')
		thread->status.state = 'S';
	uint64_t withheld = recording->stopping.withheld;
	const struct stack *stack = NULL;
	enum wait_capture capture =
		captured ? unwind_wait(recording, thread, &stack) : WAIT_STACK_MISSED;
	if (captured)
		thread->status.wait = thread->wait.latest;
	thread->polling.peek_again =
		capture == WAIT_STACK_MISSED || recording->stopping.withheld != withheld;
	if (stack) {
		note_variety(recording, thread, stack);
		thread->status.stack = stack;
		thread->perf.asleep_slices = peek->slices;
		stalls_on_wait(recording, thread, peek->capture.time, stack,
			       capture == WAIT_RESUMED);
	}
	count_peek(recording, thread, call, stack);
	if (capture == WAIT_STOP_QUEUED)
		return;
	// Dropping torn peeks would shortchange the shortest waits.
	ledger_peek_at(&thread->ledger, peek->capture.time, stack ?: label_call(recording, call),
		       place_of(&peek->call), !stack);
}

static void on_running(struct recording *recording, struct recorded_thread *thread)
{
	if (!thread->ledger.is_polled) {
		switch_ledger_woken(&thread->ledger.switched, clock_now());
		return;
	}
	stalls_on_running(thread);
	thread->status.state = 'R';
	thread->status.wait = (struct wait){ 0 };
	// A thread may be new enough for the record of its birth to be still in the ring.
	bool known_uncovered = thread->polling.seen_running;
	thread->polling.seen_running = true;
	if (recording->perf.stream && !thread->perf.covered_at &&
	    (!known_uncovered || events_cover_late(recording, thread)))
		return;
	if (!thread->perf.covered_at || thread->perf.falls_short)
		stopping_request(recording, thread, &(struct task_syscall){ .running = true },
				 true);
}

static void on_refusal(struct recording *recording, struct recorded_process *process, int code)
{
	// An exiting thread's files belong to root; only a refusal of the whole process lasts.
	if (process_refresh_if_cheap(process->target) && !process_is_readable(process->target) &&
	    !process_has_exited(process->target)) {
		process->peek_refused = recording->peek_refused = true;
		recording_warn(recording, refusal_access(process->pid, code));
	}
}

// A kernel thread has only the kernel's frames, which are as good as a peek if it has not run.
static void peek_at_kernel_thread(struct recording *recording, struct recorded_thread *thread,
				  const struct schedstat *before)
{
	struct task_stat stat;
	int64_t time = clock_now();
	// On PowerPC, its syscall file says "running" even while it sleeps.
	if (!task_read_stat(&thread->task, &stat) || stat.state == 'R')
		return;
	kernel_frames_of_blocked(&thread->task, recording->stacks.catalog,
				 &recording->kernel_frames);
	struct schedstat after;
	if (!task_read_schedstat(&thread->task, &after) || after.slices != before->slices)
		return;
	thread->perf.asleep_slices = after.slices;
	thread->status.stack = stacks_add_top(&recording->stacks, recording->kernel_frames, NULL)
				       ?: recording->accounting.kernel;
	ledger_peek(&thread->ledger, time, thread->status.stack);
}

bool peeking_look(struct recording *recording, struct recorded_thread *thread,
		  const struct schedstat *before)
{
	if (thread->process->target->is_kernel) {
		peek_at_kernel_thread(recording, thread, before);
		return true;
	}
	process_table_wake(&recording->processes, thread->process);
	enum peek_result result = peek_take(&recording->peek, thread->process->target,
					    &thread->task, before, &thread->plan);
	struct task_stat stat;
	switch (result) {
	case PEEK_RUNNING:
		on_running(recording, thread);
		break;
	case PEEK_REFUSED:
		on_refusal(recording, thread->process, errno);
		break;
	case PEEK_CAPTURED:
	case PEEK_TORN:
		stopping_note_wait(recording, thread, &recording->peek.call, before);
		if (recording->settings.cpu_only)
			ledger_peek(&thread->ledger, 0, recording->accounting.wait_unsampled);
		else
			on_blocked(recording, thread, result == PEEK_CAPTURED);
		kernel_time_blocked(recording, thread);
		break;
	case PEEK_GONE:
		// A thread that the kernel runs for the process has no registers either.
		if (!task_read_stat(&thread->task, &stat) || task_is_dead(&stat))
			return false;
		ledger_peek(&thread->ledger, clock_now(), recording->accounting.kernel);
		break;
	}
	return true;
}
