#include "sampler/record/stopping.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "sampler/target/refusal.h"
#include "sampler/target/unwinding.h"

#define AUTO_TIME_PER_PAUSE 20 // Stops take at most 5% of a thread's time.
#define FORCED_TIME_PER_PAUSE 4
#define MAX_SAVED_BUDGET (2 * MILLISECOND)
#define MAX_DEBT (40 * MILLISECOND)
#define FIRST_SPARED_TIME SECOND
#define MAX_SPARED_TIME (64 * SECOND)
#define STOP_PATIENCE (1500 * MILLISECOND) // For a thread to get a CPU, on an overloaded machine.
#define MAX_REFUSALS 8 // In a row.
#define REFUSAL_DELAY (2 * MILLISECOND) // For each of them.
#define JOIN_FOR_STOPS 200 // How long a thread counts as one that makes system calls.
#define STOPS_PER_STAT 16
#define BIAS_PERCENT 6
#define MIN_BIASED_STOPS 5

static bool within_budget(struct recording *recording, struct stop_budget *budget, int64_t now)
{
	int64_t time_per_pause = recording->settings.sampler == SAMPLER_AUTO
					 ? AUTO_TIME_PER_PAUSE
					 : FORCED_TIME_PER_PAUSE;
	int64_t earned = budget->updated_at ? (now - budget->updated_at) / time_per_pause : 1;
	budget->balance = MIN(budget->balance + earned, MAX_SAVED_BUDGET);
	budget->updated_at = now;
	// After one slow stop, sampling goes on at half the rate. If it paused instead, the next
	// sample would stand for the whole pause.
	bool affordable = budget->balance > -MAX_DEBT &&
			  now - budget->stopped_at >= 2 * time_per_pause * budget->usual_pause;
	bool granted = (budget->balance > 0 || affordable) && now >= budget->spared_until;
	recording->stopping.wanted++;
	recording->stopping.withheld += !granted;
	return granted;
}

static bool update_stat(struct recording *recording, struct recorded_thread *thread)
{
	struct task_stat before = thread->stops.stat;
	if (!task_read_stat(&thread->task, &thread->stops.stat))
		return false;
	if (before.state) {
		recording->stopping.user_time += thread->stops.stat.user_time - before.user_time;
		recording->stopping.system_time +=
			thread->stops.stat.system_time - before.system_time;
	}
	return true;
}

bool stopping_request(struct recording *recording, struct recorded_thread *thread,
		      const struct task_syscall *call, bool needs_stop)
{
	int64_t now = clock_now();
	struct capture_facts facts = { recording->settings.sampler, FOR_RECORDING,
				       .needs_stop = needs_stop,
				       .stop_failed = now < thread->process->stops.retry_at };
	// A thread that has changed its state by the time of the stop is looked at anew.
	unsigned allowed = call->running ? ALLOW_RUNNING
					 : capture_allowed_stops(facts.sampler, facts.purpose) &
						   ~ALLOW_RUNNING;
	if (capture_choose_for(facts, thread->process->target->arch, &thread->task, call) !=
		    CAPTURE_PTRACE ||
	    !within_budget(recording, &thread->stops.budget, now))
		return false;
	bool join = call->running && thread->stops.since_syscall < JOIN_FOR_STOPS;
	if (join || !call->running || thread->stops.since_syscall % STOPS_PER_STAT == 0) {
		// A thread in uninterruptible sleep would not stop.
		if (!update_stat(recording, thread) || thread->stops.stat.state == 'D')
			return false;
	}
	if (!call->running)
		thread->stops.waits_before = task_count_waits(&thread->task);
	arrput(thread->process->stops.due,
	       ((struct stop){ .task = &thread->task,
			       .plan = &thread->plan,
			       .allowed = allowed,
			       .join_cpu = join ? thread->stops.stat.cpu : -1,
			       .owner = thread }));
	return true;
}

const struct stack *stopping_known_wait(const struct recorded_thread *thread,
					const struct task_syscall *call)
{
	const struct stopped_wait *wait = &thread->stops.wait;
	bool same = wait->stack && call->sp == wait->sp && call->pc == wait->pc &&
		    task_count_waits(&thread->task) <= wait->waits;
	return same ? wait->stack : NULL;
}

static void charge_running(struct recording *recording, struct recorded_thread *thread,
			   const struct stop *stop, const struct stack *stack)
{
	struct schedstat stat;
	uint64_t waits = task_count_waits(&thread->task);
	// Our stop counts as one.
	bool waited = waits != thread->stops.waits_after + 1;
	thread->stops.waits_after = waits;
	if (task_read_schedstat(&thread->task, &stat))
		polled_ledger_poll(&thread->ledger.polled, clock_now(), &stat);
	polled_ledger_stop(&thread->ledger.polled, stack, stop->pause, waited);
	thread->stops.since_syscall =
		stop->left_syscall >= 0 || waited ? 0 : thread->stops.since_syscall + 1;
	recording->stopping.running++;
	recording->stopping.at_syscalls += stop->left_syscall >= 0;
	recording->stats.samples++;
}

static void charge_blocked(struct recorded_thread *thread, const struct stop *stop,
			   const struct stack *stack)
{
	// It blocks once to stop, and once more in its call. Unlike slices, these omit preemptions.
	thread->stops.wait = (struct stopped_wait){ stack, stop->call.sp, stop->call.pc,
						    thread->stops.waits_before + 2 };
	ledger_peek(&thread->ledger, stop->looked_at, stack);
}

