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

static bool within_ration(struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	int64_t time_per_pause = recording->settings.sampler == SAMPLER_AUTO
					 ? AUTO_TIME_PER_PAUSE
					 : FORCED_TIME_PER_PAUSE;
	int64_t earned =
		thread->stop_budget_at ? (now - thread->stop_budget_at) / time_per_pause : 1;
	thread->stop_budget = MIN(thread->stop_budget + earned, MAX_SAVED_BUDGET);
	thread->stop_budget_at = now;
	recording->tally.wanted++;
	// One slow stop is paid off at half the ration. A gap would give one sample all of its
	// time.
	bool affordable = thread->stop_budget > -MAX_DEBT &&
			  now - thread->stopped_at >= 2 * time_per_pause * thread->usual_pause;
	bool granted = (thread->stop_budget > 0 || affordable) && now >= thread->spared_until;
	recording->tally.withheld += !granted;
	return granted;
}

static bool update_stat(struct recording *recording, struct recorded_thread *thread)
{
	struct task_stat before = thread->stat;
	if (!task_read_stat(&thread->task, &thread->stat))
		return false;
	if (before.state) {
		recording->tally.user_time += thread->stat.user_time - before.user_time;
		recording->tally.system_time += thread->stat.system_time - before.system_time;
	}
	return true;
}

bool stopping_request(struct recording *recording, struct recorded_thread *thread,
		      const struct task_syscall *call, bool needs_stop)
{
	int64_t now = clock_now();
	struct capture_facts facts = { recording->settings.sampler, FOR_RECORDING,
				       .needs_stop = needs_stop,
				       .stop_failed = now < thread->process->stops_resume_at };
	// A thread that has changed its state by the time of the stop is looked at anew.
	unsigned allowed = call->running ? ALLOW_RUNNING
					 : capture_allowed_stops(facts.sampler, facts.purpose) &
						   ~ALLOW_RUNNING;
	if (capture_choose_for(facts, thread->process->target->arch, &thread->task, call) !=
		    CAPTURE_PTRACE ||
	    !within_ration(recording, thread, now))
		return false;
	bool join = call->running && thread->stops_since_syscall < JOIN_FOR_STOPS;
	if (join || !call->running || thread->stops_since_syscall % STOPS_PER_STAT == 0) {
		// A thread in uninterruptible sleep would not stop.
		if (!update_stat(recording, thread) || thread->stat.state == 'D')
			return false;
	}
	if (!call->running)
		thread->waits_before_stop = task_count_waits(&thread->task);
	arrput(thread->process->stops, ((struct stop){ .task = &thread->task,
						       .plan = &thread->plan,
						       .allowed = allowed,
						       .join_cpu = join ? thread->stat.cpu : -1,
						       .owner = thread }));
	return true;
}

static void charge_running(struct recording *recording, struct recorded_thread *thread,
			   const struct stop *stop, const struct stack *stack)
{
	struct schedstat stat;
	uint64_t waits = task_count_waits(&thread->task);
	// Our stop counts as one.
	bool waited = waits != thread->waits_at_stop + 1;
	thread->waits_at_stop = waits;
	if (task_read_schedstat(&thread->task, &stat))
		polled_ledger_poll(&thread->ledger.polled, clock_now(), &stat);
	polled_ledger_stop(&thread->ledger.polled, stack, stop->pause, waited);
	thread->stops_since_syscall =
		stop->left_syscall >= 0 || waited ? 0 : thread->stops_since_syscall + 1;
	recording->tally.stops++;
	recording->tally.at_syscalls += stop->left_syscall >= 0;
	recording->stats.samples++;
}

static void charge_blocked(struct recorded_thread *thread, const struct stop *stop,
			   const struct stack *stack)
{
	// It blocks once to stop, and once more in its call. Unlike slices, these omit preemptions.
	thread->stopped_wait = (struct stopped_wait){ stack, stop->call.sp, stop->call.pc,
						      thread->waits_before_stop + 2 };
	ledger_peek(&thread->ledger, stop->looked_at, stack);
}

