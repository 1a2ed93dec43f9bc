#include "sampler/record/recorder.h"

#include <sys/eventfd.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/record/batching.h"
#include "sampler/record/discovery.h"
#include "sampler/record/epochs.h"
#include "sampler/record/events.h"
#include "sampler/record/hangs.h"
#include "sampler/record/peeking.h"
#include "sampler/record/periods.h"
#include "sampler/record/polling.h"
#include "sampler/record/scanning.h"
#include "sampler/record/scope_listing.h"
#include "sampler/record/setup.h"
#include "sampler/record/stall_finding.h"
#include "sampler/record/statuses.h"
#include "sampler/record/stopping.h"
#include "sampler/record/ticks.h"
#include "sampler/record/waits.h"

#define BATCH_INTERVAL (250 * MILLISECOND)
#define SCOPE_INTERVAL_PER_THREAD (500 * MICROSECOND) // A batch has every thread, however idle.
#define MAX_BATCH_INTERVAL SECOND
#define FIRST_BATCH_AFTER (100 * MILLISECOND)
#define STOP_GRACE (2 * SECOND)

struct recorder {
	struct recording recording;
	int64_t duration;
	pthread_t thread;
	bool started;
	int stop_fd, batch_fd;
	int64_t ticked_at, tick_due, published_at, batch_due, ended_at;
	int64_t polled_at;
	int64_t poll_due; // NEVER unless the last tick has put its polls off, or repeats them.
	bool may_repeat_polls; // Once in a tick.

	pthread_mutex_t lock; // Guards what follows.
	pthread_cond_t published;
	struct batch *batches; // A vector of those that have not been taken, oldest first.
	bool finished; // The last one has been made.
};

struct error *recorder_create(const struct record_request *request, struct recorder **ret)
{
	struct recorder *recorder = XCNEW(struct recorder);
	recorder->stop_fd = eventfd(0, EFD_CLOEXEC);
	recorder->batch_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_mutex_init(&recorder->lock, NULL);
	clock_cond_init(&recorder->published);
	struct error *error = recording_open(&recorder->recording, request);
	if (error)
		recorder_destroy(recorder);
	else
		*ret = recorder;
	return error;
}

// Until the previous batch is taken, the next one only grows. Returns whether it was made.
static bool publish(struct recorder *recorder, int64_t now, bool last)
{
	pthread_mutex_lock(&recorder->lock);
	bool wanted = last || !arrlen(recorder->batches);
	pthread_mutex_unlock(&recorder->lock);
	if (!wanted || (!last && periods_await_charges(&recorder->recording, now) &&
			!epochs_need_batch(&recorder->recording)))
		return false;
	struct batch batch = batching_collect(&recorder->recording, now, last);
	pthread_mutex_lock(&recorder->lock);
	vec_each(closing, recorder->recording.periods.closing)
		arrput(recorder->batches, *closing);
	arrfree(recorder->recording.periods.closing);
	arrput(recorder->batches, batch);
	recorder->finished = last;
	pthread_cond_signal(&recorder->published);
	pthread_mutex_unlock(&recorder->lock);
	eventfd_write(recorder->batch_fd, 1);
	return true;
}

// False if we are asked to stop.
static bool wait_until(struct recorder *recorder, int64_t time, struct pollfd **fds)
{
	vec_clear(*fds);
	arrput(*fds, ((struct pollfd){ .fd = recorder->stop_fd, .events = POLLIN }));
	if (recorder->recording.perf.stream)
		perf_stream_watch(recorder->recording.perf.stream, time - clock_now(), fds);
	struct timespec timeout = clock_timespec(time - clock_now());
	ppoll(*fds, arrlenu(*fds), &timeout, NULL);
	return !(*fds)[0].revents;
}

