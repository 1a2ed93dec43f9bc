// Snapshots, for people and for programs.
#pragma once

#include <stdio.h>

#include "resolve/namer.h"
#include "sampler/dump/snapshot.h"
#include "sampler/dump/survey.h"

#define DUMP_FORMAT "livestack-dump"
#define DUMP_VERSION 1

// The snapshots of one or more processes, taken one after the other.
struct dump {
	const struct snapshot *snapshots;
	size_t count; // At least 1.
	const struct survey *survey; // NULL unless it is of all processes, or of a cgroup's.
	bool folds_libraries; // Its text leaves out the inner frames of standard libraries.
};

#define dump_each(item, dump)                                                                      \
	for (const struct snapshot *item = (dump).snapshots;                                       \
	     item < (dump).snapshots + (dump).count; item++)

// @snapshots is a vector.
struct dump dump_of(const struct snapshot *snapshots);

// In any of its processes; NULL if there is none.
const struct thread_snapshot *dump_find_thread(struct dump dump, pid_t tid);

bool dump_has_commands(struct dump dump);

void dump_write_text(FILE *stream, struct dump dump, struct namer *namer);
void dump_write_json(FILE *stream, struct dump dump, struct namer *namer);

struct dump_module {
	const struct module *module;
	struct build_id build_id; // Empty if it is not known.
	uint64_t link_base;
	enum name_detail detail; // What its names come from.
	char *note; // NULL if there is nothing to say.
	bool bias_varies; // From process to process.
};

// A vector of the modules that the stacks run through and of the absent files, by address.
struct dump_module *dump_list_modules(const struct snapshot *snapshot, struct namer *namer);
// The same for all the processes, with a file that several have loaded listed once.
struct dump_module *dump_merge_modules(struct dump dump, struct namer *namer);
void dump_free_modules(struct dump_module *modules);

const char *dump_detail_text(enum name_detail detail);

struct dump_time {
	char text[32];
};

// In UTC, as RFC 3339 has it.
struct dump_time dump_format_time(const struct snapshot *snapshot);
