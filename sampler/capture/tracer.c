#include "sampler/capture/tracer.h"

#include <errno.h>
#include <semaphore.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/capture/ptrace.h"

// Slow stops are interrupted at the second look, which leaves one interval to spare.
#define REAP_INTERVAL (INTERRUPTED_WITHIN / 3)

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
	bool needs_watching; // The thread has begun to make stops, or has a watchdog.
	bool has_ended;
	pthread_cond_t changed;
};

struct tracer *tracer_create(void)
{
	struct tracer *tracer = XCNEW(struct tracer);
	sem_init(&tracer->turn, 0, 1);
	pthread_mutex_init(&tracer->lock, NULL);
	clock_cond_init(&tracer->changed);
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
	if (!tracer->needs_watching)
		pthread_cond_signal(&tracer->changed);
	tracer->needs_watching = true;
	pthread_mutex_unlock(&tracer->lock);
}

static void *serve(void *argument)
{
	struct tracer *tracer = argument;
	scheduling_be_punctual();
	watchdog_enter(tracer->watchdog);
	tracer->work(tracer->argument);
	pthread_mutex_lock(&tracer->lock);
	tracer->has_ended = true;
	pthread_cond_signal(&tracer->changed);
	pthread_mutex_unlock(&tracer->lock);
	return NULL;
}

// False if it is time for a look at the thread instead.
static bool await_end(struct tracer *tracer)
{
	pthread_mutex_lock(&tracer->lock);
	// Most recordings with perf make no stop, and need not pay for our wake-ups.
	while (!tracer->needs_watching && !tracer->has_ended)
		pthread_cond_wait(&tracer->changed, &tracer->lock);
	int64_t deadline = clock_now() + REAP_INTERVAL;
	while (!tracer->has_ended && clock_cond_wait(&tracer->changed, &tracer->lock, deadline))
		;
	bool has_ended = tracer->has_ended;
	pthread_mutex_unlock(&tracer->lock);
	return has_ended;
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
	tracer->has_ended = false;
	if (pthread_create(&thread, NULL, serve, tracer) != 0) {
		tracer->threadless = true;
		work(argument);
		return true;
	}
	if (watchdog)
		watchdog->thread = thread;
	while (!await_end(tracer)) {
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
	pthread_join(thread, NULL);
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