// A thread that lives in large transfers would have one cut short by nearly every stop.
static void spare_if_harmed(struct recorded_thread *thread, const struct stop *stop)
{
	if (!stop->call.running ||
	    !restart_may_have_shortened(stop->capture.arch, &thread->task, stop->left_syscall,
					&stop->capture.regs))
		return;
	thread->spared_for = MIN(MAX(2 * thread->spared_for, FIRST_SPARED_TIME), MAX_SPARED_TIME);
	thread->spared_until = clock_now() + thread->spared_for;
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
		stacks_add(&recording->stacks, stop->call.running ? NULL : thread->wait_top, trace);
	if (stop->call.running)
		charge_running(recording, thread, stop, stack);
	else
		charge_blocked(thread, stop, stack);
}

static void back_off(struct recording *recording, struct recorded_thread *thread,
		     const struct stop *stop)
{
	// A thread that is exiting refuses too, and so does one that another livestack holds.
	struct recorded_process *process = thread->process;
	struct task_stat stat;
	if (!task_read_stat(&thread->task, &stat) || task_is_dead(&stat))
		return;
	bool lasting = ++process->refusals >= MAX_REFUSALS &&
		       (!process->last_stop_at ||
			clock_now() - process->last_stop_at >= 2 * STOP_PATIENCE);
	if (!recording->stop_refusal || (lasting && !recording->stats.warning))
		recording->stop_refusal =
			recording_keep_message(recording, refusal_access(process->pid, stop->code));
	if (!lasting)
		return;
	if (!recording->stats.warning)
		recording->stats.warning = recording->stop_refusal;
	process->stops_resume_at = clock_now() + MIN(process->refusals * REFUSAL_DELAY, SECOND);
	hash_each(other, recording->table.threads) {
		if (!other->perf_falls_short || other->process != process)
			continue;
		other->perf_falls_short = false;
		thread_table_reopen(&recording->table, other, clock_now(),
				    recording_polls(recording, other));
	}
}

// If all that came before were refusals, they were only another tracer's short visit.
static void forget_refusals(struct recording *recording, struct recorded_process *process)
{
	if (!process->last_stop_at && process->refusals &&
	    recording->stats.warning == recording->stop_refusal)
		recording->stats.warning = NULL;
	process->refusals = 0;
	process->last_stop_at = clock_now();
}

static void pay_for(struct recorded_thread *thread, const struct stop *stop)
{
	if (!stop->interrupted_at)
		return;
	thread->stopped_at = clock_now();
	int64_t pause = stop->result == STOP_TIMED_OUT ? thread->stopped_at - stop->interrupted_at
						       : stop->pause;
	thread->stop_budget -= pause;
	thread->usual_pause = thread->last_pause ? MIN(pause, thread->last_pause) : pause;
	thread->last_pause = pause;
}

static void make_stops(struct recording *recording, struct recorded_process *process)
{
	tracer_run(recording->tracer, process->target, process->stops, clock_now() + STOP_PATIENCE);
	vec_each(stop, process->stops) {
		struct recorded_thread *thread = stop->owner;
		pay_for(thread, stop);
		recording->stats.longest_pause = MAX(recording->stats.longest_pause, stop->pause);
		if (stop->result == STOP_CAPTURED) {
			forget_refusals(recording, process);
			if (recording->settings.sampler == SAMPLER_AUTO)
				spare_if_harmed(thread, stop);
			use_capture(recording, thread, stop);
		} else if (stop->result == STOP_REFUSED) {
			back_off(recording, thread, stop);
		}
		arrfree(stop->buffer);
	}
	vec_clear(process->stops);
}

void stopping_run(struct recording *recording)
{
	hash_each(process, recording->processes)
		make_stops(recording, process);
}

bool stopping_is_biased(const struct stop_tally *tally)
{
	if (tally->at_syscalls < MIN_BIASED_STOPS)
		return false;
	int64_t explained =
		100 * tally->system_time / MAX(tally->user_time + tally->system_time, 1);
	return (int64_t)(100 * tally->at_syscalls / tally->stops) > explained + BIAS_PERCENT;
}