static void poll_threads(struct recorder *recorder, int64_t now)
{
	struct recording *recording = &recorder->recording;
	polling_tick(recording, now - recorder->polled_at);
	stopping_run(recording);
	int64_t repeat_due = stalls_tick(recording, now);
	recorder->polled_at = now;
	recorder->poll_due = recorder->may_repeat_polls ? repeat_due : NEVER;
	recorder->may_repeat_polls = false;
}

static void tick(struct recorder *recorder, int64_t now)
{
	struct recording *recording = &recorder->recording;
	bool any_turn = stopping_tick(recording, recorder->tick_due);
	if (recording->settings.all) {
		scope_listing_tick(recording, now);
		scanning_tick(recording, now - recorder->ticked_at);
	} else {
		discovery_tick(recording, now);
	}
	statuses_watch_names(recording, now);
	// Stops take time only if a thread runs, and disturb it. Peeks that came right after them
	// would miss brief waits, and waits for that thread, and give their time to other waits.
	bool polls_later = any_turn && (recording->stopping.any_waits_briefly ||
					peeking_sees_varied_waits(recording, now));
	recorder->may_repeat_polls = true;
	if (!polls_later)
		poll_threads(recorder, now);
	if (recording->settings.with_commands)
		process_table_read_commands(&recording->processes, now);
	process_table_drop_exited(&recording->processes, now);
	recording->stats.target_exited = !recording->processes.all && !recording->settings.all;
	recorder->ticked_at = now;
	int64_t end = clock_now();
	recorder->tick_due = ticks_next(recording, recorder->tick_due, end);
	int64_t gap = recorder->tick_due - end;
	if (polls_later)
		recorder->poll_due = end + recording_random(recording, gap / 3, gap * 2 / 3);
}

static void between_batches(struct recorder *recorder, int64_t now, int64_t interval)
{
	struct recording *recording = &recorder->recording;
	statuses_update(recording, now);
	waits_check(recording, now);
	if (publish(recorder, now, false))
		epochs_advance(recording, now);
	events_reopen_if_needed(recording, interval);
	hangs_review(recording);
	process_table_rest_idle(&recording->processes, now);
	// No check of a stack shows a library that has been loaded where anonymous code was.
	hash_each(process, recording->processes.all) {
		if (process->uncovered && process->has_run && !process->is_resting &&
		    now - process->target->maps_read.ran_at > SECOND)
			process->has_run = !process_refresh_if_cheap(process->target);
	}
}

static int64_t batch_interval(const struct recording *recording)
{
	int64_t threads = recording->settings.all ? HASH_COUNT(recording->table.threads) : 0;
	return MIN(MAX(threads * SCOPE_INTERVAL_PER_THREAD, BATCH_INTERVAL), MAX_BATCH_INTERVAL);
}

static int64_t end_of(const struct recorder *recorder)
{
	int64_t start = recorder->recording.table.begun_at;
	return recorder->duration == NEVER ? NEVER : start + recorder->duration;
}

// Setting up is no part of the recording, and nor is this thread's wait for a CPU.
static void begin(struct recorder *recorder)
{
	int64_t now = clock_now();
	recorder->recording.stats.started_at = clock_read(CLOCK_REALTIME);
	thread_table_begin(&recorder->recording.table, now);
	recorder->ticked_at = recorder->tick_due = recorder->published_at = now;
	recorder->polled_at = now;
	recorder->poll_due = NEVER;
	recorder->batch_due = now + FIRST_BATCH_AFTER;
}

