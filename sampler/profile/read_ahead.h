// Takes the batches of a source that never waits, such as a file, on a thread of its own.
#pragma once

#include <pthread.h>

#include "sampler/profile/profile.h"

// Set the source, and zero the rest. All its batches must be taken, which ends the thread.
struct read_ahead {
	struct batch_source source;
	bool is_reading;
	pthread_t thread;
	struct batch *reading, *taking; // Vectors. The first is the thread's.
	size_t taken;
};

struct batch_source read_ahead_source(struct read_ahead *ahead);
