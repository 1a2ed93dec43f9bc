// A sum of saved recordings, and how far it has been played.
#pragma once

#include "sampler/record/encoder.h"
#include "sampler/saved/saved_file.h"

// A file, at its place in the sum.
struct playback_track {
	struct saved_file *file;
	int64_t offset; // Of its start from that of the earliest file, by their hosts' clocks.
	// The files of one run of --every are a series, and so is any other file by itself.
	size_t series;
	bool is_continued; // The next file of its series starts where it ends.
	const struct playback_track *continues; // The file of which that is true, or NULL.
	bool has_begun; // Some batch of its has been passed on.
	struct recording_stats stats; // As of the end of the part, and counted from its start.
	struct task_summary *tasks; // A vector: its latest listing.
};

struct playback {
	struct playback_track *tracks; // A vector, in order of their start.
	size_t series_count;
	int64_t length; // Of the sum.
	struct span part; // Of the sum. Its start is the start of what is played.
	bool cpu_only; // Some file has only CPU time. Set it to leave out the others' waits anyway.
	bool hides_commands; // Set it to leave out the files' command lines.
	const char *thread_pattern; // Set it to leave out the threads that do not match.
	const char *hosts; // Their names, with spaces between; or NULL.
	struct error *error; // Why the batches ended early, or NULL.

	struct encoder encoder;
	struct interval next;
	struct strings strings;
	int64_t reached, unrecorded;
	struct weight total;
	bool any_selected; // Some thread has matched the pattern.
	bool has_ended;
};
