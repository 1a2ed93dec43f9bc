// The machine code that V8 has generated: finds the object that holds an address, and names frames.
#pragma once

#include "resolve/runtime/v8/optimized.h"
#include "resolve/runtime/v8/slots.h"

enum v8_code_kind {
	V8_CODE_OTHER, // A wrapper, or a function's own copy of the interpreter's entry.
	V8_CODE_REGEXP,
	V8_CODE_BASELINE,
	V8_CODE_OPTIMIZED,
};

struct v8_code {
	uint64_t start;
	struct v8_code_identity {
		uint64_t object, data, positions, id;
		uint32_t size, kind; // The second as V8 numbers it.
	} identity;
	enum v8_code_kind kind;
	struct v8_age age;
	const struct v8_function *function; // NULL until a frame has been named.
	uint64_t closure; // That of the last such frame.
	struct v8_label {
		struct site *site;
		uint64_t epoch;
	} label;
	// Of baseline code.
	struct v8_position_row *positions; // A vector.
	uint64_t bytecode;
	struct v8_optimized optimized;
};

// The code that now has the pc of @frame, or NULL. The result lasts until the next call.
struct v8_code *v8_code_find(struct v8 *v8, const struct v8_frame *frame);
void v8_forget_codes(struct v8 *v8);

// Append its sites to the vector @ret. False unless it is certain that @frame ran this code.
bool v8_code_name(struct v8 *v8, struct v8_code *code, const struct v8_frame *frame,
		  struct site ***ret);
