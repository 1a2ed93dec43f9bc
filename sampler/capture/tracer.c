#include "sampler/capture/tracer.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/capture/ptrace.h"
#include "sampler/capture/punctual.h"

#define REAP_INTERVAL (10 * MILLISECOND)

struct tracer {
	pthread_t thread;
	bool alive;
	pthread_mutex_t lock;
	pthread_cond_t asked, answered;
	struct process *process;
	struct stop *stops; // NULL while there is nothing to do.
	int64_t deadline;
	bool leaving;
};

struct tracer *tracer_create(void)
{
	struct tracer *tracer = XCNEW(struct tracer);
	pthread_mutex_init(&tracer->lock, NULL);
	pthread_cond_init(&tracer->asked, NULL);
	clock_cond_init(&tracer->answered);
	return tracer;
}

static void *serve(void *argument)
{
	struct tracer *tracer = argument;
	thread_be_punctual();
	pthread_mutex_lock(&tracer->lock);
	while (!tracer->leaving) {
		if (!tracer->stops) {
			pthread_cond_wait(&tracer->asked, &tracer->lock);
			continue;
		}
		pthread_mutex_unlock(&tracer->lock);
		bool clean = stops_perform(tracer->process, tracer->stops, arrlenu(tracer->stops),
					   tracer->deadline);
		pthread_mutex_lock(&tracer->lock);
		tracer->stops = NULL;
		tracer->leaving = !clean;
		pthread_cond_signal(&tracer->answered);
	}
	pthread_mutex_unlock(&tracer->lock);
	return NULL;
}

static void retire(struct tracer *tracer)
{
	pthread_mutex_lock(&tracer->lock);
	tracer->leaving = true;
	pthread_cond_signal(&tracer->asked);
	pthread_mutex_unlock(&tracer->lock);
	if (tracer->alive)
		pthread_join(tracer->thread, NULL);
	tracer->alive = tracer->leaving = false;
}

void tracer_destroy(struct tracer *tracer)
{
	if (tracer)
		retire(tracer);
	free(tracer);
}

static void reap_killed(const struct process *process, const struct stop *stops)
{
	vec_each(stop, stops)
		ptrace_reap_if_killed(process->proc.pid, stop->task->tid);
}

void tracer_run(struct tracer *tracer, struct process *process, struct stop *stops,
		int64_t deadline)
{
	if (!arrlen(stops))
		return;
	if (!tracer->alive)
		tracer->alive = pthread_create(&tracer->thread, NULL, serve, tracer) == 0;
	if (!tracer->alive) {
		vec_each(stop, stops) {
			stop->result = STOP_REFUSED;
			stop->code = EAGAIN;
		}
		return;
	}
	pthread_mutex_lock(&tracer->lock);
	tracer->process = process;
	tracer->stops = stops;
	tracer->deadline = deadline;
	pthread_cond_signal(&tracer->asked);
	while (tracer->stops) {
		if (!clock_cond_wait(&tracer->answered, &tracer->lock, clock_now() + REAP_INTERVAL))
			reap_killed(process, stops);
	}
	bool leaving = tracer->leaving;
	pthread_mutex_unlock(&tracer->lock);
	if (leaving)
		retire(tracer);
}
