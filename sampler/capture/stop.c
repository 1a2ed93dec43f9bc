#include "sampler/capture/stop.h"

#include <errno.h>
#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/capture/event.h"
#include "sampler/capture/ptrace.h"
#include "sampler/capture/woken.h"
#include "sampler/target/sigchld.h"

#define SPIN_TIME (20 * MICROSECOND) // A thread on another CPU usually stops within this.
#define RECHECK_INTERVAL (2 * MILLISECOND) // In case another thread consumes our SIGCHLD.
#define STATE_CHECK_INTERVAL (50 * MILLISECOND)
#define ANY_EVENT (WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD)

struct round {
	struct process *process;
	struct stop *stops;
	size_t started;
	size_t held; // Seized, and not yet let go.
	int64_t none_stopped_at; // When we last began a look that found nothing.
	int64_t spin_until;
	struct wakeup wakeup;
	struct pinning pinning;
	bool clean;
};

// The one place where a thread is held. All that is read here adds to its pause.
static bool capture_stopped(struct process *process, struct stop *stop, enum event_kind kind)
{
	struct regset regset;
	if (!regset_read(stop->task->tid, &regset))
		return false;
	const struct arch *arch = regset.arch;
	// The only write that a capture makes to a target. It comes first, in case we are killed.
	if (kind != EVENT_GROUP_STOP && regset_undo_eintr(&regset))
		regset_write(stop->task->tid, &regset);
	stop->left_syscall = arch->stopped_syscall(arch, regset.bytes);
	stop->capture = (struct capture){ .arch = arch, .time = clock_now() };
	arch_decode_regset(arch, regset.bytes, &stop->capture.regs);
	// Once it runs, it may close the descriptor, and a harmless file would be unknown.
	stop->may_have_shortened = stop->call.running &&
				   restart_may_have_shortened(arch, stop->task, stop->left_syscall,
							      &stop->capture.regs);
	stack_copy(process, stop->plan, &stop->capture, &stop->buffer);
	if (unwinder_reads_locals(process->unwinder)) {
		memory_copy_add_pointees(&stop->pointees, process->space, &stop->capture,
					 stop->capture.ranges[0].bytes);
		stop->capture.pointees = &stop->pointees;
	}
	// The counters of a thread that is off the CPU do not lag.
	task_read_schedstat(stop->task, &stop->held);
	stop->runtime_stack.is_stopped = true;
	runtime_read_stack(space_runtime(process->space), stop->task->tid, 0, &stop->runtime_stack);
	stop->capture.runtime_stack = &stop->runtime_stack;
	return true;
}

void stop_release(struct stop *stop)
{
	arrfree(stop->buffer);
	memory_copy_release(&stop->pointees);
	runtime_stack_release(&stop->runtime_stack);
}

static void measure_pause(const struct round *round, struct stop *stop)
{
	int64_t now = clock_now();
	// On a busy machine most of the time is the thread's wait for a CPU, which it had anyway.
	int64_t own = stop->held.ready - stop->before.ready;
	// If it was off the CPU before, that reading did not lag.
	if (stop->held.slices != stop->before.slices)
		own += stop->held.running - stop->before.running;
	stop->pause = MAX(now - stop->held_at, now - stop->interrupted_at - own);
	// Nor is it a pause while the thread finishes a long call, or the hypervisor has its CPU.
	stop->pause = MIN(stop->pause, now - round->none_stopped_at);
}

static struct stop *find_held(const struct round *round, pid_t tid)
{
	for (size_t i = 0; i < round->started; i++) {
		if (round->stops[i].result == STOP_PENDING && round->stops[i].task->tid == tid)
			return &round->stops[i];
	}
	return NULL;
}

// False if waiting would only report the same event again.
static bool handle(struct round *round, struct event event)
{
	int64_t seen_at = clock_now();
	pid_t tid = event.tid;
	bool exited = event.kind == EVENT_GONE;
	struct stop *stop = find_held(round, tid);
	bool captured = stop && !exited && capture_stopped(round->process, stop, event.kind);
	bool released;
	if (exited)
		// The leader's status is its parent's to collect, and that may be us.
		released =
			tid != round->process->proc.pid && waitpid(tid, NULL, __WALL | WNOHANG) > 0;
	else
		// After a group stop, the kernel keeps the thread stopped.
		released = ptrace_call(PTRACE_DETACH, tid, 0, (uintptr_t)event.signal) == 0;
	round->clean &= released;
	// A thread that we do not know by this ID has called exec, which has ended all the others.
	if (!stop)
		return false;
	stop->result = captured ? STOP_CAPTURED : STOP_GONE;
	round->held--;
	stop->held_at = seen_at;
	measure_pause(round, stop);
	return released || !exited;
}

// We have no tracee left: an exec by another thread takes the leader away without a word.
static void forget_held(struct round *round)
{
	for (size_t i = 0; i < round->started; i++) {
		if (round->stops[i].result == STOP_PENDING)
			round->stops[i].result = STOP_GONE;
	}
	round->held = 0;
}

// Serve stops until no thread is held, or until @deadline.
static void collect(struct round *round, int64_t deadline)
{
	while (round->held) {
		// With WNOWAIT a signal stays the thread's, and is delivered even if we are killed.
		siginfo_t info = { 0 };
		int64_t now = clock_now();
		if (waitid(P_ALL, 0, &info, ANY_EVENT | WNOHANG) < 0) {
			round->clean &= errno == ECHILD;
			forget_held(round);
			return;
		}
		if (info.si_pid) {
			if (!handle(round, event_decode(&info)))
				return;
			continue;
		}
		round->none_stopped_at = now;
		if (now >= deadline)
			return;
		// On a busy machine, a sleep could cost us the CPU while the thread is stopped.
		if (now >= round->spin_until)
			sigchld_await(MIN(deadline, now + RECHECK_INTERVAL));
	}
}

