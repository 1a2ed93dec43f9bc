#include "sampler/dump/gather.h"

#include <errno.h>
#include <poll.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/dump/early_peeks.h"
#include "sampler/dump/runnable.h"
#include "sampler/dump/runtime_state.h"
#include "sampler/dump/second_look.h"
#include "sampler/dump/shots.h"
#include "sampler/dump/stops.h"
#include "sampler/target/task_stats.h"

#define MAX_ROUNDS 200

#define TIMED_OUT "not captured in time; raise --timeout"

static void finish_peek(struct gathering *gathering, struct dumped_thread *dumped)
{
	struct peek *peek = &gathering->peek;
	if (!peek_unwind(peek, &dumped->plan, &gathering->trace) ||
	    gathering->trace.end == END_MAPS_CHANGED)
		return;
	bool improvable = trace_lacks_registers(&gathering->trace);
	dumped_thread_keep_trace(gathering, dumped, CAPTURE_PEEK, &peek->call);
	if ((improvable || dumped_thread_wants_values(gathering, dumped)) &&
	    dumped_thread_choose(gathering, dumped, &peek->call, true) == CAPTURE_PTRACE)
		dumped->next = NEXT_STOP;
	else if (improvable)
		dumped_thread_give_up(gathering, dumped,
				      dumped->stat.state == 'D'
					      ? "it cannot be stopped in this state"
					      : "--sampler=ptrace would get it, with a stop "
						"that the thread may notice");
}

static void note_blocked(struct gathering *gathering, struct dumped_thread *dumped)
{
	if (gathering->settings->kernel) {
		kernel_frames_of_blocked(&dumped->task, gathering->process->catalog,
					 &dumped->kernel_frames);
		if (!peek_is_current(&gathering->peek))
			vec_clear(dumped->kernel_frames);
	}
	struct progress *progress = &dumped->thread->progress;
	pthread_mutex_lock(gathering->lock);
	progress->last_slices = gathering->peek.slices;
	if (!progress->first_slices)
		progress->first_slices = progress->last_slices;
	pthread_mutex_unlock(gathering->lock);
}

static void use_peek(struct gathering *gathering, struct dumped_thread *dumped)
{
	note_blocked(gathering, dumped);
	if (!dumped->stops && !dumped->refusals &&
	    dumped_thread_choose(gathering, dumped, &gathering->peek.call, false) == CAPTURE_PTRACE)
		dumped->next = NEXT_STOP;
	else
		finish_peek(gathering, dumped);
}

// A thread that has run since is left for the first round.
static void finish_early_peek(struct gathering *gathering, struct dumped_thread *dumped,
			      const struct peek_start *start)
{
	if (peek_finish(&gathering->peek, gathering->process, &dumped->task, start,
			&dumped->plan) == PEEK_CAPTURED)
		use_peek(gathering, dumped);
}

static void try_peek(struct gathering *gathering, struct dumped_thread *dumped)
{
	struct schedstat before;
	enum peek_result result = PEEK_GONE;
	if (task_read_schedstat(&dumped->task, &before))
		result = peek_take(&gathering->peek, gathering->process, &dumped->task, &before,
				   &dumped->plan);
	switch (result) {
	case PEEK_CAPTURED:
		use_peek(gathering, dumped);
		break;
	case PEEK_RUNNING:
		dumped_thread_plan_for_running(gathering, dumped);
		break;
	case PEEK_TORN:
		break;
	case PEEK_GONE:
		dumped_thread_lose(gathering, dumped);
		break;
	case PEEK_REFUSED: {
		// Yama forbids a peek, but not perf. An exiting thread's files belong to root.
		int code = errno;
		if (!task_read_stat(&dumped->task, &dumped->stat) || task_is_dead(&dumped->stat) ||
		    gathering->process->proc.mem_fd >= 0)
			dumped_thread_lose(gathering, dumped);
		else if (dumped->stat.state == 'R' && !dumped->shot_failed &&
			 !gathering->perf_refusal)
			dumped_thread_plan_for_running(gathering, dumped);
		else
			dumped_thread_refuse(gathering, dumped, code);
		break;
	}
	}
}

static void list_threads(struct gathering *gathering)
{
	struct process *process = gathering->process;
	struct thread_snapshot *threads = NULL;
	pid_t *tids = process_list_threads(process);
	SCOPED(free_pointer)
	struct task_stat *stats = task_read_stats(process->proc.tasks_fd, tids);
	arrsetcap(gathering->threads, arrlenu(tids));
	arrsetcap(threads, arrlenu(tids));
	vec_each(tid, tids) {
		struct dumped_thread dumped = { .task = task_at(process->proc.tasks_fd, *tid),
						.stat = stats[tid - tids],
						.call.running = true };
		if (!dumped.stat.state ||
		    !task_matches(gathering->settings->thread_pattern, *tid, dumped.stat.name.text))
			continue;
		arrput(gathering->threads, dumped);
		arrput(threads,
		       ((struct thread_snapshot){ .tid = *tid,
						  .name = dumped.stat.name,
						  .state = dumped.stat.state,
						  .progress.start_time = dumped.stat.start_time,
						  .obstacle = TIMED_OUT }));
	}
	arrfree(tids);
	for (size_t i = 0; i < arrlenu(threads); i++)
		gathering->threads[i].thread = &threads[i];
	struct snapshot begun = snapshot_begin(process, gathering->settings->with_commands);
	pthread_mutex_lock(gathering->lock);
	*gathering->snapshot = begun;
	gathering->snapshot->threads = threads;
	pthread_mutex_unlock(gathering->lock);
}

