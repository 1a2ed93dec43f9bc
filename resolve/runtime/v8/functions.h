// A function's name, script and lines, from its SharedFunctionInfo, which all its closures share.
#pragma once

#include "resolve/runtime/v8/positions.h"
#include "resolve/runtime/v8/scripts.h"

struct v8_function {
	uint64_t shared;
	uint64_t bytecode; // 0 for a built-in one.
	struct v8_function_identity {
		uint64_t data, scope, script; // The words of @shared.
	} identity;
	struct v8_age age;
	uint64_t closure, feedback; // Those that last led to it.
	const char *name;
	struct v8_script *script; // NULL for a built-in one.
	int32_t start; // Its position in the script.
	uint64_t position_table;
	struct v8_position_row *positions; // A vector.
	UT_hash_handle by_shared, by_bytecode;
};

struct v8_source_frame {
	const struct v8_function *function;
	int32_t position; // Negative if it is not known.
};

// These return NULL if there is none. A result lasts until v8_forget_functions().
struct v8_function *v8_function_find(struct v8 *v8, uint64_t shared);
// Only if it has @bytecode, which is 0 for a built-in function.
struct v8_function *v8_function_find_with(struct v8 *v8, uint64_t shared, uint64_t bytecode);
// The last one that was seen to have @bytecode. Nothing is checked.
struct v8_function *v8_function_recall(const struct v8 *v8, uint64_t bytecode);

void v8_forget_functions(struct v8 *v8);

// Its position in its script, whether it has been compiled or not.
int32_t v8_function_start(struct v8 *v8, uint64_t shared);

// These give 0 if there is none.
uint64_t v8_function_script(struct v8 *v8, uint64_t shared);
uint64_t v8_function_bytecode(struct v8 *v8, uint64_t shared);

// The bytecode from which the baseline @code was compiled.
uint64_t v8_baseline_bytecode(struct v8 *v8, uint64_t code);

// The position of @offset in its bytecode; negative if it is not known.
int32_t v8_function_position(const struct v8_function *function, int32_t offset);

// @position is negative if it is not known.
struct site *v8_function_site(struct v8 *v8, const struct v8_function *function, int32_t position);
