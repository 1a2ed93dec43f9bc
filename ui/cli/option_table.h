// Every option: how it is spelled, which commands take it, and its line of help.
#pragma once

#include <stdio.h>

enum command {
	COMMAND_RECORD,
	COMMAND_DUMP,
	COMMAND_CRASH, // --dump with a program to start.
	COMMAND_TRACE,
	COMMAND_LOAD,
	COMMAND_DIFF,
	COMMAND_RESOLVE,
	COMMAND_HELP,
	COMMAND_VERSION
};

enum option_id {
	OPTION_PID,
	OPTION_CHILDREN,
	OPTION_DUMP,
	OPTION_REPEAT,
	OPTION_CORE,
	OPTION_EXE,
	OPTION_SYSROOT,
	OPTION_LOAD,
	OPTION_DIFF,
	OPTION_FROM,
	OPTION_TO,
	OPTION_TRACE,
	OPTION_FAILED,
	OPTION_RESOLVE,
	OPTION_STALLS,
	OPTION_RATE,
	OPTION_DURATION,
	OPTION_OUTPUT,
	OPTION_FORMAT,
	OPTION_JSON,
	OPTION_CPU,
	OPTION_KERNEL,
	OPTION_CMDLINE,
	OPTION_THREAD,
	OPTION_FRAMES,
	OPTION_LOCALS,
	OPTION_SAMPLER,
	OPTION_UNWINDER,
	OPTION_NO_LINES,
	OPTION_DEBUG_DIR,
	OPTION_MAX_FRAMES,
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
	const char *help;
};

extern const struct option_entry option_table[OPTION_COUNT];

void option_table_print_help(FILE *stream);
