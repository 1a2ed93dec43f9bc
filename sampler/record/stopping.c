#include "sampler/record/stopping.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "sampler/capture/woken.h"
#include "sampler/record/stop_charging.h"
#include "sampler/record/stop_fallback.h"
#include "sampler/target/refusal.h"
#include "sampler/wait/timeout.h"

#define AUTO_TIME_PER_PAUSE 20 // Stops take at most 5% of a thread's time.
#define FORCED_TIME_PER_PAUSE 4
#define STOP_PATIENCE (1500 * MILLISECOND) // For a thread to get a CPU, on an overloaded machine.
#define MAX_REFUSALS 8 // In a row.
#define REFUSAL_DELAY (2 * MILLISECOND) // For each of them.
#define RUNNING_OF_LATE SECOND
#define LONG_IDLE (50 * MILLISECOND)
#define LONG_IDLE_PERIODS 3
#define BUSY_SHARE 8 // A thread that runs for one part in this many counts as seen running.
#define FOLLOW_INTERVAL (20 * MILLISECOND)
#define MAX_EARLY_STOPS 256 // At the start of a tick. Any more wait for their polls.
#define JOIN_TIME (JOIN_LEAD + 100 * MICROSECOND) // What a stop from a thread's own CPU takes us.
#define JOIN_COST (20 * MICROSECOND) // What our move to that CPU takes from the thread.

static bool is_allowed(const struct recording *recording, const struct recorded_thread *thread,
		       const struct task_syscall *call, bool needs_stop)
{
	struct capture_facts facts = { recording->settings.sampler, FOR_RECORDING,
				       .needs_stop = needs_stop,
				       .stop_failed = recording->stopping.wakeup.at <
						      thread->process->stops.retry_at };
	return capture_choose_for(facts, thread->process->target->arch, &thread->task, call) ==
	       CAPTURE_PTRACE;
}

static bool takes_running_stops(const struct recording *recording,
				const struct recorded_thread *thread)
{
	return thread->ledger.is_polled && (!thread->perf.covered_at || thread->perf.falls_short) &&
	       is_allowed(recording, thread, &(struct task_syscall){ .running = true }, true);
}

static bool within_budget(const struct recording *recording, struct recorded_thread *thread,
			  double most)
{
	const struct sampler_settings *settings = &recording->settings;
	int64_t share =
		settings->sampler == SAMPLER_AUTO ? AUTO_TIME_PER_PAUSE : FORCED_TIME_PER_PAUSE;
	return stop_budget_grants(&thread->stops.budget, clock_now(), settings->period, share,
				  most);
}

// A thread that has changed its state by the time of the stop is looked at anew.
static struct stop new_stop(struct recorded_thread *thread, unsigned allowed)
{
	return (struct stop){
		.task = &thread->task, .plan = &thread->plan, .allowed = allowed, .owner = thread
	};
}

static void queue(struct recording *recording, struct recorded_thread *thread, struct stop stop)
{
	process_table_wake(&recording->processes, thread->process);
	arrput(thread->process->stops.due, stop);
	recording->stopping.any_due = true;
}

// Polls that follow the stops of one thread may never find another running, if it takes turns.
void stopping_note_counters(const struct recording *recording, struct recorded_thread *thread,
			    int64_t now, const struct schedstat *stat)
{
	const struct polled_ledger *ledger = &thread->ledger.polled;
	int64_t elapsed = MAX(now - ledger->account.until, recording->settings.period);
	if (stat->running - ledger->stat.running > elapsed / BUSY_SHARE &&
	    takes_running_stops(recording, thread))
		thread->stops.running_at = recording->stopping.wakeup.at;
}

void stopping_note_wait(const struct recording *recording, struct recorded_thread *thread,
			const struct task_syscall *call, const struct schedstat *before)
{
	const struct arch *arch = thread->process->target->arch;
	struct seen_wait *wait = &thread->stops.seen_wait;
	*wait = (struct seen_wait){ 0 };
	if (!arch || !takes_running_stops(recording, thread))
		return;
	bool hides_timeout = restart_hides_timeout(arch, &thread->task, call);
	wait->kind = hides_timeout ? SEEN_HIDDEN_TIMEOUT : SEEN_HARMLESS_WAIT;
	// It may have been running still at @before.
	if (hides_timeout && (!task_read_schedstat(&thread->task, &wait->stat) ||
			      wait->stat.slices != before->slices))
		wait->stat = *before;
}

