// Each runs one command to its end, and returns the exit status.
#pragma once

#include "sampler/target/launch.h"
#include "ui/cli/options.h"
#include "ui/cli/output.h"
#include "ui/load/input.h"

int command_dump(const struct options *options, struct output *output);
int command_load(const struct options *options, struct output *output);
int command_load_recordings(const struct options *options, struct input *first,
			    struct output *output);
int command_diff(const struct options *options, struct output *output);
int command_resolve(const struct options *options, struct output *output);
int command_list(const struct options *options);
int command_live(const struct options *options, const struct inheritance *inheritance);
int command_record(const struct options *options, const struct inheritance *inheritance,
		   struct output *output);
int command_crash(const struct options *options, const struct inheritance *inheritance,
		  struct output *output);
int command_trace(const struct options *options, const struct inheritance *inheritance,
		  struct output *output);
