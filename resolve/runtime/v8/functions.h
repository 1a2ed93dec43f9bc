// A function's name and script, from its SharedFunctionInfo, which all its closures share.
#pragma once

#include "resolve/runtime/v8/engine.h"

struct v8_function {
	const char *name;
	const struct v8_script *script; // NULL for a built-in one.
	int32_t start; // Its position in the script.
};

struct v8_source_frame {
	struct v8_function function;
	int32_t position; // Negative if it is not known.
};

bool v8_function_read(struct v8 *v8, uint64_t shared, struct v8_function *ret);

// Its position in its script, whether it has been compiled or not.
int32_t v8_function_start(struct v8 *v8, uint64_t shared);

// These give 0 if there is none.
uint64_t v8_function_script(struct v8 *v8, uint64_t shared);
uint64_t v8_function_bytecode(struct v8 *v8, uint64_t shared);

// The bytecode from which the baseline @code was compiled.
uint64_t v8_baseline_bytecode(struct v8 *v8, uint64_t code);

// @position is negative if it is not known.
struct site *v8_function_site(struct v8 *v8, const struct v8_function *function, int32_t position);
