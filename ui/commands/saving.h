// Writes each batch that a profile takes to the output, as a recording.
#pragma once

#include "sampler/saved/writer.h"
#include "ui/cli/output.h"

struct saving {
	struct output *output;
	struct profile *profile;
	struct writer *writer; // NULL unless a recording is being saved.
	bool is_live; // The file takes its name with the first samples, not once it is whole.
	struct error *error; // Why nothing more is written, or NULL.
};

// Before the profile's first batch. @ret must stay where it is. Close it even on failure.
struct error *saving_open(struct saving *ret, struct output *output, struct profile *profile,
			  bool with_commands);

// After the last batch, once the namer is done.
struct error *saving_finish(struct saving *saving);

// It accepts all zeros.
void saving_close(struct saving *saving);
