// The command line.
#pragma once

#include "resolve/unwind/unwinder.h"
#include "sampler/core/finder.h"
#include "sampler/profile/process_grouping.h"
#include "sampler/record/span.h"
#include "sampler/settings.h"
#include "ui/cli/option_table.h"

struct options {
	enum command command;
	char **processes; // A vector of IDs and names.
	char **operands; // A program and its arguments, or addresses. Ends with NULL.
	const char *resolve_file;
	const char **files; // A vector of those to load.
	struct span part; // Of recordings. It ends NEVER if no end is given.
	const char **traced_calls; // A vector of the lists that were given.
	bool failed_only;
	unsigned repeat; // 0 if it is not given.
	struct core_paths core_paths;

	struct sampler_settings sampling;
	struct unwind_settings unwinding;
	int64_t duration; // NEVER if none is given.
	int64_t timeout;
	bool no_lines, no_cache;

	const char *output; // With --every, a pattern for strftime().
	size_t keep; // 0 for all files.
	const struct profile_format *format; // Set for a recording, unless only stalls are wanted.
	bool format_chosen;
	enum process_grouping grouping;
	bool json;
	uint64_t given; // A bit for each option.
};

// Any error is one of usage. Release @ret even then.
struct error *options_parse(int argc, char **argv, struct options *ret);
void options_release(struct options *options);

// The last step of options_parse(): refuse options that do not go together, and settle the command.
struct error *options_check(struct options *options);

// Once the first file has shown whether --load is of recordings or of a dump.
struct error *options_check_load(const struct options *options, bool of_recordings);

// Set the format by the name of the output, unless it was given.
struct error *options_choose_format(struct options *options);

// What would make an option of a stray @word, such as "--" for "dump"; or NULL.
const char *options_suggest(const char *word);

// Fill the empty vector @ret with the processes that -p names, each once and in that order. The
// caller frees it, even on failure.
struct error *options_find_named(const struct options *options, pid_t **ret);

// The same, and then with their descendants under --children.
struct error *options_find_processes(const struct options *options, pid_t **ret);
