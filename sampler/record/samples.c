#include "sampler/record/samples.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "sampler/record/jitter.h"
#include "sampler/record/kernel_time.h"
#include "sampler/record/run_queue.h"
#include "sampler/record/short_lives.h"
#include "sampler/record/stall_finding.h"
#include "sampler/record/stop_fallback.h"
#include "sampler/target/unwinding.h"

#define SHORTFALL_WINDOW 32 // Samples. If an eighth of them fall short, perf's copy is too small.
#define COPY_SLACK 1024 // A record's other fields may take some of the copy's room.
#define LOWEST_STACK 65536 // Nothing is mapped below it, so a stop could not read there either.

void samples_name_ring_limit(struct recording *recording)
{
	struct perf_limits limits = perf_stream_limits(recording->perf.stream);
	if (limits.rings_are_small && (recording->stats.lost || limits.copy_is_short))
		recording_warn(
			recording,
			error_new(ENOMEM,
				  "perf lost samples or cut stacks, since the limit on locked "
				  "memory leaves it %zu KiB for each CPU; raise ulimit -l, or "
				  "lower -F",
				  limits.ring_bytes >> 10));
}

static void watch_for_shortfall(struct recording *recording, struct recorded_thread *thread,
				const struct capture *capture)
{
	const struct trace *trace = &recording->trace;
	if (trace->end == END_STACK_MISSING && trace->missing >= LOWEST_STACK &&
	    capture->time > thread->perf.gaps_filled_at) {
		thread->perf.shortfalls++;
		if (capture->ranges[0].bytes.size + COPY_SLACK >=
		    perf_stream_limits(recording->perf.stream).copy_bytes)
			samples_name_ring_limit(recording);
		else if (stack_fill_gaps(thread->process->target, capture, trace->missing))
			thread->perf.gaps_filled_at = clock_now();
		copy_plan_extend(&thread->plan, thread->process->target, capture, trace);
	}
	if (++thread->perf.samples == SHORTFALL_WINDOW)
		thread->perf.samples = thread->perf.shortfalls = 0;
	if (thread->perf.shortfalls >= SHORTFALL_WINDOW / 8)
		stop_fallback_begin(recording, thread, capture->time);
}

static const struct stack *top_of_sample(struct recording *recording, struct bytes callchain)
{
	if (!callchain.size)
		return NULL;
	kernel_frames_of_sample(&recording->perf.kernel_symbols, callchain,
				recording->stacks.catalog, &recording->kernel_frames);
	return stacks_add_top(&recording->stacks, recording->kernel_frames, NULL);
}

// NULL if the maps have changed under the sample, or if stops will replace it. Leaves its frames in
// the recording's trace.
static const struct stack *stack_of(struct recording *recording, struct recorded_thread *thread,
				    const struct perf_record *sample)
{
	struct recorded_process *process = thread->process;
	if (process->target->is_kernel) {
		recording->trace.end = END_COMPLETE;
		const struct stack *stack = top_of_sample(recording, sample->callchain);
		return stack ?: recording->accounting.kernel;
	}
	if (!sample->capture.arch || thread->perf.in_exec)
		return recording->accounting.kernel;
	process_table_wake(&recording->processes, process);
	bool reported = !process->uncovered && !process->resync_due &&
			sample->time > process->maps_trusted_from;
	process_unwind(process->target, &sample->capture, reported ? MAPS_REPORTED : MAPS_POLLED,
		       &recording->trace);
	if (recording->trace.end == END_MAPS_CHANGED ||
	    (recording->trace.needs_stop && stop_fallback_begin(recording, thread, sample->time)))
		return NULL;
	return stacks_add(&recording->stacks, top_of_sample(recording, sample->callchain),
			  &recording->trace);
}

void samples_count_cpu(struct recorded_thread *thread, int64_t time)
{
	struct thread_perf *perf = &thread->perf;
	if (!thread->ledger.is_polled && thread->ledger.account.phase == PHASE_RUNNING)
		perf->cpu_time += time - MAX(perf->running_since, perf->covered_at);
	perf->running_since = time;
}

// A thread may have several timers, of which one counts at a time. 0 for the others.
static int64_t weigh(struct recording *recording, struct recorded_thread *thread,
		     const struct perf_record *sample)
{
	if (sample->origin.role == PERF_FAST_TIMER)
		return sample->origin.period;
	return short_lives_is_sampling(recording, thread, sample->time)
		       ? 0
		       : jitter_weigh(recording, thread, sample);
}

static void take_timed(struct recording *recording, struct recorded_thread *thread,
		       const struct perf_record *sample)
{
	int64_t period = weigh(recording, thread, sample);
	const struct stack *stack = period ? stack_of(recording, thread, sample) : NULL;
	if (!stack)
		return;
	bool unwound = stack != recording->accounting.kernel;
	if (unwound)
		thread->status.stack = stack;
	thread->status.state = 'R';
	thread->status.wait = (struct wait){ 0 };
	recording->stats.samples++;
	recording->stats.methods |= CAPTURE_PERF;
	samples_count_cpu(thread, sample->time);
	ledger_sample(&thread->ledger, sample->time, stack, period);
	stalls_on_sample(thread, sample->time, stack, false);
	if (thread->ledger.is_polled) {
		thread->perf.cpu_time += period;
		thread_table_activate(&recording->table, thread, sample->time);
	}
	kernel_time_sample(recording, thread, sample->time, period);
	if (unwound && recording->trace.end == END_STACK_MISSING &&
	    short_lives_explain_cut(recording, sample))
		return;
	if (unwound && !thread->process->target->is_kernel)
		watch_for_shortfall(recording, thread, &sample->capture);
}

void samples_take(struct recording *recording, struct recorded_thread *thread,
		  const struct perf_record *sample)
{
	thread->perf.in_exec &= sample->in_kernel;
	if (sample->origin.role == PERF_SWITCH_OUT) {
		const struct stack *stack = stack_of(recording, thread, sample);
		run_queue_sample(recording, thread, stack);
		stalls_on_sample(thread, sample->time, stack, true);
	} else if (!thread->perf.falls_short) {
		take_timed(recording, thread, sample);
	}
}
