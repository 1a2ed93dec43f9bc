// From snapshots to a written dump, and its exit status.
#pragma once

#include "ui/cli/output.h"
#include "ui/cli/resolver.h"
#include "ui/report/dump/dump.h"

// Name @dump, for a moment even if @deadline has passed. Tells of downloads on standard error.
void publish_await_names(struct resolver *resolver, struct dump dump, int64_t deadline);

// The same, but it prints nothing.
void publish_await_names_quietly(struct resolver *resolver, struct dump dump, int64_t deadline);

// In the format that the options ask for. @follows: the stream has had a dump already.
void publish_write(const struct resolver *resolver, struct dump dump, bool follows, FILE *stream);

// The same, as the whole contents of @output.
struct error *publish_alone(const struct resolver *resolver, struct dump dump,
			    struct output *output);

int publish_status(struct dump dump);