// Its counters in a wait that it must leave before it is stopped; NULL if there is none.
static const struct schedstat *wait_to_leave(struct recorded_thread *thread)
{
	struct seen_wait *wait = &thread->stops.seen_wait;
	const struct schedstat *latest = &thread->ledger.polled.stat;
	// It may have been woken from any call.
	if (wait->kind == SEEN_NO_WAIT)
		*wait = (struct seen_wait){ SEEN_HIDDEN_TIMEOUT, .stat.running = latest->running };
	bool may_be_in_it =
		wait->kind == SEEN_HIDDEN_TIMEOUT && !woken_has_left(&wait->stat, latest);
	return may_be_in_it ? &wait->stat : NULL;
}

// A stop that joins has a wake-up of its own to compare with.
static void note_contention(struct stopping *stopping, const struct recorded_thread *thread)
{
	const struct stop_aim *aim = &thread->stops.aim;
	stopping->is_contended |= stop_aim_watches_queue(aim) && !stop_aim_joins(aim);
}

static bool has_long_been_idle(const struct recording *recording,
			       const struct recorded_thread *thread)
{
	return recording->stopping.wakeup.at - thread->active_at >
	       MAX(LONG_IDLE, LONG_IDLE_PERIODS * recording->settings.period);
}

static bool queue_running(struct recording *recording, struct recorded_thread *thread,
			  bool may_join)
{
	struct stop stop = new_stop(thread, ALLOW_RUNNING);
	if (stop_aim_joins(&thread->stops.aim))
		thread_table_keep_stat_open(&recording->table, thread);
	if (!stop_aim_prepare(&thread->stops.aim, &stop, may_join))
		return false;
	// It is unlikely to wake just now, and a real-time thread may have taken its CPU since.
	if (thread->stops.aim.survey.stat.state != 'R' && has_long_been_idle(recording, thread))
		stop.join = false;
	stop.in_wait = wait_to_leave(thread);
	// The first stop shows whether any is permitted, so it is made even if it has to wait.
	if (!thread->process->stops.succeeded_at && !arrlen(thread->process->stops.due) &&
	    !stop.in_wait)
		stop.queue = NULL;
	queue(recording, thread, stop);
	return true;
}

static bool queue_blocked(struct recording *recording, struct recorded_thread *thread)
{
	// A thread in uninterruptible sleep would not stop.
	if (!task_read_stat(&thread->task, &thread->stops.stat) || thread->stops.stat.state == 'D')
		return false;
	thread->stops.waits_before = task_count_waits(&thread->task);
	unsigned allowed = capture_allowed_stops(recording->settings.sampler, FOR_RECORDING);
	struct stop stop = new_stop(thread, allowed & ~ALLOW_RUNNING);
	stop.stat = &thread->stops.stat;
	queue(recording, thread, stop);
	return true;
}

bool stopping_request(struct recording *recording, struct recorded_thread *thread,
		      const struct task_syscall *call, bool needs_stop)
{
	struct stopping *stopping = &recording->stopping;
	if (!is_allowed(recording, thread, call, needs_stop))
		return false;
	if (call->running)
		thread->stops.running_at = stopping->wakeup.at;
	bool had_turn = call->running && thread->stops.tick == stopping->tick;
	if (had_turn && thread->stops.turn != TURN_WITHHELD)
		return false;
	if (had_turn || !within_budget(recording, thread, 1)) {
		stopping->withheld++;
		return false;
	}
	if (!call->running)
		return queue_blocked(recording, thread);
	note_contention(stopping, thread);
	return queue_running(recording, thread, false);
}

bool stopping_has_polled(const struct recording *recording, const struct recorded_thread *thread)
{
	return thread->stops.tick == recording->stopping.wakeup.at &&
	       thread->stops.turn == TURN_POLLED;
}

const struct stack *stopping_known_wait(const struct recorded_thread *thread,
					const struct task_syscall *call)
{
	const struct stopped_wait *wait = &thread->stops.wait;
	bool same = wait->stack && call->sp == wait->sp && call->pc == wait->pc &&
		    task_count_waits(&thread->task) <= wait->waits;
	return same ? wait->stack : NULL;
}

