// The formats that a profile can be written in.
#pragma once

#include <stdio.h>

#include "sampler/profile/difference.h"

struct profile_report {
	// With a row for each function. Unless it is of CPU time, formats that can hold both kinds
	// do.
	const struct tally *tally;
	const char *advice; // On the names that it lacks, or NULL.
};

struct profile_format {
	const char *name;
	const char *extension;
	const char *description;
	void (*write)(FILE *stream, const struct profile_report *report);
	void (*write_difference)(FILE *stream, const struct difference *difference); // Or NULL.
	bool draws_stacks; // Its differences need their nodes.
	bool binary;
	bool shows_waits;
	bool is_recording; // Where there are batches, it is written from those as they come.
	bool needs_time; // It reads the profile's timeline.
};

// Text comes first. The list ends with a format that has no name.
extern const struct profile_format profile_formats[];

// The error lists the names that there are.
struct error *format_by_name(const char *name, const struct profile_format **ret);

// Text, unless the extension of @path, which may be NULL, says otherwise.
struct error *format_by_extension(const char *path, const struct profile_format **ret);

void profile_write_text(FILE *stream, const struct profile_report *report);
void profile_write_folded(FILE *stream, const struct profile_report *report);
void profile_write_flamegraph(FILE *stream, const struct profile_report *report);
void profile_write_speedscope(FILE *stream, const struct profile_report *report);
void profile_write_pprof(FILE *stream, const struct profile_report *report);
void profile_write_trace(FILE *stream, const struct profile_report *report);
void profile_write_recording(FILE *stream, const struct profile_report *report);

void difference_write_flamegraph(FILE *stream, const struct difference *difference);
void difference_write_text(FILE *stream, const struct difference *difference);
