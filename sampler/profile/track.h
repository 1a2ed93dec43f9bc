// One thread's timed charges, in the order in which they came, which is nearly that of time.
#pragma once

#include "sampler/profile/chunk.h"

// Zero-initialise it.
struct track {
	struct thread_status status; // Its latest, without command line, wait and stack.
	struct chunk **chunks; // A vector; held.
	struct timed_charge *unpacked; // A vector of the newest. A copy has none.
	size_t packed_bytes;
};

void track_add(struct track *track, const struct timed_charge *charge);

// Pack the newest charges too, since no more will come.
void track_close(struct track *track);

// It shares the chunks. Any thread may read it, but only that of @track may release it.
struct track track_copy(const struct track *track);

// Hand all charges of @from on to @track, and release it.
void track_absorb(struct track *track, struct track *from);

// Drop the chunks that end by @time.
void track_drop_before(struct track *track, int64_t time);

// Make one charge of those of a stack that start within the same step of the length @grain.
void track_coarsen(struct track *track, int64_t grain);

void track_replace_folded(struct track *track);
size_t track_bytes(const struct track *track);
void track_release(struct track *track);

// Reads the charges of a copy, cut down to a span. Set those two, and zero the rest.
struct track_reader {
	const struct track *track;
	struct span span;
	size_t next_chunk, next, count;
	struct timed_charge charges[CHUNK_CHARGES];
};

// NULL at the end. The charge lasts until the next call.
const struct timed_charge *track_read(struct track_reader *reader);

// Append to the vector @sums a charge for each stack that a copy has in @span.
void track_sum(const struct track *track, struct span span, struct charge **sums);

// All CPU time that a copy has in @span. It is quick, however long that is.
int64_t track_cpu(const struct track *track, struct span span);
