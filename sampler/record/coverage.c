#include "sampler/record/coverage.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "sampler/record/jitter.h"

#define RESERVE_SHARE 4 // One part in this many descriptors is kept for threads that wake later.
#define MAX_IDLE_FDS 6144 // For threads that may never run. Opening more would delay the start.
#define MIN_IDLE_TIME (200 * MILLISECOND)

// The main timers that were opened on one thread, and that its descendants have inherited.
struct cover {
	struct perf_set *set;
	int64_t used_at; // When any of those threads last ran; -1 if none is left.
	bool is_closing;
};

static size_t fds_in_use(const struct recording *recording)
{
	return arrlenu(recording->perf.coverage.covers) * perf_stream_cost(recording->perf.stream);
}

static size_t without_reserve(const struct recording *recording)
{
	return recording->perf.fd_limit - recording->perf.fd_limit / RESERVE_SHARE;
}

void coverage_begin_thread(struct recording *recording, struct recorded_thread *thread,
			   int64_t time)
{
	recording->table.kernel_hidden = perf_stream_hides_kernel(recording->perf.stream);
	struct schedstat stat = { 0 };
	if (task_read_schedstat(&thread->task, &stat) && thread->status.state != 'R')
		thread->perf.asleep_slices = stat.slices;
	thread->perf.queueing.explained = stat.ready;
	time = time ?: clock_now();
	thread_table_set_covered(&recording->table, thread, time);
	thread_table_reopen(&recording->table, thread, time, recording_polls(recording, thread));
}

static bool cover_within(struct recording *recording, struct recorded_thread *thread, size_t fds)
{
	struct perf_stream *stream = recording->perf.stream;
	struct cover cover = { 0 };
	errno = EMFILE;
	if (fds_in_use(recording) + perf_stream_cost(stream) > fds ||
	    !perf_stream_cover(stream, thread->task.tid, jitter_period(recording), &cover.set))
		return false;
	thread->perf.cover = xmemdup(&cover, sizeof(cover), sizeof(cover));
	arrput(recording->perf.coverage.covers, thread->perf.cover);
	coverage_begin_thread(recording, thread, 0);
	return true;
}

// In the order of covering. Those that run are last, or their samples would fill the rings before
// anyone reads them.
enum turn {
	TURN_LEADER, // It is the likeliest to start others.
	TURN_IDLE,
	TURN_UNSELECTED,
	TURN_RUNNING,
};

static enum turn turn_of(const struct recorded_thread *thread)
{
	if (thread->selected && thread->status.state == 'R')
		return TURN_RUNNING;
	if (thread->task.tid == thread->process->pid)
		return TURN_LEADER;
	return thread->selected ? TURN_IDLE : TURN_UNSELECTED;
}

static bool cover_cpus(struct recording *recording)
{
	recording->perf.on_cpus =
		recording->settings.all &&
		perf_stream_cover_cpus(recording->perf.stream, &recording->admission.scope,
				       jitter_period(recording));
	if (!recording->perf.on_cpus)
		return false;
	hash_each(thread, recording->table.threads)
		coverage_begin_thread(recording, thread, 0);
	return true;
}

int coverage_begin(struct recording *recording)
{
	if (cover_cpus(recording))
		return 0;
	size_t cost = perf_stream_cost(recording->perf.stream);
	size_t for_running = 0;
	hash_each(thread, recording->table.threads)
		for_running += turn_of(thread) == TURN_RUNNING ? cost : 0;
	size_t room = MAX(without_reserve(recording), MIN(cost, recording->perf.fd_limit));
	size_t for_idle = MIN(room - MIN(room, for_running), MAX(cost, MAX_IDLE_FDS));
	int code = ESRCH;
	for (enum turn turn = 0; turn <= TURN_RUNNING; turn++) {
		size_t fds = turn == TURN_RUNNING ? recording->perf.fd_limit : for_idle;
		hash_each(thread, recording->table.threads) {
			if (turn_of(thread) == turn && !cover_within(recording, thread, fds) &&
			    errno != ESRCH)
				code = errno;
		}
	}
	// A scope may be empty so far.
	return fds_in_use(recording) || (recording->settings.all && code == ESRCH) ? 0 : code;
}

