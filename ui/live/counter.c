#include "ui/live/counter.h"

#include "resolve/base/scoped.h"

void counter_open(struct counter *counter, struct moment *moment, const struct query *query)
{
	*counter = (struct counter){ .moment = moment };
	counter->tally = tally_create(moment, query, &counter->glossary);
	tally_count(counter->tally);
}

void counter_offer(struct counter *counter, struct moment *moment)
{
	moment_drop(counter->moment);
	counter->moment = moment;
}

bool counter_pursue(struct counter *counter, const struct query *query, int64_t patience)
{
	int64_t deadline = clock_now() + patience;
	if (counter->pending && !query_equal(&counter->pending->query, query))
		counter->pending->cancelled = true;
	for (bool renewed = false;;) {
		if (!counter->pending) {
			if (counter->tally->moment == counter->moment &&
			    query_equal(&counter->tally->query, query))
				return renewed;
			counter->pending = tally_create(counter->moment, query, &counter->glossary);
			background_job_start(&counter->job, tally_count, counter->pending);
		}
		// A newer moment for the same query is not worth a key's wait.
		bool answered = query_equal(&counter->tally->query, query);
		if (!background_job_finish(&counter->job, answered ? 0 : deadline - clock_now()))
			return renewed;
		struct tally *counted = TAKE(counter->pending);
		bool wanted = !counted->cancelled;
		tally_destroy(wanted ? counter->tally : counted);
		counter->tally = wanted ? counted : counter->tally;
		renewed |= wanted;
	}
}

void counter_freeze(struct counter *counter)
{
	counter_offer(counter, moment_hold(counter->tally->moment));
	if (counter->pending && counter->pending->moment != counter->moment)
		counter->pending->cancelled = true;
}

void counter_close(struct counter *counter)
{
	if (counter->pending)
		counter->pending->cancelled = true;
	while (!background_job_settle(&counter->job, SECOND))
		;
	tally_destroy(counter->pending);
	tally_destroy(counter->tally);
	moment_drop(counter->moment);
	glossary_release(&counter->glossary);
}
