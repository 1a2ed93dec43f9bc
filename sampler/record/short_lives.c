#include "sampler/record/short_lives.h"

#include "resolve/base/clock.h"
#include "sampler/record/jitter.h"

#define SAMPLES_PER_LIFE 24
#define MAX_SPEED_UP 50 // Over the rate that was asked for.
#define MAX_SAMPLES_PER_SECOND 8000 // From all fast timers together.
#define ASSUMED_LIFE (12 * MILLISECOND) // Until one has ended.
#define LIVES_AVERAGED 8
#define LONG_LIFE_PERIODS 10
#define MIN_LONG_LIFE (50 * MILLISECOND)
#define MAX_SAMPLES_PER_LIFE 256
#define OWNER_TIME_PER_CHILD_TIME 10 // With more, the timer mostly slows its owner for nothing.
#define MAX_REST_PERIODS 200 // For such an owner, before it gets another.
#define LOAD_INTERVAL (100 * MILLISECOND)
#define MAX_FAST_TIMERS 16

// The CPU time from which the ordinary rate is enough.
static int64_t long_life(const struct recording *recording)
{
	return MAX(LONG_LIFE_PERIODS * recording->settings.period, MIN_LONG_LIFE);
}

static struct fast_timer *find(const struct short_lives *lives, uint64_t number)
{
	vec_each(timer, lives->timers) {
		if (timer->number == number)
			return timer;
	}
	return NULL;
}

static struct perf_extra choose_settings(struct recording *recording)
{
	const struct short_lives *lives = &recording->perf.short_lives;
	const struct perf_stream *stream = recording->perf.stream;
	int64_t period = (lives->mean_life ? lives->mean_life : ASSUMED_LIFE) / SAMPLES_PER_LIFE;
	period = MAX(period, MAX(recording->settings.period / MAX_SPEED_UP, lives->least_period));
	bool small_copy = lives->mean_life && !lives->stacks_are_deep &&
			  period < perf_stream_least_period(stream, false);
	period = MIN(MAX(period, perf_stream_least_period(stream, small_copy)),
		     recording->settings.period);
	// Lives that are alike must not all be sampled at the same ages.
	if (lives->mean_life)
		period = recording_random(recording, period / 2, period * 3 / 2);
	return (struct perf_extra){ PERF_FAST_TIMER, period, .small_copy = small_copy };
}

// Give @timer a new event, on the thread @tid.
static bool open_on(struct recording *recording, struct fast_timer *timer, pid_t tid,
		    const struct perf_extra *settings)
{
	struct recorded_thread *owner = thread_table_find(&recording->table, tid);
	struct perf_set *set = owner && owner->perf.life.rest_until <= clock_now()
				       ? perf_stream_add(recording->perf.stream, tid, settings)
				       : NULL;
	if (!set)
		return false;
	perf_set_close(timer->set);
	*timer = (struct fast_timer){ .number = ++recording->perf.short_lives.last_number,
				      .set = set,
				      .owner = tid,
				      .small_copy = settings->small_copy,
				      .period = settings->period,
				      .balance = timer->set ? timer->balance : long_life(recording),
				      .used_at = clock_now() };
	owner->perf.life.timer = timer->number;
	return true;
}

static void close_timer(struct short_lives *lives, struct fast_timer *timer)
{
	perf_set_close(timer->set);
	size_t index = (size_t)(timer - lives->timers);
	arrdelswap(lives->timers, index);
}

static void add_timer(struct recording *recording, pid_t tid, const struct perf_extra *settings)
{
	struct short_lives *lives = &recording->perf.short_lives;
	struct fast_timer added = { 0 };
	if (!open_on(recording, &added, tid, settings))
		return;
	struct fast_timer *oldest = lives->timers;
	vec_each(timer, lives->timers)
		oldest = timer->used_at < oldest->used_at ? timer : oldest;
	if (arrlen(lives->timers) == MAX_FAST_TIMERS)
		close_timer(lives, oldest);
	arrput(lives->timers, added);
}

void short_lives_launch(struct recording *recording, struct recorded_thread *thread)
{
	struct perf_extra settings = choose_settings(recording);
	settings.from_exec = true;
	add_timer(recording, thread->task.tid, &settings);
	thread->perf.life.period = settings.period;
	thread->perf.life.is_new = true;
}

void short_lives_fork(struct recording *recording, struct recorded_thread *parent,
		      struct recorded_thread *child)
{
	struct short_lives *lives = &recording->perf.short_lives;
	struct fast_timer *timer = find(lives, parent->perf.life.timer);
	child->perf.life = (struct thread_life){
		.is_new = true,
		.timer = parent->perf.life.timer,
		.period = timer ? timer->period : recording->settings.period,
	};
	if (timer) {
		timer->youngest = child->task.tid;
		timer->used_at = child->perf.covered_at;
	} else if (parent->perf.life.rest_until < child->perf.covered_at &&
		   !recording->settings.all) {
		arrput(lives->births, ((struct birth){ parent->task.tid, child->task.tid }));
	}
}

