/*
 * What is known of the V8 in one process.
 *
 * A sample's stack is a copy, but the heap is read later, when the collector may have moved or
 * reused what the stack points to. So whatever is cached remembers the words that identify it, and
 * is used for a sample only if those are found unchanged after the sample was taken. That check
 * costs system calls, and trust.h says when it can be spared, and when it is not enough.
 */
#pragma once

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/runtime/runtime.h"
#include "resolve/runtime/v8/layout.h"

#define V8_WORD 8

struct v8 {
	struct runtime runtime;
	struct v8_layout layout;
	int64_t sampled_at, read_at; // Of the current walk.
	int64_t twin_seen_at; // When a function was last found in the very place of another; or 0.
	int64_t generated_at; // When a script that is no file was last read for the first time.
	bool is_held, relies_on_hold, leaf_is_frameless; // Of the current walk too.
	bool has_run; // A function has been seen, so the process has started up.

	// These are freed together, and only between walks, so they may point to each other.
	struct strings names;
	struct v8_script *scripts, **replaced_scripts; // A hash map, and a vector.
	struct v8_function **functions; // A vector, which keeps those that have been replaced.
	struct v8_function *by_shared, *by_bytecode; // Hash maps.
	struct v8_code_range *codes; // A sorted vector.
	struct v8_known_site *sites; // A table of fixed size, or NULL.
	size_t cached_bytes;

	struct v8_known_map {
		uint64_t address;
		int32_t type;
	} maps[127]; // Of V8's own kinds of object. These never move.
	struct v8_miss {
		uint64_t address;
		int64_t at;
	} misses[61]; // Where a search found no code object, or no function for some bytecode.
	struct v8_script *recent_scripts[8]; // The latest first.

	struct {
		uint64_t *copies; // A vector of their biases.
		unsigned failures; // Of the search for a copy.
		int64_t resting_until;
		uint64_t interpreter_pc; // Where calls from bytecode return to, once that is seen.
	} builtins; // They are the runtime's stepped code.
	struct v8_known_shape *shapes; // A hash map.
	struct {
		bool sought;
		uint8_t sizes[3][256]; // For each width of operands; 0 for what is no bytecode.
	} bytecodes;
};

static inline struct v8 *v8_of(struct runtime *runtime)
{
	return (struct v8 *)runtime;
}

// When something in a cache was read, and when it was last found unchanged.
struct v8_age {
	int64_t loaded_at, checked_at;
};

static inline bool v8_is_recent_miss(const struct v8 *v8, const struct v8_miss *miss,
				     uint64_t address)
{
	return miss->address == address && v8->read_at - miss->at < 100 * MILLISECOND;
}