// Runs on the tracing thread, until the end or until that thread has to be replaced.
static void sample(void *argument)
{
	struct recorder *recorder = argument;
	struct recording *recording = &recorder->recording;
	pthread_setname_np(pthread_self(), "sampler");
	if (!recording->table.begun_at)
		begin(recorder);
	struct pollfd *fds = NULL;
	for (bool go_on = true;;) {
		int64_t now = MIN(clock_now(), end_of(recorder));
		events_drain(recording, now);
		if (!go_on || now >= end_of(recorder) || recording->stats.target_exited) {
			recorder->ended_at = now;
			break;
		}
		if (now >= recorder->batch_due || epochs_need_batch(recording)) {
			between_batches(recorder, now, now - recorder->published_at);
			recorder->published_at = now;
			recorder->batch_due = now + batch_interval(recording);
		}
		if (now >= recorder->poll_due) {
			stopping_wake_again(recording, recorder->poll_due);
			poll_threads(recorder, now);
		}
		if (now >= recorder->tick_due)
			tick(recorder, now);
		if (tracer_is_stuck(recording->stopping.tracer))
			break;
		int64_t due = MIN(MIN(recorder->tick_due, recorder->batch_due), end_of(recorder));
		if (!recording->stats.target_exited)
			go_on = wait_until(recorder, MIN(due, recorder->poll_due), &fds);
	}
	arrfree(fds);
}

static void *record(void *argument)
{
	struct recorder *recorder = argument;
	while (!recorder->ended_at)
		hangs_call(&recorder->recording, sample, recorder);
	publish(recorder, recorder->ended_at, true);
	events_close(&recorder->recording);
	return NULL;
}

struct error *recorder_start(struct recorder *recorder, int64_t duration)
{
	recorder->duration = duration;
	errno = pthread_create(&recorder->thread, NULL, record, recorder);
	recorder->started = !errno;
	return errno ? error_new(errno, "cannot start a thread: %m; raise ulimit -u") : NULL;
}

int recorder_fd(const struct recorder *recorder)
{
	return recorder->batch_fd;
}

bool recorder_take(struct recorder *recorder, struct batch *ret)
{
	eventfd_t count;
	eventfd_read(recorder->batch_fd, &count);
	pthread_mutex_lock(&recorder->lock);
	bool any = arrlen(recorder->batches);
	if (any) {
		*ret = recorder->batches[0];
		arrdel(recorder->batches, 0);
	}
	pthread_mutex_unlock(&recorder->lock);
	return any;
}

void recorder_hold(struct recorder *recorder)
{
	tracer_suspend(recorder->recording.stopping.tracer);
}

void recorder_resume(struct recorder *recorder)
{
	tracer_resume(recorder->recording.stopping.tracer);
}

bool recorder_stop(struct recorder *recorder)
{
	if (!recorder->started)
		return true;
	eventfd_write(recorder->stop_fd, 1);
	int64_t deadline = clock_now() + STOP_GRACE;
	pthread_mutex_lock(&recorder->lock);
	while (!recorder->finished &&
	       clock_cond_wait(&recorder->published, &recorder->lock, deadline))
		;
	bool finished = recorder->finished;
	pthread_mutex_unlock(&recorder->lock);
	if (finished) {
		pthread_join(recorder->thread, NULL);
		recorder->started = false;
	}
	return finished;
}

struct error *recorder_verdict(const struct recorder *recorder)
{
	const struct recording *recording = &recorder->recording;
	if (recording->table.pattern && !recording->table.any_selected && recording->settings.all)
		return error_new(ESRCH, "no thread matches '%s'; list them with ps -eT",
				 recording->table.pattern);
	if (recording->table.pattern && !recording->table.any_selected)
		return task_no_match(recording->table.pattern, recording->processes.first_pid);
	const char *reason = recording->stats.warning ? recording->stats.warning
						      : recording->stopping.first_refusal;
	if (recording->stats.methods || !reason)
		return NULL;
	if (!recording->perf.refusal)
		return error_new(EPERM, "%s", reason);
	return error_new(EPERM, "%s. Also, %s", reason, recording->perf.refusal);
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	vec_each(batch, recorder->batches)
		batch_release(batch);
	arrfree(recorder->batches);
	recording_release(&recorder->recording);
	close_fd(&recorder->stop_fd);
	close_fd(&recorder->batch_fd);
	free(recorder);
}
