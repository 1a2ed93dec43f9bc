#include "sampler/record/stop_aim.h"

#include <math.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/strings.h"

#define SURVEY_INTERVAL (100 * MILLISECOND)
#define STEADY_SURVEY_INTERVAL (300 * MILLISECOND) // A survey costs half as much as a stop.
#define SHORT_RUN MILLISECOND // Between waits. It often begins or ends while we make a stop.
#define BRIEF_WAIT (120 * MICROSECOND) // It is often over before a peek that follows our stops.
#define JOINING_CALLS 3 // Of the last 32 stops.
#define JOINING_FAULT_INTERVAL (100 * MICROSECOND)
#define JOINING_WAIT_INTERVAL (2 * MILLISECOND) // For a thread that uses little CPU time.
#define SLEEPER_LOOKS 4 // Of the last 64 that found it blocked.
#define JOINED_STOPS 500 // Until stops from another CPU are tried again.
#define JOINED_TIME (50 * MICROSECOND) // For which each of those keeps the thread from its CPU.
#define ON_TIME (60 * MICROSECOND) // For a timer of ours.
#define SWITCH_TIME (30 * MICROSECOND)
#define STOP_FLIGHT (20 * MICROSECOND) // From our look to a stop on another CPU.
#define WAKE_DELAY (25 * MICROSECOND) // After a wait, behind its waker or us. That is no crowd.
#define KERNEL_TICK (4 * MILLISECOND) // The usual interval at which system time is sampled.
#define ROUNDING_TICKS 2.5 // The stat file gives times in units of 10 ms.
#define PROMISED_ERROR 0.03
#define NOISE_DEVIATIONS 2.5
#define REMEDY "allow perf, or leave a CPU free"

// To a CPU, in order to stop.
static bool had_to_come_back(const struct stop *stop)
{
	return stop->held.slices != stop->before.slices;
}

bool stop_aim_joins(const struct stop_aim *aim)
{
	return aim->joins_left && !aim->crowded && !aim->mostly_idle && !aim->survey.stat.real_time;
}

bool stop_aim_watches_queue(const struct stop_aim *aim)
{
	return !aim->has_own_cpu || aim->waits_often;
}

int stop_aim_cpu_to_follow(const struct stop_aim *aim, const struct stop *stop)
{
	struct task_stat stat;
	if (!aim->joins_left || !aim->crowded || had_to_come_back(stop) ||
	    !task_read_stat(stop->task, &stat))
		return -1;
	return stat.real_time ? -1 : stat.cpu;
}

static bool take_survey(struct survey *survey, const struct task *task,
			const struct schedstat *schedstat)
{
	survey->time = clock_now();
	survey->schedstat = *schedstat;
	survey->waits = task_count_waits(task);
	return task_read_stat(task, &survey->stat);
}

bool stop_aim_prepare(struct stop_aim *aim, struct stop *stop, bool may_join)
{
	struct schedstat schedstat;
	if (!aim->survey.time) {
		if (!task_read_schedstat(stop->task, &schedstat) ||
		    !take_survey(&aim->survey, stop->task, &schedstat))
			return false;
		aim->crowded = schedstat.ready > schedstat.running / 4 + KERNEL_TICK;
	}
	stop->stat = &aim->survey.stat;
	stop->queue = stop_aim_watches_queue(aim) ? &aim->queue : NULL;
	stop->join = may_join && stop_aim_joins(aim);
	struct task_stat stat;
	if (stop->join && task_read_stat(stop->task, &stat)) {
		aim->survey.stat.state = stat.state;
		aim->survey.stat.cpu = stat.cpu;
		aim->survey.stat.real_time = stat.real_time;
	}
	return true;
}

static void choose_cpu(struct stop_aim *aim, const struct stop *stop)
{
	aim->joins_left -= aim->joins_left > 0;
	if (stop->join)
		return;
	aim->at_calls = aim->at_calls << 1 | (stop->left_syscall >= 0);
	if (__builtin_popcount(aim->at_calls) >= JOINING_CALLS) {
		aim->joins_left = JOINED_STOPS;
		aim->at_calls = 0;
	}
}

