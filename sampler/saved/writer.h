// Writes a recording's file as it goes. Whatever has been written is a valid recording.
#pragma once

#include <stdio.h>

#include "sampler/saved/interval.h"

struct writer;

struct writer_settings {
	struct namer *namer; // Of the profile whose stacks are written.
	bool with_commands;
	bool is_exact; // Else weights are rounded and crowded spans coarsened, to save space.
};

// A failure to write shows in @stream.
struct writer *writer_create(FILE *stream, struct writer_settings settings);

// It sorts the charges. Each stack is defined when it is first used, so any interval may come
// first.
void writer_add(struct writer *writer, struct interval *interval);

// For the observer of @profile.
void writer_add_batch(struct writer *writer, const struct profile *profile,
		      const struct batch *batch);

// Write the names that have been found since, and mark the file as whole.
void writer_finish(struct writer *writer);

void writer_destroy(struct writer *writer);
