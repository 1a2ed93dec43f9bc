#include "sampler/record/stop_charging.h"

#include "resolve/base/clock.h"
#include "sampler/record/stall_finding.h"
#include "sampler/target/unwinding.h"

bool stop_charging_runnable(struct recording *recording, struct recorded_thread *thread,
			    int64_t time, const struct schedstat *stat)
{
	struct polled_ledger *ledger = &thread->ledger.polled;
	if (stat->slices < ledger->stat.slices)
		return false;
	if (stat->slices == ledger->stat.slices)
		polled_ledger_wake(ledger);
	polled_ledger_poll(ledger, time, stat);
	if (!thread->stalls.watch.is_exact)
		stalls_on_reading(recording, thread, time, stat);
	stalls_on_running(thread);
	thread->stops.turn = TURN_POLLED;
	thread->stops.running_at = time;
	thread->status.state = 'R';
	thread->status.wait = (struct wait){ 0 };
	thread_table_activate(&recording->table, thread, time);
	return true;
}

// @stack is NULL if the capture was of no use.
static void charge_running(struct recording *recording, struct recorded_thread *thread,
			   const struct stop *stop, const struct stack *stack)
{
	struct polled_ledger *ledger = &thread->ledger.polled;
	struct thread_stops *stops = &thread->stops;
	if (!stop_charging_runnable(recording, thread, stop->held_at, &stop->held))
		return;
	int64_t period = recording->settings.period;
	struct stop_verdict verdict =
		stop_aim_judge(&stops->aim, &recording->stopping.score, stop, period);
	if (verdict.was_outrun)
		wait_errors_count_outrun(&recording->accounting.wait_errors,
					 (int64_t)((double)period / stops->budget.rate));
	if (!verdict.is_fair && stack)
		polled_ledger_queued(ledger, stacks_queued(&recording->stacks, stack),
				     stop->held.ready - stop->before.ready);
	if (!verdict.is_fair)
		stack = NULL;
	polled_ledger_stop(ledger, stack, 1 / stops->budget.rate, verdict.overrun,
			   MAX(stop->pause - verdict.overrun, 0));
	if (stop_aim_survey(&stops->aim, &recording->stopping.score, stop))
		polled_ledger_rule_out_waits(ledger);
	recording->stats.samples += stack != NULL;
}

static void charge_blocked(struct recorded_thread *thread, const struct stop *stop,
			   const struct stack *stack)
{
	// It blocks once to stop, and once more in its call. Unlike slices, these omit preemptions.
	thread->stops.wait = (struct stopped_wait){ stack, stop->call.sp, stop->call.pc,
						    thread->stops.waits_before + 2 };
	ledger_peek(&thread->ledger, stop->looked_at, stack);
}

// NULL if the next capture will do better.
static const struct stack *unwind(struct recording *recording, struct recorded_thread *thread,
				  const struct stop *stop)
{
	struct process *target = thread->process->target;
	struct trace *trace = &recording->trace;
	process_unwind(target, &stop->capture, MAPS_POLLED, trace);
	if (trace->end == END_MAPS_CHANGED || trace->needs_stop)
		return NULL;
	if (trace->end == END_STACK_MISSING &&
	    (copy_plan_extend(&thread->plan, target, &stop->capture, trace) ||
	     (process_refresh_if_cheap(target) &&
	      copy_plan_extend(&thread->plan, target, &stop->capture, trace))))
		return NULL;
	if (!stop->call.running)
		runtime_label_gil_wait(space_runtime(target->space), thread->task.tid,
				       stop->call.arguments[0], trace);
	return stacks_add(&recording->stacks, stop->call.running ? NULL : thread->wait.top, trace);
}

void stop_charging_capture(struct recording *recording, struct recorded_thread *thread,
			   const struct stop *stop)
{
	// A thread that lives in large transfers would have one cut short by nearly every stop.
	if (recording->settings.sampler == SAMPLER_AUTO && stop->may_have_shortened)
		stop_budget_spare(&thread->stops.budget, clock_now());
	recording->stats.methods |= CAPTURE_PTRACE;
	const struct stack *stack = unwind(recording, thread, stop);
	if (stack)
		thread->status.stack = stack;
	// A thread that was slow to stop has had one long wait for a CPU, not several short ones.
	if (!thread->stalls.watch.is_exact &&
	    stop->held_at - stop->looked_at > recording->settings.period)
		stalls_on_reading(recording, thread, stop->looked_at, &stop->before);
	stalls_on_stop(thread, stop);
	if (stop->call.running) {
		charge_running(recording, thread, stop, stack);
		stalls_on_sample(thread, stop->held_at, stack, false);
	} else if (stack) {
		charge_blocked(thread, stop, stack);
		stalls_on_wait(recording, thread, stop->looked_at, stack, false);
	}
}
