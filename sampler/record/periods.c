#include "sampler/record/periods.h"

#define MAX_GRACE SECOND
#define MAX_OVERDUE 64 // After a long suspension, the first period takes all the time beyond these.
#define SHORTEST_EPOCH (5 * SECOND)
#define LEAST_CLOCK_STEP SECOND

// From the end of the current period to @now. Negative until then.
static int64_t time_overdue(const struct recording *recording, int64_t now)
{
	int64_t every = recording->settings.every;
	return every ? now - recording->table.begun_at - recording->periods.start - every : -1;
}

bool periods_await_charges(const struct recording *recording, int64_t now)
{
	int64_t overdue = time_overdue(recording, now);
	return overdue >= 0 &&
	       overdue < MIN(accounting_patience(&recording->accounting), MAX_GRACE);
}

bool periods_want_epoch(struct periods *periods)
{
	if (periods->start - periods->epoch_start < SHORTEST_EPOCH)
		return false;
	periods->epoch_start = periods->start;
	return true;
}

// Returns a vector of the parts before @end, and leaves the rest in @charges.
static struct charge *split_charges(struct charge *charges, int64_t end)
{
	struct charge *earlier = NULL;
	size_t kept = 0;
	vec_each(charge, charges) {
		struct charge part = *charge;
		if (part.span.end > end) {
			part.weight =
				weight_within(part.weight, part.span, (struct span){ 0, end });
			part.span.end = end;
		}
		if (part.weight.wall)
			arrput(earlier, part);
		charge->weight.cpu -= part.weight.cpu;
		charge->weight.wall -= part.weight.wall;
		charge->span.start = MAX(charge->span.start, end);
		if (charge->weight.cpu || charge->weight.wall)
			charges[kept++] = *charge;
	}
	if (charges)
		arrsetlen(charges, kept);
	return earlier;
}

// The same for stalls. One that lasts beyond @end is in both.
static struct recorded_stall *split_stalls(struct recorded_stall *stalls, int64_t end)
{
	struct recorded_stall *earlier = NULL;
	size_t kept = 0;
	vec_each(stall, stalls) {
		struct recorded_stall part = *stall;
		part.is_cut = stall->is_open || stall->span.end > end;
		part.is_open = false;
		part.held = span_overlap(part.held, (struct span){ 0, end });
		if (part.span.start < end)
			arrput(earlier, part);
		if (part.is_cut)
			stalls[kept++] = *stall;
	}
	if (stalls)
		arrsetlen(stalls, kept);
	return earlier;
}

// Time whose stack was found too late for its own period goes to the start of this one.
static void move_late_charges(struct charge *charges, int64_t start, int64_t now)
{
	vec_each(charge, charges) {
		if (charge->span.start < start)
			charge->span =
				(struct span){ start, MIN(start + span_length(charge->span), now) };
	}
}

static uint64_t count_between(uint64_t from, uint64_t to, struct span span, int64_t time)
{
	return from + (uint64_t)span_part_before(span, (int64_t)(to - from), time);
}

static struct period_counts counts_at(const struct periods *periods,
				      const struct recording_stats *whole, int64_t time)
{
	const struct period_counts *latest = &periods->latest;
	struct span span = { latest->at, whole->elapsed };
	return (struct period_counts){ time,
				       count_between(latest->samples, whole->samples, span, time),
				       count_between(latest->lost, whole->lost, span, time) };
}

// Make the current period's batch end at @end.
static struct recording_stats advance(struct recording *recording, struct recording_stats stats,
				      int64_t end)
{
	struct periods *periods = &recording->periods;
	int64_t begun_at = recording->table.begun_at;
	recording->encoder.origin = begun_at + periods->start;
	recording->encoder.continues = periods->start;
	if (periods->start)
		move_late_charges(recording->accounting.charges, begun_at + periods->start,
				  begun_at + end);
	periods->latest = counts_at(periods, &stats, end);
	stats.series = stats.started_at;
	stats.started_at += periods->start + periods->clock_step;
	stats.elapsed = end - periods->start;
	stats.samples = periods->latest.samples - periods->before.samples;
	stats.lost = periods->latest.lost - periods->before.lost;
	stats.carried_processes = periods->carried_processes;
	stats.processes += periods->carried_processes - periods->processes_before;
	return stats;
}

// Periods adjoin exactly, unless the clock has been set or the machine has been asleep.
static void follow_clock(struct recording *recording)
{
	int64_t step = clock_read(CLOCK_REALTIME) - recording->stats.started_at -
		       (clock_now() - recording->table.begun_at);
	if (llabs(step - recording->periods.clock_step) >= LEAST_CLOCK_STEP)
		recording->periods.clock_step = step;
}

static void close_period(struct recording *recording, const struct thread_status *threads,
			 const struct recording_stats *whole, int64_t end)
{
	struct periods *periods = &recording->periods;
	struct recording_stats stats = advance(recording, *whole, end);
	stats.finished = stats.target_exited = false;
	int64_t boundary = recording->table.begun_at + end;
	struct charge *charges = split_charges(recording->accounting.charges, boundary);
	struct recorded_stall *stalls =
		split_stalls(recording->stalls.watching.log.stalls, boundary);
	struct batch batch = batch_encode(&recording->encoder, charges, threads, stats);
	batch_encode_stalls(&recording->encoder, &batch, stalls);
	batch.ends_period = true;
	arrput(periods->closing, batch);
	arrfree(charges);
	arrfree(stalls);

	encoder_reset(&recording->encoder);
	follow_clock(recording);
	periods->start = end;
	periods->before = periods->latest;
	periods->processes_before = whole->processes;
	periods->carried_processes =
		MIN(HASH_COUNT(recording->processes.all) ?: 1, stats.processes);
	recording->stats.longest_pause = 0;
}

void periods_cut(struct recording *recording, const struct thread_status *threads,
		 struct recording_stats *stats)
{
	int64_t every = recording->settings.every;
	if (!every)
		return;
	int64_t now = recording->table.begun_at + stats->elapsed;
	while (time_overdue(recording, now) >= SPAN_GRAIN) {
		int64_t skipped = MAX(time_overdue(recording, now) / every - MAX_OVERDUE, 0);
		close_period(recording, threads, stats,
			     recording->periods.start + (1 + skipped) * every);
	}
	// The next period needs a whole grain to begin with, and this one must not grow meanwhile.
	*stats = advance(recording, *stats, MIN(stats->elapsed, recording->periods.start + every));
}
