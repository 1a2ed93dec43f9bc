// What a profile's way to a file has in common, whether it is recorded or loaded.
#pragma once

#include "ui/cli/options.h"
#include "ui/cli/output.h"
#include "ui/report/profile/formats.h"

// Whether the live view is wanted, and no file.
bool export_is_unwanted(const struct options *options);

// An error of usage if @format, which may be NULL, would garble the terminal.
struct error *export_check(const struct profile_format *format, const struct output *output);

// Write all of @profile to @output, which has been begun, and commit that. The profile is reset.
struct error *export_write(struct profile *profile, const struct options *options,
			   struct output *output);