// These never take long, but let the scheduler run us if we are waiting.
static bool left_scheduling_call(const struct stop *stop)
{
	const char *name = arch_syscall_name(stop->capture.arch, stop->left_syscall);
	return name && (string_starts_with(name, "sched_") || string_starts_with(name, "futex") ||
			string_starts_with(name, "clock_"));
}

// Whether the thread was off its CPU at the tick, or has left it since, to wait for something.
static bool has_met_wait(const struct stop *stop)
{
	if (!had_to_come_back(stop))
		return false;
	if (stop->place != RUN_PLACE_UNKNOWN)
		return stop->place != RUN_PLACE_DISPLACED;
	return stop->held.ready - stop->before.ready < stop->interrupted_at - stop->wakeup.at;
}

// For how long before the tick a joined sleeper had been running on another CPU; else NEVER.
static int64_t time_elsewhere(const struct stop_aim *aim, const struct stop *stop)
{
	if (!stop->join || had_to_come_back(stop) ||
	    __builtin_popcountll(aim->in_timeouts) < SLEEPER_LOOKS)
		return NEVER;
	// The counter of a running thread lags, and so shows when it began to run, or last yielded.
	return stop->held.running - stop->before.running - (stop->held_at - stop->wakeup.due);
}

// How long the thread went on running after the tick; negative if it was not running at the tick.
static int64_t overrun(const struct stop_aim *aim, const struct stop *stop)
{
	int64_t queued = stop->held.ready - stop->before.ready;
	// Unless it was off the CPU before, that reading lagged.
	int64_t ran = stop->left_syscall < 0 ? 0
					     : MIN(stop->held.running - stop->before.running,
						   stop->held_at - stop->interrupted_at);
	if (!had_to_come_back(stop))
		return ran;
	// It needed a CPU to stop on. That is right only if it was we who took its CPU.
	if (queued > stop->held_at - stop->wakeup.at + SWITCH_TIME)
		return -1;
	// If we came late, either it was in the kernel, which may not be preempted, or the
	// scheduler let it run on to a place of the scheduler's choosing.
	int64_t late = stop->wakeup.at - stop->wakeup.due;
	if (late <= ON_TIME)
		return ran;
	return aim->may_keep_us_waiting && !left_scheduling_call(stop) ? late + ran : -1;
}

// The kernel's tick misses the system time around a wait, which stops from the thread's CPU see.
static bool is_scored(const struct stop_aim *aim)
{
	return !aim->waits_often || !stop_aim_joins(aim);
}

struct stop_verdict stop_aim_judge(struct stop_aim *aim, struct aim_score *score,
				   const struct stop *stop, int64_t period)
{
	int64_t ran_on = overrun(aim, stop);
	bool at_call = stop->left_syscall >= 0;
	score->dropped_at_calls += ran_on < 0 && at_call && is_scored(aim);
	if (ran_on < 0)
		return (struct stop_verdict){ 0 };
	choose_cpu(aim, stop);
	if (has_met_wait(stop))
		return (struct stop_verdict){ .was_outrun = !stop->join };
	// Our timer ends a timeout that is within its slack, and the thread starts on another CPU.
	int64_t elsewhere = time_elsewhere(aim, stop);
	if (elsewhere < 0)
		return (struct stop_verdict){ 0 };
	// The sample itself stands for half a period after the tick.
	ran_on = MAX(ran_on - period / 2, 0);
	if (is_scored(aim)) {
		score->samples++;
		score->at_calls += at_call;
		score->overruns += at_call ? ran_on : 0;
	}
	return (struct stop_verdict){ .is_fair = true,
				      .was_outrun = elsewhere < STOP_FLIGHT,
				      .overrun = ran_on };
}

