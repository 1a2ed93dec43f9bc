// Writes each batch that a profile takes to the output, as a recording.
#pragma once

#include "sampler/saved/writer.h"
#include "sampler/settings.h"
#include "ui/cli/output.h"

struct saving {
	struct output *output;
	struct profile *profile;
	struct writer *writer; // NULL unless a recording is being saved.
	bool is_live;
	struct error *error; // Why nothing more is written, or NULL.
};

/**
 * Call it before the profile's first batch. @ret must stay where it is. Close it even on failure.
 *
 * @live is how the batches are being recorded, or NULL if they come from files. The file then takes
 * its name only once it is whole, and not with the first samples.
 */
struct error *saving_open(struct saving *ret, struct output *output, struct profile *profile,
			  const struct sampler_settings *live);

// After the last batch, once the namer is done.
struct error *saving_finish(struct saving *saving);

// It accepts all zeros.
void saving_close(struct saving *saving);
