#include "sampler/record/kernel_time.h"

#include "resolve/base/clock.h"
#include "sampler/record/stop_fallback.h"
#include "sampler/wait/restart.h"

#define LEAST_PERCENT 3 // Of its CPU time. Less cannot put a share off by more than is promised.
#define MIN_STEP (4 * MILLISECOND) // Of hidden time, between two readings of /proc.
#define STEP_PERIODS 2
#define WINDOW SECOND

static bool read_use(const struct recorded_thread *thread, struct kernel_use *ret)
{
	struct task_stat stat;
	if (!task_read_stat(&thread->task, &stat))
		return false;
	ret->system_time = stat.system_time;
	return task_read_transferred(&thread->task, &ret->transferred);
}

static bool has_transferred_much(const struct kernel_use *before, const struct kernel_use *now)
{
	return now->transferred - before->transferred > LARGE_TRANSFER;
}

static void begin_window(struct recorded_thread *thread, int64_t time)
{
	thread->perf.kernel_time =
		(struct thread_kernel_time){ .begun_at = time,
					     .cpu_before = thread->perf.cpu_time };
}

// /proc does not count what goes through a socket, but only a send that blocks can be cut short.
static bool has_blocked(const struct recorded_thread *thread)
{
	return thread->active_at > thread->perf.kernel_time.begun_at;
}

static bool is_candidate(const struct recording *recording, const struct recorded_thread *thread)
{
	const struct arch *arch = thread->process->target->arch;
	return !thread->ledger.is_polled && thread->ledger.account.kernel_hidden &&
	       recording->settings.sampler == SAMPLER_AUTO && arch && arch->undo_eintr;
}

// A transfer is counted only when it ends. At a sample, none is under way.
void kernel_time_sample(struct recording *recording, struct recorded_thread *thread, int64_t time,
			int64_t period)
{
	if (!is_candidate(recording, thread))
		return;
	struct thread_kernel_time *window = &thread->perf.kernel_time;
	if (has_blocked(thread) || time - window->begun_at > WINDOW) {
		begin_window(thread, time);
		return;
	}
	window->sampled += period;
	int64_t cpu = thread->perf.cpu_time - window->cpu_before;
	int64_t hidden = cpu - window->sampled;
	int64_t step = MAX(STEP_PERIODS * recording->settings.period, MIN_STEP);
	if (hidden < window->hidden_before + step || hidden < cpu / 100 * LEAST_PERCENT)
		return;
	bool is_first = !window->hidden_before;
	window->hidden_before = hidden;
	struct kernel_use use;
	if (!read_use(thread, &use) || (!is_first && has_transferred_much(&window->use, &use)))
		begin_window(thread, time);
	else if (is_first)
		window->use = use;
	// A hypervisor that takes the CPU away leaves the same gap in the samples.
	else if (use.system_time > window->use.system_time &&
		 stop_fallback_begin(recording, thread, time))
		*window = (struct thread_kernel_time){ .uses_stops = true,
						       .begun_at = time,
						       .use = use };
}

static void return_to_perf(struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	stop_fallback_end(recording, thread, now);
	begin_window(thread, now);
}

void kernel_time_review(struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	struct thread_kernel_time *window = &thread->perf.kernel_time;
	if (!window->uses_stops)
		return;
	struct kernel_use use;
	bool is_over = now - window->begun_at > WINDOW;
	if (!read_use(thread, &use) || has_transferred_much(&window->use, &use) ||
	    (is_over && use.system_time == window->use.system_time)) {
		return_to_perf(recording, thread, now);
		return;
	}
	// A large transfer shows between two reviews. Small ones must not add up to one.
	window->use.transferred = use.transferred;
	if (is_over) {
		window->begun_at = now;
		window->use = use;
	}
}

void kernel_time_blocked(struct recording *recording, struct recorded_thread *thread)
{
	if (thread->perf.kernel_time.uses_stops)
		return_to_perf(recording, thread, clock_now());
}
