// Says which functions of two recordings are the same, though their builds may differ.
#pragma once

#include "sampler/profile/tally.h"

#define UNNAMED_CODE "[unnamed]"

// Interned, so that equal keys have equal bytes.
struct function_key {
	const char *name, *module;
};

// Zero-initialise it.
struct matching {
	struct strings strings;
	struct matched_module *modules; // A hash map.
};

// The name that the program's file starts with, if @tally is of one process; else NULL.
const char *matching_program(const struct tally *tally);

/*
 * Note the builds in the rows of @tally, for both recordings, before asking for any key.
 *
 * If @program is not NULL, that module matches the other recording's program, whatever its name.
 */
void matching_note(struct matching *matching, const struct tally *tally, const char *program);

// Offsets mean nothing in another build, so all unnamed code of such a module is UNNAMED_CODE.
struct function_key matching_key(struct matching *matching, const struct place *function,
				 const char *program);

void matching_release(struct matching *matching);
