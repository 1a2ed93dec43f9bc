// Every option: how it is spelled, which commands take it, and its line of help.
#pragma once

#include <stdio.h>

enum command {
	COMMAND_RECORD,
	COMMAND_LIST, // No argument at all, on a terminal.
	COMMAND_DUMP,
	COMMAND_CRASH, // --dump with a program to start.
	COMMAND_TRACE,
	COMMAND_LOAD,
	COMMAND_DIFF,
	COMMAND_RESOLVE,
	COMMAND_HELP,
	COMMAND_VERSION
};

// In the order of --help, which groups them by task and must fit on 48 lines.
enum option_id {
	OPTION_PID,
	OPTION_CHILDREN,
	OPTION_ALL,
	OPTION_CGROUP,
	OPTION_THREAD,

	OPTION_DURATION,
	OPTION_OUTPUT,
	OPTION_FORMAT,
	OPTION_RATE,
	OPTION_CPU,
	OPTION_GROUP,
	OPTION_EVERY,
	OPTION_KEEP,

	OPTION_DUMP,
	OPTION_REPEAT,
	OPTION_LOCALS,
	OPTION_CORE,
	OPTION_EXE,
	OPTION_SYSROOT,

	OPTION_STALLS,
	OPTION_TRACE,
	OPTION_FAILED,

	OPTION_LOAD,
	OPTION_DIFF,
	OPTION_FROM,
	OPTION_TO,
	OPTION_RESOLVE,

	OPTION_JSON,
	OPTION_CMDLINE,
	OPTION_KERNEL,
	OPTION_FRAMES,
	OPTION_SAMPLER,
	OPTION_UNWINDER,
	OPTION_MAX_FRAMES,
	OPTION_NO_LINES,
	OPTION_DEBUG_DIR,
	OPTION_NO_CACHE,
	OPTION_TIMEOUT,
	OPTION_HELP,
	OPTION_VERSION,
};
#define OPTION_COUNT (OPTION_VERSION + 1)

struct option_entry {
	const char *name;
	char letter;
	unsigned commands; // A bit for each that it means something to.
	const char *value; // NULL if it takes none.
	const char *help; // NULL if it shares the line of the next option.
};

extern const struct option_entry option_table[OPTION_COUNT];

void option_table_print_help(FILE *stream);
