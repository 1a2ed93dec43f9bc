#include "sampler/profile/read_ahead.h"

#include "resolve/base/scoped.h"

// Charges, frames and threads at a time: enough to be worth a thread, and little memory.
#define ROUND_ITEMS 50000
#define ITEMS_PER_BATCH 50

static void *read_round(void *context)
{
	struct read_ahead *ahead = context;
	size_t items = 0;
	for (struct batch batch;
	     items < ROUND_ITEMS && ahead->source.take(ahead->source.context, &batch);) {
		items += ITEMS_PER_BATCH + arrlenu(batch.charges) + arrlenu(batch.frames) +
			 arrlenu(batch.threads);
		arrput(ahead->reading, batch);
	}
	return NULL;
}

static bool take(void *context, struct batch *ret)
{
	struct read_ahead *ahead = context;
	if (ahead->taken == arrlenu(ahead->taking)) {
		if (ahead->is_reading)
			pthread_join(ahead->thread, NULL);
		else
			read_round(ahead);
		arrfree(ahead->taking);
		ahead->taking = TAKE(ahead->reading);
		ahead->taken = 0;
		ahead->is_reading = ahead->taking && !arrlast(ahead->taking).stats.finished &&
				    pthread_create(&ahead->thread, NULL, read_round, ahead) == 0;
	}
	if (!ahead->taking)
		return false;
	*ret = ahead->taking[ahead->taken++];
	return true;
}

struct batch_source read_ahead_source(struct read_ahead *ahead)
{
	return (struct batch_source){ ahead, -1, take };
}