static void follow(struct stopping *stopping, const struct recorded_thread *thread,
		   const struct stop *stop)
{
	if (stopping->wakeup.at - stopping->followed_at < FOLLOW_INTERVAL)
		return;
	int cpu = stop_aim_cpu_to_follow(&thread->stops.aim, stop);
	if (cpu < 0)
		return;
	struct pinning pinning = { 0 };
	scheduling_pin(&pinning, cpu);
	scheduling_unpin(&pinning);
	stopping->followed_at = stopping->wakeup.at;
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
	each_thread_of(thread, process)
		stop_fallback_end(recording, thread, clock_now());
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

// The time that @stop has taken from its thread.
static int64_t cost_of(const struct stop *stop)
{
	if (stop->result == STOP_TIMED_OUT)
		return clock_now() - stop->interrupted_at;
	return stop->pause + (stop->join ? JOIN_COST + stop->interrupted_at - stop->wakeup.at : 0);
}

static void make_stops(struct recording *recording, struct recorded_process *process)
{
	struct stopping *stopping = &recording->stopping;
	if (!arrlen(process->stops.due))
		return;
	tracer_stop(stopping->tracer, process->target, process->stops.due, stopping->wakeup,
		    clock_now() + STOP_PATIENCE);
	vec_each(stop, process->stops.due) {
		struct recorded_thread *thread = stop->owner;
		if (stop->interrupted_at) {
			stopping->made++;
			stop_budget_pay(&thread->stops.budget, cost_of(stop));
		}
		recording->stats.longest_pause = MAX(recording->stats.longest_pause, stop->pause);
		if (stop->result == STOP_CAPTURED) {
			on_success(stopping, process);
			stop_charging_capture(recording, thread, stop);
			if (stop->call.running) {
				note_contention(stopping, thread);
				follow(stopping, thread, stop);
			}
		} else if (stop->result == STOP_QUEUED) {
			stop_charging_runnable(recording, thread, stop->looked_at, &stop->before);
		} else if (stop->result == STOP_DECLINED && stop->allowed == ALLOW_RUNNING) {
			stop_aim_note_blocked(&thread->stops.aim, &stopping->score, stop,
					      timeout_is_given(process->target, &stop->call));
		} else if (stop->result == STOP_REFUSED) {
			on_refusal(recording, thread, stop->code);
		} else if (stop->result == STOP_GONE) {
			process->listing.thread_ended = true;
		}
		stop_release(stop);
	}
	vec_clear(process->stops.due);
}

void stopping_run(struct recording *recording)
{
	if (!recording->stopping.any_due)
		return;
	hash_each(process, recording->processes.all)
		make_stops(recording, process);
	recording->stopping.any_due = false;
}

static bool has_run_of_late(const struct recording *recording, const struct recorded_thread *thread)
{
	return thread->stops.running_at &&
	       recording->stopping.wakeup.at - thread->stops.running_at < RUNNING_OF_LATE &&
	       takes_running_stops(recording, thread);
}

// Returns how many threads had a turn. Each is stopped in at most the fraction @most of its turns.
static unsigned give_turns(struct recording *recording, bool joining, double most)
{
	unsigned count = 0;
	vec_each(entry, recording->table.active) {
		struct recorded_thread *thread = *entry;
		if (stop_aim_joins(&thread->stops.aim) != joining ||
		    !has_run_of_late(recording, thread))
			continue;
		note_contention(&recording->stopping, thread);
		recording->stopping.any_crowded |= thread->stops.aim.crowded;
		recording->stopping.any_waits_briefly |= thread->stops.aim.waits_briefly;
		bool granted = within_budget(recording, thread, most);
		thread->stops.tick = recording->stopping.tick;
		thread->stops.turn = granted ? TURN_MISSED : TURN_WITHHELD;
		if (granted)
			queue_running(recording, thread, true);
		if (++count == MAX_EARLY_STOPS)
			break;
	}
	return count;
}

bool stopping_tick(struct recording *recording, int64_t due)
{
	struct stopping *stopping = &recording->stopping;
	stopping->wakeup = scheduling_note_wakeup(due, stopping->is_contended);
	stopping->tick = stopping->wakeup.at;
	stopping->is_contended = stopping->any_crowded = stopping->any_waits_briefly = false;
	unsigned from_afar = give_turns(recording, false, 1);
	// We can be on one CPU at a time, and do that for at most half of a period.
	double joins = (double)recording->settings.period / 2 / (double)JOIN_TIME;
	stopping->joining = give_turns(recording, true, MIN(joins / MAX(stopping->joining, 1), 1));
	stopping_run(recording);
	return from_afar || stopping->joining;
}

void stopping_wake_again(struct recording *recording, int64_t due)
{
	recording->stopping.wakeup = scheduling_note_wakeup(due, false);
}