// It needs our CPU to stop on. Taking a SIGCHLD for that would wake whoever polls a signalfd.
static void await_joined(struct round *round, int64_t deadline)
{
	int64_t start = clock_now();
	if (deadline - start < INTERRUPTED_WITHIN)
		return;
	waitid(P_ALL, 0, &(siginfo_t){ 0 }, ANY_EVENT);
	// We were woken as it stopped, so the time until about then was its own.
	round->none_stopped_at = MAX(start, clock_now() - RECHECK_INTERVAL);
}

static bool stop_allows(unsigned allowed, const struct arch *arch, const struct task *task,
			const struct task_syscall *call)
{
	if (call->running)
		return allowed & ALLOW_RUNNING;
	return arch && allowed & ALLOW(restart_effect(arch, task, call));
}

/*
 * An interrupt from another CPU is a flag and then an IPI, and any entry into the kernel between
 * the two finds the flag first. Our own timer, on the thread's CPU, displaces the thread wherever
 * it is. The scheduler lets us do so only after a sleep that makes up for the time of our move.
 */
static bool join_cpu(struct round *round, const struct stop *stop)
{
	// The move disturbs the thread. After a fixed time it could always be at the same place.
	int64_t now = clock_now();
	int64_t due = now + JOIN_LEAD * 2 / 3 + now % 101 * JOIN_LEAD / 150;
	struct timespec until = clock_timespec(due);
	if (!scheduling_pin(&round->pinning, stop->stat->cpu))
		return false;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	round->wakeup = scheduling_note_wakeup(due, stop->queue);
	return true;
}

static enum stop_result interrupt(struct round *round, struct stop *stop)
{
	pid_t tid = stop->task->tid;
	stop->wakeup = round->wakeup;
	// These reads also show that the ID still belongs to this process.
	bool readable = task_read_schedstat(stop->task, &stop->before);
	bool is_leaving = readable && stop->in_wait &&
			  !woken_await_leaving(stop->task, stop->in_wait, &stop->before);
	if (!readable || !task_read_syscall(stop->task, &stop->call))
		return task_is_gone(errno) ? STOP_GONE : STOP_REFUSED;
	stop->looked_at = clock_now();
	if (!stop_allows(stop->allowed, round->process->arch, stop->task, &stop->call))
		return STOP_DECLINED;
	// Only after the look at its call: it reads as queued for a moment as it blocks or exits.
	if (is_leaving || (stop->queue && scheduling_is_still_queued(stop->queue, &stop->before)))
		return STOP_QUEUED;
	if (stop->call.running && stop->queue)
		stop->place =
			scheduling_locate(stop->queue, stop->task, &stop->before, &stop->wakeup);
	if (stop->place == RUN_PLACE_QUEUE)
		return STOP_QUEUED;
	// Its CPU is about to look idle. If we moved there, we would starve once it resumes, and
	// the kernel would then take that CPU from it for tens of milliseconds on our behalf.
	if (stop->stat->real_time && sched_getcpu() != stop->stat->cpu)
		scheduling_pin(&round->pinning, sched_getcpu());
	if (ptrace_call(PTRACE_SEIZE, tid, 0, 0) < 0)
		return errno == ESRCH ? STOP_GONE : STOP_REFUSED;
	stop->held = stop->before;
	stop->interrupted_at = clock_now();
	ptrace_call(PTRACE_INTERRUPT, tid, 0, 0);
	round->held++;
	return STOP_PENDING;
}

// An interrupt that meets the thread's own exec can get lost. Returns whether any may yet stop.
static bool interrupt_again(const struct round *round)
{
	bool any = false;
	for (size_t i = 0; i < round->started; i++) {
		const struct stop *stop = &round->stops[i];
		struct task_stat stat;
		if (stop->result != STOP_PENDING || !task_read_stat(stop->task, &stat) ||
		    stat.state == 'D' || stat.state == 'Z')
			continue;
		ptrace_call(PTRACE_INTERRUPT, stop->task->tid, 0, 0);
		any = true;
	}
	return any;
}

bool stops_perform(struct process *process, struct stop *stops, size_t count, struct wakeup wakeup,
		   int64_t deadline)
{
	struct round round = {
		.process = process, .stops = stops, .wakeup = wakeup, .clean = true
	};
	// A thread stops only once it gets a CPU, so none waits for the one before.
	int64_t last_start = deadline - (deadline - clock_now()) / 2;
	while (round.started < count && clock_now() < last_start) {
		struct stop *stop = &stops[round.started];
		bool join = stop->join && !stop->stat->real_time;
		if (join)
			collect(&round, MIN(deadline, clock_now() + MILLISECOND));
		// No thread may be left stopped while we sleep.
		stop->join = join && !round.held && join_cpu(&round, stop);
		round.started++;
		stop->result = interrupt(&round, stop);
		stop->code = errno;
		if (stop->result == STOP_PENDING && !stop->join)
			round.spin_until = stop->interrupted_at + SPIN_TIME;
		else if (stop->result == STOP_PENDING && round.started == count)
			await_joined(&round, deadline);
		collect(&round, 0);
	}
	// An abandoned interrupt still fails the thread's call, with nobody there to repair it.
	do
		collect(&round, MIN(deadline, clock_now() + STATE_CHECK_INTERVAL));
	while (round.held && round.clean && clock_now() < deadline && interrupt_again(&round));
	for (size_t i = 0; i < count; i++) {
		if (stops[i].result == STOP_PENDING)
			stops[i].result = STOP_TIMED_OUT;
	}
	scheduling_unpin(&round.pinning);
	return round.clean && !round.held;
}
