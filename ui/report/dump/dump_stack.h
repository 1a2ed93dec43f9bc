// The lines of one stack, for dumps and traces.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "sampler/dump/snapshot.h"

// A thread's frames as a text dump has them, with a deep recursion folded.
void dump_write_stack(FILE *stream, const struct thread_snapshot *thread);

// The same, without a word on how it ends.
void dump_write_trace(FILE *stream, const struct trace *trace);

// An object of @members, which this frees, and "frames".
void dump_write_stack_json(FILE *stream, json_t *members, const struct trace *trace);
