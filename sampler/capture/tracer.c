#include "sampler/capture/tracer.h"

#include <errno.h>
#include <semaphore.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/capture/ptrace.h"

#define REAP_INTERVAL (50 * MILLISECOND)

struct tracer {
	void (*work)(void *);
	void *argument;
	struct watchdog *watchdog;
	bool threadless;
	_Atomic bool stuck;
	sem_t turn; // Taken while threads may be held, which can last until the tracer has exited.

	pthread_mutex_t lock; // Guards what follows.
	pid_t pid;
	const struct stop *stops; // NULL unless they are being made.
	bool is_slow; // The same ones were being made at the previous look.
	bool needs_watching; // The thread has begun to make stops, or has ended.
	pthread_cond_t changed;
};

struct tracer *tracer_create(void)
{
	struct tracer *tracer = XCNEW(struct tracer);
	sem_init(&tracer->turn, 0, 1);
	pthread_mutex_init(&tracer->lock, NULL);
	pthread_cond_init(&tracer->changed, NULL);
	return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
	free(tracer);
}

void tracer_suspend(struct tracer *tracer)
{
	while (sem_wait(&tracer->turn) < 0)
		;
}

void tracer_resume(struct tracer *tracer)
{
	sem_post(&tracer->turn);
}

static void announce(struct tracer *tracer, pid_t pid, const struct stop *stops)
{
	pthread_mutex_lock(&tracer->lock);
	tracer->pid = pid;
	tracer->stops = stops;
	tracer->is_slow = false;
	tracer->needs_watching = true;
	pthread_cond_signal(&tracer->changed);
	pthread_mutex_unlock(&tracer->lock);
}

static void *serve(void *argument)
{
	struct tracer *tracer = argument;
	scheduling_be_punctual();
	watchdog_enter(tracer->watchdog);
	tracer->work(tracer->argument);
	if (!tracer->needs_watching)
		announce(tracer, 0, NULL);
	return NULL;
}

// Most recordings with perf make no stop, and need not pay for our wake-ups.
static void await_need(struct tracer *tracer)
{
	pthread_mutex_lock(&tracer->lock);
	while (!tracer->needs_watching)
		pthread_cond_wait(&tracer->changed, &tracer->lock);
	pthread_mutex_unlock(&tracer->lock);
}

static bool join_in_time(pthread_t thread)
{
	struct timespec until = clock_timespec(clock_read(CLOCK_REALTIME) + REAP_INTERVAL);
	return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

bool tracer_call_watched(struct tracer *tracer, void (*work)(void *), void *argument,
			 struct watchdog *watchdog)
{
	pthread_t thread;
	tracer->work = work;
	tracer->argument = argument;
	tracer->watchdog = watchdog;
	tracer->threadless = false;
	tracer->needs_watching = watchdog;
	if (pthread_create(&thread, NULL, serve, tracer) != 0) {
		tracer->threadless = true;
		work(argument);
		return true;
	}
	if (watchdog)
		watchdog->thread = thread;
	await_need(tracer);
	while (!join_in_time(thread)) {
		pthread_mutex_lock(&tracer->lock);
		vec_each(stop, tracer->stops)
			ptrace_reap_if_killed(tracer->pid, stop->task->tid);
		if (tracer->is_slow)
			watchdog_interrupt(thread);
		tracer->is_slow = tracer->stops;
		// Threads that it holds would stay stopped.
		bool is_given_up =
			watchdog && !tracer->stops && !tracer->stuck && watchdog_check(watchdog);
		pthread_mutex_unlock(&tracer->lock);
		if (is_given_up)
			return false;
	}
	if (tracer->stuck)
		tracer_resume(tracer);
	tracer->stuck = false;
	return true;
}

void tracer_call(struct tracer *tracer, void (*work)(void *), void *argument)
{
	tracer_call_watched(tracer, work, argument, NULL);
}

void tracer_stop(struct tracer *tracer, struct process *process, struct stop *stops,
		 struct wakeup wakeup, int64_t deadline)
{
	if (tracer->threadless || tracer->stuck) {
		vec_each(stop, stops) {
			stop->result = tracer->stuck ? STOP_DECLINED : STOP_REFUSED;
			stop->code = EAGAIN;
		}
		return;
	}
	int64_t patience = deadline - clock_now();
	tracer_suspend(tracer);
	announce(tracer, process->proc.pid, stops);
	tracer->stuck =
		!stops_perform(process, stops, arrlenu(stops), wakeup, clock_now() + patience);
	announce(tracer, 0, NULL);
	if (!tracer->stuck)
		tracer_resume(tracer);
}

bool tracer_is_stuck(const struct tracer *tracer)
{
	return tracer->stuck;
}

struct single_round {
	struct tracer *tracer;
	struct process *process;
	struct stop *stops;
	int64_t deadline;
};

static void make_single_round(void *argument)
{
	struct single_round *round = argument;
	tracer_stop(round->tracer, round->process, round->stops, scheduling_note_wakeup(0, false),
		    round->deadline);
}

void tracer_run(struct tracer *tracer, struct process *process, struct stop *stops,
		int64_t deadline)
{
	if (arrlen(stops))
		tracer_call(tracer, make_single_round,
			    &(struct single_round){ tracer, process, stops, deadline });
}