// True if the thread has not blocked since the last survey.
static bool survey_again(struct stop_aim *aim, struct aim_score *score, const struct task *task,
			 const struct schedstat *schedstat)
{
	struct survey now, *last = &aim->survey;
	if (!take_survey(&now, task, schedstat))
		return false;
	int64_t elapsed = now.time - last->time;
	// Each stop counts as a wait.
	int64_t waits = (int64_t)(now.waits - last->waits - aim->stops_since_survey);
	int64_t running = now.schedstat.running - last->schedstat.running;
	int64_t ready = now.schedstat.ready - last->schedstat.ready;
	int64_t user = now.stat.user_time - last->stat.user_time;
	int64_t system = now.stat.system_time - last->stat.system_time;
	int64_t faults = (int64_t)(now.stat.minor_faults - last->stat.minor_faults);
	if (is_scored(aim)) {
		score->user_time += user;
		score->system_time += system;
	}
	int64_t behind_us = aim->joins_left ? (int64_t)aim->stops_since_survey * JOINED_TIME : 0;
	aim->has_own_cpu = ready - behind_us < running / 16;
	aim->crowded = ready - MAX(waits, 0) * WAKE_DELAY >= running / 4;
	aim->mostly_idle = running < elapsed / 8 && waits < elapsed / JOINING_WAIT_INTERVAL;
	aim->may_keep_us_waiting = !aim->crowded && system > user / 8;
	aim->waits_often = waits > running / SHORT_RUN;
	aim->waits_briefly = aim->waits_often && elapsed - running - ready < waits * BRIEF_WAIT;
	// A stop that a page fault has caught looks like any other, and one from another CPU misses
	// the start of each run.
	if (faults > running / JOINING_FAULT_INTERVAL || aim->waits_often)
		aim->joins_left = JOINED_STOPS;
	bool never_blocked = waits <= 0;
	aim->is_steady = never_blocked && aim->has_own_cpu;
	aim->stops_since_survey = 0;
	*last = now;
	return never_blocked;
}

bool stop_aim_survey(struct stop_aim *aim, struct aim_score *score, const struct stop *stop)
{
	aim->stops_since_survey++;
	int64_t interval = aim->is_steady ? STEADY_SURVEY_INTERVAL : SURVEY_INTERVAL;
	return stop->held_at - aim->survey.time >= interval &&
	       survey_again(aim, score, stop->task, &stop->held);
}

void stop_aim_note_blocked(struct stop_aim *aim, struct aim_score *score, const struct stop *stop,
			   bool has_timeout)
{
	aim->in_timeouts = aim->in_timeouts << 1 | has_timeout;
	// A thread whose runs are very short may never be found running from another CPU.
	int64_t elapsed = stop->looked_at - aim->survey.time;
	int64_t runs = (int64_t)(stop->before.slices - aim->survey.schedstat.slices);
	if (!stop->join && elapsed >= SURVEY_INTERVAL && runs > elapsed / JOINING_WAIT_INTERVAL)
		survey_again(aim, score, stop->task, &stop->before);
}

const char *aim_score_bias(const struct aim_score *score)
{
	double ticks = (double)(score->user_time + score->system_time) / (double)KERNEL_TICK;
	if (!score->samples || ticks < 1)
		return NULL;
	double known = MIN((double)score->overruns / (double)KERNEL_TICK / ticks, 1);
	double seen = known + (1 - known) * (double)score->at_calls / (double)score->samples;
	double expected = (double)score->system_time / (double)KERNEL_TICK / ticks;
	double mean = (seen + expected) / 2;
	double noise = sqrt(mean * (1 - mean) * (1 / (double)score->samples + 1 / ticks));
	double limit = PROMISED_ERROR + NOISE_DEVIATIONS * noise + ROUNDING_TICKS / ticks;
	if (seen - expected > limit)
		return "ptrace gives system calls too much CPU time; " REMEDY;
	// Page faults explain a shortfall too, so it counts only as far as we have dropped stops.
	if (MIN(expected - seen, (double)score->dropped_at_calls / (double)score->samples) > limit)
		return "ptrace gives system calls too little CPU time; " REMEDY;
	return NULL;
}
