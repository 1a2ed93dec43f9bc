// --stalls: prints a profile's stalls as they end, whether its batches are live or from a file.
#pragma once

#include "sampler/profile/profile.h"
#include "ui/cli/options.h"
#include "ui/cli/output.h"

struct stall_printer;

/**
 * Take over @source, so that the stalls of each batch are printed once @profile has added it.
 *
 * They go to @output, or to standard output if that is for a profile. With a @signal_fd other than
 * -1, a reader that is slow holds up neither the recording nor a signal. Without --stalls, *@ret is
 * NULL, which the other functions accept.
 */
struct error *stall_printer_create(const struct options *options, struct profile *profile,
				   struct batch_source *source, struct output *output,
				   int signal_fd, struct stall_printer **ret);

// With --every: print the stalls that have ended before the profile is released, and listen to it
// again once it is open. The error is that of the period's file, if that is for the stalls.
struct error *stall_printer_end_period(struct stall_printer *printer);
void stall_printer_begin_period(struct stall_printer *printer);

// Whether the output can no longer be written.
bool stall_printer_has_failed(const struct stall_printer *printer);

// After the last batch, and once the names are there: print the rest, and how many there were.
struct error *stall_printer_finish(struct stall_printer *printer);

// Before the profile is released.
void stall_printer_destroy(struct stall_printer *printer);