// A thread that lives in large transfers would have one cut short by nearly every stop.
static void spare_if_harmed(struct recorded_thread *thread, const struct stop *stop)
{
	if (!stop->call.running ||
	    !restart_may_have_shortened(stop->capture.arch, &thread->task, stop->left_syscall,
					&stop->capture.regs))
		return;
	thread->stops.budget.spared_for =
		MIN(MAX(2 * thread->stops.budget.spared_for, FIRST_SPARED_TIME), MAX_SPARED_TIME);
	thread->stops.budget.spared_until = clock_now() + thread->stops.budget.spared_for;
}

static void use_capture(struct recording *recording, struct recorded_thread *thread,
			const struct stop *stop)
{
	struct process *target = thread->process->target;
	struct trace *trace = &recording->trace;
	recording->stats.methods |= CAPTURE_PTRACE;
	process_unwind(target, &stop->capture, MAPS_POLLED, trace);
	// If the next capture will do better, that one takes the time.
	if (trace->end == END_MAPS_CHANGED)
		return;
	if (trace->end == END_STACK_MISSING &&
	    (copy_plan_extend(&thread->plan, target, &stop->capture, trace->missing) ||
	     (process_refresh_if_cheap(target) &&
	      copy_plan_extend(&thread->plan, target, &stop->capture, trace->missing))))
		return;
	const struct stack *stack = thread->status.stack =
		stacks_add(&recording->stacks, stop->call.running ? NULL : thread->wait.top, trace);
	if (stop->call.running)
		charge_running(recording, thread, stop, stack);
	else
		charge_blocked(thread, stop, stack);
}

// One refusal means little: another tracer may hold the thread for a moment.
static bool refusals_last(const struct process_stops *stops, int64_t now)
{
	return stops->refusals >= MAX_REFUSALS &&
	       (!stops->succeeded_at || now - stops->succeeded_at >= 2 * STOP_PATIENCE);
}

// Short stacks from perf are better than none.
static void return_to_perf(struct recording *recording, const struct recorded_process *process)
{
	hash_each(thread, recording->table.threads) {
		if (!thread->perf.falls_short || thread->process != process)
			continue;
		thread->perf.falls_short = false;
		thread_table_reopen(&recording->table, thread, clock_now(),
				    recording_polls(recording, thread));
	}
}

static void on_refusal(struct recording *recording, struct recorded_thread *thread, int code)
{
	struct stopping *stopping = &recording->stopping;
	struct recorded_process *process = thread->process;
	struct task_stat stat;
	// A thread that is exiting refuses too.
	if (!task_read_stat(&thread->task, &stat) || task_is_dead(&stat))
		return;
	if (!stopping->first_refusal)
		stopping->first_refusal =
			recording_keep_message(recording, refusal_access(process->pid, code));
	process->stops.refusals++;
	if (!refusals_last(&process->stops, clock_now()))
		return;
	if (!stopping->lasting_refusal) {
		stopping->lasting_refusal =
			recording_keep_message(recording, refusal_access(process->pid, code));
		stopping->refusing_pid = process->pid;
	}
	process->stops.retry_at =
		clock_now() + MIN(process->stops.refusals * REFUSAL_DELAY, SECOND);
	return_to_perf(recording, process);
}

static void on_success(struct stopping *stopping, struct recorded_process *process)
{
	// Refusals at the very start were only another tracer's short visit.
	if (!process->stops.succeeded_at && stopping->refusing_pid == process->pid)
		stopping->lasting_refusal = NULL;
	process->stops.refusals = 0;
	process->stops.succeeded_at = clock_now();
}

static void pay_for(struct stop_budget *budget, const struct stop *stop)
{
	if (!stop->interrupted_at)
		return;
	budget->stopped_at = clock_now();
	int64_t pause = stop->result == STOP_TIMED_OUT ? budget->stopped_at - stop->interrupted_at
						       : stop->pause;
	budget->balance -= pause;
	budget->usual_pause = budget->last_pause ? MIN(pause, budget->last_pause) : pause;
	budget->last_pause = pause;
}

static void make_stops(struct recording *recording, struct recorded_process *process)
{
	tracer_run(recording->stopping.tracer, process->target, process->stops.due,
		   clock_now() + STOP_PATIENCE);
	vec_each(stop, process->stops.due) {
		struct recorded_thread *thread = stop->owner;
		pay_for(&thread->stops.budget, stop);
		recording->stats.longest_pause = MAX(recording->stats.longest_pause, stop->pause);
		if (stop->result == STOP_CAPTURED) {
			on_success(&recording->stopping, process);
			if (recording->settings.sampler == SAMPLER_AUTO)
				spare_if_harmed(thread, stop);
			use_capture(recording, thread, stop);
		} else if (stop->result == STOP_REFUSED) {
			on_refusal(recording, thread, stop->code);
		}
		arrfree(stop->buffer);
	}
	vec_clear(process->stops.due);
}

void stopping_run(struct recording *recording)
{
	hash_each(process, recording->processes.all)
		make_stops(recording, process);
}

bool stopping_is_biased(const struct stopping *stopping)
{
	if (stopping->at_syscalls < MIN_BIASED_STOPS)
		return false;
	int64_t explained =
		100 * stopping->system_time / MAX(stopping->user_time + stopping->system_time, 1);
	return (int64_t)(100 * stopping->at_syscalls / stopping->running) >
	       explained + BIAS_PERCENT;
}