void short_lives_exit(struct recording *recording, const struct recorded_thread *thread)
{
	struct short_lives *lives = &recording->perf.short_lives;
	const struct thread_life *life = &thread->perf.life;
	if (!life->is_new || !thread->selected)
		return;
	int64_t length = MAX(MIN(thread->perf.cpu_time, long_life(recording)), 1);
	lives->mean_life += (length - lives->mean_life) / (lives->mean_life ? LIVES_AVERAGED : 1);
	// What comes before the first sample is taken for the same function, or for none.
	recording->bias.misplaced[BIAS_SHORT_LIVES] +=
		MIN(length, life->period / (life->samples ? 4 : 1));
}

void short_lives_sample(struct recording *recording, struct recorded_thread *thread,
			const struct perf_record *sample)
{
	struct short_lives *lives = &recording->perf.short_lives;
	struct fast_timer *timer = NULL;
	vec_each(candidate, lives->timers)
		timer = candidate->set == sample->origin.set ? candidate : timer;
	if (!timer)
		return;
	int64_t period = sample->origin.period;
	lives->sampled_time += period;
	timer->used_at = sample->time;
	struct thread_life *life = thread ? &thread->perf.life : NULL;
	if (life) {
		life->timer = timer->number;
		life->sampled_at = sample->time;
		life->sampled_time += period;
		life->samples++;
	}
	if (!life || timer->owner == sample->tid)
		timer->balance -= period;
	else if (life->sampled_time > long_life(recording) || life->samples > MAX_SAMPLES_PER_LIFE)
		timer->outgrown_by = sample->tid;
	else
		timer->balance = MIN(timer->balance + OWNER_TIME_PER_CHILD_TIME * period,
				     OWNER_TIME_PER_CHILD_TIME * long_life(recording));
}

bool short_lives_explain_cut(struct recording *recording, const struct perf_record *sample)
{
	bool too_small = sample->origin.role == PERF_FAST_TIMER &&
			 sample->capture.ranges[0].bytes.size == PERF_SMALL_COPY;
	recording->perf.short_lives.stacks_are_deep |= too_small;
	return too_small;
}

bool short_lives_is_sampling(const struct recording *recording,
			     const struct recorded_thread *thread, int64_t time)
{
	const struct thread_life *life = &thread->perf.life;
	return time - life->sampled_at < 2 * recording->settings.period &&
	       find(&recording->perf.short_lives, life->timer);
}

// False if the timer is of no more use.
static bool maintain(struct recording *recording, struct fast_timer *timer, int64_t now)
{
	struct recorded_thread *owner = thread_table_find(&recording->table, timer->owner);
	struct recorded_thread *old = thread_table_find(&recording->table, timer->outgrown_by);
	pid_t youngest = timer->youngest;
	timer->youngest = 0;
	if (!owner && timer->balance < 0)
		return false;
	if (timer->balance < 0) {
		struct thread_life *life = &owner->perf.life;
		life->rest_until = now + life->next_rest;
		life->next_rest = MIN(2 * life->next_rest + long_life(recording),
				      MAX_REST_PERIODS * recording->settings.period);
		return false;
	}
	if (!old && !youngest)
		return owner || now - timer->used_at < SECOND;
	struct perf_extra settings = choose_settings(recording);
	// Its inherited timer would go on at the same points of every such life.
	if (old && old->selected)
		jitter_give_timer(recording, old);
	if (old)
		return open_on(recording, timer, timer->owner, &settings);
	// The kernel does not change the period of a thread that has exited.
	if (!owner || settings.small_copy != timer->small_copy) {
		open_on(recording, timer, owner ? timer->owner : youngest, &settings);
	} else {
		perf_set_period(timer->set, 0, settings.period);
		timer->period = settings.period;
	}
	return true;
}

void short_lives_apply(struct recording *recording, int64_t now)
{
	struct short_lives *lives = &recording->perf.short_lives;
	if (now - lives->load_from > LOAD_INTERVAL) {
		lives->least_period = lives->sampled_time * (SECOND / MAX_SAMPLES_PER_SECOND) /
				      (now - lives->load_from);
		lives->load_from = now;
		lives->sampled_time = 0;
	}
	for (size_t i = arrlenu(lives->timers); i--;) {
		if (!maintain(recording, &lives->timers[i], now))
			close_timer(lives, &lives->timers[i]);
	}
	vec_each(birth, lives->births) {
		// Where each thread starts the next and exits, the child is the one to follow.
		struct recorded_thread *thread =
			thread_table_find(&recording->table, birth->parent);
		thread = thread ? thread : thread_table_find(&recording->table, birth->child);
		if (thread && !find(lives, thread->perf.life.timer)) {
			struct perf_extra settings = choose_settings(recording);
			add_timer(recording, thread->task.tid, &settings);
		}
	}
	vec_clear(lives->births);
}
