// Makes batches: it defines each site and stack once in an epoch, when a batch first needs it.
#pragma once

#include "sampler/record/batch.h"
#include "sampler/record/stall_log.h"

// The numbers that have been given out, by the IDs of the recorder's own tables.
struct numbering {
	uint32_t *numbers; // A vector; 0 for what is not defined yet.
	uint32_t count;
};

// Zero-initialise it.
struct encoder {
	struct numbering sites, stacks;
	bool epoch_begun;
	// For the sites and stacks of a file. Such a stack has no ID, but room for its number.
	bool sites_are_named;
	uint32_t *(*number_of_stack)(const struct stack *stack);
	int64_t origin; // The start of the recording. Set it for each batch.
	bool continues; // A period ended there. The same.
};

// From the vectors @charges and @threads.
struct batch batch_encode(struct encoder *encoder, const struct charge *charges,
			  const struct thread_status *threads, struct recording_stats stats);

// Add the vector @stalls to the batch that has just been encoded.
void batch_encode_stalls(struct encoder *encoder, struct batch *batch,
			 const struct recorded_stall *stalls);

// Add a new listing, the vector @tasks, to the batch that has just been encoded.
void batch_encode_tasks(struct encoder *encoder, struct batch *batch,
			const struct task_summary *tasks);

// Release its memory. The next batch, if any, begins an epoch.
void encoder_reset(struct encoder *encoder);
