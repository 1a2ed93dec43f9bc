#include "sampler/dump/shots.h"

#include <errno.h>
#include <poll.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/capture/perf_shot.h"
#include "sampler/target/unwinding.h"

#define SHOT_PATIENCE (100 * MILLISECOND)
#define LAST_SHOT_PATIENCE SECOND // When no stop can follow, or none would land any sooner.
#define MAX_RETAKES 2
#define FAIR_CHANCE MILLISECOND // Of CPU time, for a sample.

static void finish_shot(struct gathering *gathering, struct dumped_thread *dumped,
			const struct perf_record *record)
{
	process_unwind(gathering->process, &record->capture, MAPS_POLLED, &gathering->trace);
	enum trace_end end = gathering->trace.end;
	uint64_t missing = gathering->trace.missing;
	dumped->next = NEXT_PEEK;
	if (end == END_MAPS_CHANGED)
		return;
	bool short_copy = end == END_STACK_MISSING || gathering->trace.needs_stop ||
			  trace_lacks_registers(&gathering->trace);
	bool is_outdated = gathering->trace.relies_on_hold && dumped->shots_retaken++ < MAX_RETAKES;
	if (gathering->settings->kernel)
		kernel_frames_of_sample(gathering->kernel_symbols, record->callchain,
					gathering->process->catalog, &dumped->kernel_frames);
	dumped_thread_keep_trace(gathering, dumped, CAPTURE_PERF, NULL);
	bool may_mend = end == END_STACK_MISSING && dumped->shots_retaken++ < MAX_RETAKES &&
			stack_fill_gaps(gathering->process, &record->capture, missing);
	dumped->shot_failed = short_copy && !may_mend;
	if (short_copy || is_outdated)
		dumped_thread_plan_for_running(gathering, dumped);
}

static int64_t cpu_time(const struct dumped_thread *dumped)
{
	struct schedstat stat;
	return task_read_schedstat(&dumped->task, &stat) ? stat.running : 0;
}

static bool has_had_a_cpu(const struct dumped_thread *dumped)
{
	return cpu_time(dumped) - dumped->ran_before_shot > FAIR_CHANCE;
}

// Whether the thread still waits for its sample.
static bool check_shot(struct gathering *gathering, struct dumped_thread *dumped, bool expired)
{
	struct perf_record record;
	struct task_syscall call;
	if (perf_shot_take(&dumped->ring, gathering->settings->kernel, &record)) {
		finish_shot(gathering, dumped, &record);
	} else if (expired || (task_read_syscall(&dumped->task, &call) ? !call.running
								       : task_is_gone(errno))) {
		dumped->shot_failed = expired;
		dumped->next = NEXT_PEEK;
	} else {
		return true;
	}
	perf_ring_close(&dumped->ring);
	return false;
}

static struct dumped_thread **arm_shots(struct gathering *gathering)
{
	struct dumped_thread **armed = NULL;
	vec_each(dumped, gathering->threads) {
		if (dumped->next != NEXT_SHOT || arrlen(armed) == SHOTS_AT_ONCE)
			continue;
		dumped->ran_before_shot = cpu_time(dumped);
		struct error *error =
			gathering->perf_refusal
				? NULL
				: perf_shot_arm(dumped->task.tid, gathering->settings->kernel,
						&dumped->ring);
		if (dumped->ring.page)
			arrput(armed, dumped);
		else
			dumped->next = NEXT_PEEK;
		// With some rings mapped, a failure is the limit on locked memory: the rest wait
		// their turn.
		if (error && error->code != ESRCH && !armed)
			gathering->perf_refusal = error;
		else
			error_destroy(error);
	}
	return armed;
}

void gathering_take_shots(struct gathering *gathering)
{
	struct dumped_thread **armed = arm_shots(gathering);
	int64_t start = clock_now();
	bool stops_follow = gathering->settings->sampler != SAMPLER_PERF;
	int64_t left = gathering->deadline - start;
	int64_t first_limit = MIN(stops_follow ? SHOT_PATIENCE : LAST_SHOT_PATIENCE, left);
	int64_t last_limit = MIN(LAST_SHOT_PATIENCE, left / 3);
	while (arrlen(armed)) {
		poll(&(struct pollfd){ .fd = armed[0]->ring.fd, .events = POLLIN }, 1, 1);
		int64_t waited = clock_now() - start;
		for (size_t i = arrlenu(armed); i--;) {
			bool expired = waited > first_limit &&
				       (waited > last_limit || has_had_a_cpu(armed[i]));
			if (!check_shot(gathering, armed[i], expired))
				arrdelswap(armed, i);
		}
	}
	arrfree(armed);
}
