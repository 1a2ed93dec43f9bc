#include "sampler/record/switch_limit.h"

#include "resolve/base/scoped.h"

#define MAX_RATE 20000 // Switches a second.
#define MAX_RATE_PER_CPU 10000 // Of all processes together, with events for each CPU.
#define CALM_RATE (MAX_RATE / 4)
#define MIN_INTERVAL (100 * MILLISECOND)
#define FIRST_CALM SECOND // How long it must last. That doubles each time that it ends again.
#define LONGEST_CALM (300 * SECOND)
#define IDLE_AFTER (5 * SECOND)

static int64_t rate_of(uint64_t switches, int64_t interval)
{
	return (int64_t)switches * SECOND / MAX(interval, MIN_INTERVAL);
}

static const struct recorded_process *find_busiest(const struct recording *recording)
{
	const struct recorded_process *busiest = recording->processes.all;
	hash_each(process, recording->processes.all)
		busiest = process->switches > busiest->switches ? process : busiest;
	return busiest;
}

static bool are_too_many(const struct recording *recording, int64_t interval)
{
	const struct perf_state *perf = &recording->perf;
	int64_t rate = rate_of(perf->switch_limit.recorded, interval);
	if (rate <= MAX_RATE || !perf->on_cpus)
		return rate > MAX_RATE;
	const struct recorded_process *busiest = find_busiest(recording);
	return rate > MAX_RATE_PER_CPU * (int64_t)perf_stream_cost(perf->stream) ||
	       (busiest && rate_of(busiest->switches, interval) > MAX_RATE);
}

// Add the switches that have no records to those of their processes. Returns their sum.
static uint64_t count_polled(struct recording *recording, int64_t now)
{
	uint64_t sum = 0;
	hash_each(thread, recording->table.threads) {
		struct thread_switches *switches = &thread->perf.switches;
		uint64_t before = switches->slices;
		bool is_polled = thread->selected && thread->ledger.is_polled;
		switches->slices = is_polled ? thread->ledger.polled.stat.slices : 0;
		if (!before || switches->slices <= before)
			continue;
		switches->seen_at = now;
		thread->process->switches += switches->slices - before;
		sum += switches->slices - before;
	}
	return sum;
}

static void share_out_events(struct recording *recording, int64_t interval, int64_t now)
{
	int64_t recorded = rate_of(recording->perf.switch_limit.recorded, interval);
	hash_each(thread, recording->table.threads) {
		struct thread_switches *switches = &thread->perf.switches;
		int64_t rate = rate_of(thread->process->switches, interval);
		// Past the limit, those go that have more than an even share of it.
		int64_t most =
			recorded > MAX_RATE
				? MAX_RATE / (int64_t)MIN(HASH_COUNT(recording->processes.all), 16)
				: MAX_RATE;
		if (switches->set && (rate > most || now - switches->seen_at > IDLE_AFTER)) {
			perf_set_close(TAKE(switches->set));
		} else if (!switches->set && switches->seen_at == now && thread->perf.covered_at &&
			   rate < CALM_RATE && recorded < MAX_RATE / 2) {
			switches->set =
				perf_stream_add(recording->perf.stream, thread->task.tid,
						&(struct perf_extra){ .role = PERF_SWITCHES });
			if (!switches->set)
				continue;
		} else {
			continue;
		}
		thread_table_reopen(&recording->table, thread, clock_now(),
				    recording_polls(recording, thread));
	}
}

static bool has_calmed(struct recording *recording, int64_t interval, int64_t now)
{
	struct switch_limit *limit = &recording->perf.switch_limit;
	uint64_t switches = limit->recorded + count_polled(recording, now);
	const struct recorded_process *busiest = find_busiest(recording);
	int64_t cpus = (int64_t)perf_stream_cost(recording->perf.stream);
	int64_t most =
		recording->perf.on_cpus ? MAX(cpus * MAX_RATE_PER_CPU / 2, CALM_RATE) : CALM_RATE;
	if (rate_of(switches, interval) > most ||
	    (busiest && rate_of(busiest->switches, interval) > CALM_RATE))
		limit->exceeded_at = now;
	if (now - limit->exceeded_at > limit->calm_needed)
		return true;
	share_out_events(recording, interval, now);
	return false;
}

bool switch_limit_review(struct recording *recording, int64_t interval)
{
	struct switch_limit *limit = &recording->perf.switch_limit;
	int64_t now = clock_now();
	bool were_on = recording->perf.with_switches;
	bool wanted =
		were_on ? !are_too_many(recording, interval) : has_calmed(recording, interval, now);
	if (were_on && !wanted) {
		bool is_relapse = limit->exceeded_at &&
				  now - limit->exceeded_at < limit->calm_needed + LONGEST_CALM;
		limit->calm_needed =
			is_relapse ? MIN(2 * limit->calm_needed, LONGEST_CALM) : FIRST_CALM;
		limit->exceeded_at = now;
	}
	limit->recorded = 0;
	hash_each(process, recording->processes.all)
		process->switches = 0;
	return wanted;
}
