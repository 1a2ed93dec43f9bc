#include "sampler/dump/stops.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/target/unwinding.h"

#define FIRST_STOP_BYTES (UINT64_C(256) << 10)
#define REFUSAL_PATIENCE (100 * MILLISECOND)
#define MAX_JOINED_STOPS 8
#define REFUSAL_DELAY_MILLISECONDS 10

static void finish_stop(struct gathering *gathering, struct dumped_thread *dumped,
			const struct stop *stop)
{
	process_unwind(gathering->process, &stop->capture, MAPS_POLLED, &gathering->trace);
	struct trace trace = gathering->trace;
	if (trace.end == END_MAPS_CHANGED)
		return;
	// The kernel frames of an earlier peek hold only if the thread has stayed in that call.
	if (stop->call.running || stop->before.slices != dumped->thread->progress.last_slices)
		vec_clear(dumped->kernel_frames);
	dumped_thread_keep_trace(gathering, dumped, CAPTURE_PTRACE, &stop->call);
	// The runtime is known only from the first capture on, and may be caught between two
	// writes.
	if (trace.runtime_problem && dumped->stops < MAX_STOPS &&
	    (trace.needs_stop || stop->call.running))
		dumped->next = NEXT_STOP;
	if (trace.relies_on_hold && dumped->stops < MAX_STOPS)
		dumped->next = NEXT_STOP;
	if (trace.end == END_STACK_MISSING && dumped->stops < MAX_STOPS) {
		process_refresh(gathering->process);
		if (copy_plan_extend(&dumped->plan, gathering->process, &stop->capture, &trace))
			dumped->next = NEXT_STOP;
	}
}

static void conclude_stop(struct gathering *gathering, const struct stop *stop)
{
	struct dumped_thread *dumped = stop->owner;
	dumped->next = NEXT_PEEK;
	dumped->stops += stop->result != STOP_DECLINED && stop->result != STOP_REFUSED;
	pthread_mutex_lock(gathering->lock);
	gathering->snapshot->longest_pause = MAX(gathering->snapshot->longest_pause, stop->pause);
	pthread_mutex_unlock(gathering->lock);
	if (stop->result == STOP_CAPTURED) {
		finish_stop(gathering, dumped, stop);
	} else if (stop->result == STOP_TIMED_OUT) {
		dumped->stops = MAX_STOPS;
		dumped->stop_timed_out = true;
	} else if (stop->result == STOP_REFUSED && dumped->skips_shot) {
		dumped->skips_shot = false;
		dumped->refusals++;
	} else if (stop->result == STOP_REFUSED && stop->code == EPERM &&
		   ++dumped->refusals < MAX_DELAYS &&
		   gathering->deadline - clock_now() > REFUSAL_PATIENCE) {
		// Another livestack may be holding it, until it gets a CPU to stop on.
		gathering->delay = MIN((int)dumped->refusals, REFUSAL_DELAY_MILLISECONDS);
	} else if (stop->result == STOP_REFUSED) {
		dumped_thread_refuse(gathering, dumped, stop->code);
	}
}

void gathering_make_stops(struct gathering *gathering, struct tracer *tracer)
{
	struct stop *stops = NULL;
	vec_each(dumped, gathering->threads) {
		if (dumped->next != NEXT_STOP)
			continue;
		// From its own CPU, a stop cannot race with the thread into a system call.
		bool join = dumped->stat.state == 'R' && dumped->stat.system_time &&
			    arrlen(stops) < MAX_JOINED_STOPS;
		dumped->plan.bytes = MAX(dumped->plan.bytes, FIRST_STOP_BYTES);
		arrput(stops, ((struct stop){ .task = &dumped->task,
					      .plan = &dumped->plan,
					      .allowed = capture_allowed_stops(
						      gathering->settings->sampler, FOR_DUMP),
					      .join = join,
					      .stat = &dumped->stat,
					      .owner = dumped }));
	}
	// Half of the time is kept back, for peeking at threads that do not stop.
	int64_t now = clock_now();
	tracer_run(tracer, gathering->process, stops, now + (gathering->deadline - now) / 2);
	vec_each(stop, stops) {
		conclude_stop(gathering, stop);
		stop_release(stop);
	}
	arrfree(stops);
}
