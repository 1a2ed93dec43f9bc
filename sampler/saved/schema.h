// The messages in a recording's file. docs/recording-format.md defines them. Files of every release
// must open, so a number or a word here never changes its meaning, and is never used again.
#pragma once

#include "resolve/image/names.h"
#include "sampler/record/batch.h"
#include "sampler/record/stall_log.h"
#include "sampler/saved/fields.h"

#define SAVED_MAX_TIME (INT64_C(1) << 56) // Over two years. Sums of a few cannot overflow.
#define SAVED_MAX_EPOCH_FRAMES ((size_t)1 << 25)

struct saved_header {
	const char *release; // Of the livestack that wrote it.
	const char *host;
	int64_t started_at; // By CLOCK_REALTIME.
	int64_t period;
	int64_t weight_unit, span_unit;
	int64_t grain; // Of the grid on which spans are the shortest to write.
	bool cpu_only;
	int64_t series; // With --every, when the first file started; else 0.
	size_t carried_processes; // How many the file before this one had too.
};

// What is known of an image only once it has been named.
struct image_remarks {
	uint32_t image;
	struct names_status names;
	bool symbols_suffice;
};

enum sites_field {
	SITES_STRING = 1,
	SITES_IMAGE = 2,
	SITES_SITE = 3,
	SITES_NAME = 4,
	SITES_REMARKS = 5,
};

enum image_field {
	IMAGE_PATH = 1,
	IMAGE_BUILD_ID = 2,
	IMAGE_MODIFIED_AT = 3,
	IMAGE_SEGMENT = 4,
};

// Sites and names as files have them, with numbers for their strings.
struct saved_site {
	enum site_kind kind;
	uint32_t module, image;
	uint64_t address;
};

struct saved_name {
	uint32_t site, symbol;
	uint64_t offset, size; // Of the site in its symbol, and of that.
};

#define NAME_FRAMES 5

enum batch_field {
	BATCH_END = 1,
	BATCH_NEW_EPOCH = 2,
	BATCH_STATUS = 3,
	BATCH_STACK = 4,
	BATCH_THREAD = 5,
	BATCH_STALL = 6,
	BATCH_LISTS_TASKS = 7,
	BATCH_TASKS = 8,
	BATCH_ROWS = 9,
	BATCH_WEIGHT_UNIT = 10,
};

// Fields that hold no plain member. Their numbers are the same in each message that has them.
enum shared_field {
	FIELD_OF_THREAD = 1,
	FIELD_OF_STACK = 2,
	FIELD_OF_WAIT = 3,
};

enum stack_field {
	STACK_BASE = 4,
	STACK_SHARED = 5,
	STACK_SITES = 6,
};

enum wait_field {
	WAIT_VARIABLE = 1,
	WAIT_BASE = 18,
};

extern const struct field header_fields[]; // Of struct saved_header.
extern const struct field segment_fields[];
extern const struct field site_fields[]; // Of struct saved_site.
extern const struct field name_fields[]; // Of struct saved_name.
extern const struct field remarks_fields[]; // Of struct image_remarks.
extern const struct field status_fields[]; // Of struct recording_stats.
extern const struct field stack_fields[];
extern const struct field wait_fields[];
extern const struct field thread_fields[]; // Of struct thread_status.
extern const struct field stall_fields[]; // Of struct recorded_stall.
extern const struct field tasks_fields[]; // Of struct task_summary.