bool coverage_add(struct recording *recording, struct recorded_thread *thread)
{
	bool covered = cover_within(recording, thread, recording->perf.fd_limit);
	recording->perf.coverage.starved |= !covered && errno == EMFILE;
	return covered;
}

static bool is_busy(const struct recording *recording, const struct recorded_thread *thread)
{
	// Its extra events must not outlast the main timers. They are closed in their own time.
	bool busy =
		thread->perf.jitter.timer || thread->perf.queueing.set || thread->perf.switches.set;
	vec_each(timer, recording->perf.short_lives.timers)
		busy |= timer->owner == thread->task.tid;
	enum phase phase = thread->ledger.account.phase;
	return busy || (thread->selected && (thread->status.state == 'R' ||
					     phase == PHASE_RUNNING || phase == PHASE_PREEMPTED));
}

static void note_use(struct recording *recording, int64_t now)
{
	vec_each(cover, recording->perf.coverage.covers)
		(*cover)->used_at = -1;
	hash_each(thread, recording->table.threads) {
		struct cover *cover = thread->perf.cover;
		if (cover)
			cover->used_at = MAX(cover->used_at,
					     is_busy(recording, thread) ? now : thread->active_at);
	}
}

static int compare_latest_first(const void *a, const void *b)
{
	return COMPARE((*(struct cover *const *)b)->used_at, (*(struct cover *const *)a)->used_at);
}

// From now on, they are polled.
static void uncover_threads(struct recording *recording, int64_t now)
{
	hash_each(thread, recording->table.threads) {
		if (!thread->perf.cover || !thread->perf.cover->is_closing)
			continue;
		thread->perf.cover = NULL;
		thread_table_set_covered(&recording->table, thread, 0);
		thread_table_reopen(&recording->table, thread, now, true);
	}
}

static void name_limit(struct recording *recording)
{
	size_t cost = perf_stream_cost(recording->perf.stream);
	recording_warn(
		recording,
		error_new(EMFILE,
			  "more threads ran than the %zu that perf can follow, at one open "
			  "file for each of %zu CPUs; %schoose some with --thread",
			  arrlenu(recording->perf.coverage.covers), cost,
			  recording->perf.fd_limit < MAX_PERF_FDS ? "raise ulimit -Hn, or " : ""));
}

void coverage_review(struct recording *recording, int64_t now)
{
	struct coverage *coverage = &recording->perf.coverage;
	if (!recording->perf.stream || recording->perf.on_cpus)
		return;
	note_use(recording, now);
	size_t cost = perf_stream_cost(recording->perf.stream);
	size_t wanted = recording->table.uncovered ? without_reserve(recording) / cost : SIZE_MAX;
	struct cover **closing = NULL;
	vec_sort(coverage->covers, compare_latest_first);
	while (arrlen(coverage->covers) &&
	       (arrlast(coverage->covers)->used_at < 0 ||
		(arrlenu(coverage->covers) > MAX(wanted, 1) &&
		 now - arrlast(coverage->covers)->used_at > MIN_IDLE_TIME))) {
		arrlast(coverage->covers)->is_closing = true;
		arrput(closing, arrpop(coverage->covers));
	}
	if (closing)
		uncover_threads(recording, now);
	else if (coverage->starved)
		name_limit(recording);
	coverage->starved = false;
	vec_each(cover, closing) {
		perf_set_close((*cover)->set);
		free(*cover);
	}
	arrfree(closing);
}

void coverage_release(struct coverage *coverage)
{
	vec_each(cover, coverage->covers)
		free(*cover);
	arrfree(coverage->covers);
}
