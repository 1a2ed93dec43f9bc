// Keeps a tally in step with the latest moment and query, counting in the background.
#pragma once

#include "ui/live/background_job.h"
#include "ui/live/tally.h"

struct counter {
	struct moment *moment; // Held; the latest.
	struct tally *tally; // The latest that is finished. Never NULL.
	struct tally *pending; // The job's.
	struct background_job job;
	struct glossary glossary; // The job's.
};

// Both take @moment.
void counter_open(struct counter *counter, struct moment *moment, const struct query *query);
void counter_offer(struct counter *counter, struct moment *moment);

// Work towards @query for up to @patience. Returns whether there is a new tally.
bool counter_pursue(struct counter *counter, const struct query *query, int64_t patience);

// Stay at the moment of the present tally.
void counter_freeze(struct counter *counter);

void counter_close(struct counter *counter);