// Returns whether any thread needs more.
static bool run_round(struct gathering *gathering, struct tracer *tracer, unsigned round)
{
	if (gathering->delay)
		poll(NULL, 0, gathering->delay);
	gathering->delay = 0;
	vec_each(dumped, gathering->threads) {
		if (dumped->next != NEXT_PEEK || clock_now() > gathering->deadline)
			continue;
		if (round)
			task_read_stat(&dumped->task, &dumped->stat);
		task_keep_open(&dumped->task);
		try_peek(gathering, dumped);
		task_close(&dumped->task);
	}
	gathering_take_shots(gathering);
	gathering_make_stops(gathering, tracer);
	vec_each(dumped, gathering->threads) {
		if (dumped->next < NEXT_NOTHING)
			return true;
	}
	return false;
}

static void run_rounds(struct gathering *gathering)
{
	struct tracer *tracer = tracer_create();
	unsigned rounds = MAX_ROUNDS + (unsigned)arrlen(gathering->threads) / SHOTS_AT_ONCE;
	for (unsigned round = 0; run_round(gathering, tracer, round) && round < rounds &&
				 clock_now() < gathering->deadline;)
		round++;
	tracer_destroy(tracer);
}

// As in struct live_threads. A thread that could not be captured before is not tried again.
static void recapture(void *context, pid_t **tids)
{
	struct gathering *gathering = context;
	vec_each(dumped, gathering->threads) {
		dumped->is_captured = false;
		vec_each(tid, *tids) {
			if (*tid != dumped->task.tid || dumped->next != NEXT_NOTHING ||
			    !dumped->thread->method || dumped->stop_timed_out)
				continue;
			task_read_stat(&dumped->task, &dumped->stat);
			dumped->next = NEXT_PEEK;
			dumped->shot_failed = false;
			dumped->stops = dumped->delays = 0;
		}
	}
	run_rounds(gathering);
	vec_clear(*tids);
	vec_each(dumped, gathering->threads) {
		if (dumped->is_captured)
			arrput(*tids, dumped->task.tid);
	}
}

static void drop_exited(struct gathering *gathering)
{
	struct snapshot *snapshot = gathering->snapshot;
	size_t kept = 0;
	pthread_mutex_lock(gathering->lock);
	vec_each(dumped, gathering->threads) {
		dumped->thread->call = dumped->call;
		if (dumped->next != NEXT_DROP)
			snapshot->threads[kept++] = *dumped->thread;
		arrfree(dumped->kernel_frames);
	}
	arrsetlen(snapshot->threads, kept);
	snapshot->note = process_jit_problem(gathering->process);
	pthread_mutex_unlock(gathering->lock);
}

static struct error *explain_emptiness(struct gathering *gathering)
{
	const struct snapshot *snapshot = gathering->snapshot;
	const char *pattern = gathering->settings->thread_pattern;
	vec_each(thread, snapshot->threads) {
		if (thread->method)
			return NULL;
	}
	if (process_has_exited(gathering->process))
		return error_new(ESRCH, "process %d exited before it could be captured",
				 snapshot->pid);
	if (pattern && !arrlen(snapshot->threads))
		return task_no_match(pattern, snapshot->pid);
	if (gathering->access_refusal)
		return TAKE(gathering->access_refusal);
	return gathering->settings->sampler == SAMPLER_PERF ? TAKE(gathering->perf_refusal) : NULL;
}

struct error *snapshot_gather(struct process *process, struct gather_context *context,
			      struct snapshot *ret)
{
	int64_t deadline = context->deadline;
	struct gathering gathering = { .process = process,
				       .settings = context->settings,
				       .deadline = deadline,
				       .lock = &context->lock,
				       .snapshot = ret,
				       .waits = context->waits,
				       .kernel_symbols = &context->kernel_symbols };
	list_threads(&gathering);
	gathering_begin_runnable(&gathering);
	gathering_peek_early(&gathering, finish_early_peek);
	run_rounds(&gathering);
	gathering_find_runnable(&gathering);
	gathering_confirm_deadlocks(&gathering);
	snapshot_read_runtime(ret, process->space, deadline,
			      &(struct live_threads){ &context->lock, recapture, &gathering });
	if (context->will_repeat)
		gathering_await_rest(&gathering);
	drop_exited(&gathering);
	struct error *error = explain_emptiness(&gathering);
	error_destroy(gathering.access_refusal);
	error_destroy(gathering.perf_refusal);
	peek_release(&gathering.peek);
	trace_release(&gathering.trace);
	arrfree(gathering.threads);
	return error;
}
