// Where V8 keeps things, from the v8dbg_* constants that it exports and a table for what they omit.
#pragma once

#include "resolve/image/image.h"

// Offsets count from an object's start, and slots from a frame pointer.
struct v8_layout {
	struct {
		int32_t map, shared, shared_wrapper, scope, script, debug_info, bytecode,
			interpreter_data, code, instruction_stream, first_nonstring;
	} type;
	struct {
		int32_t function, marker, bytecode, bytecode_offset, feedback, wasm_marker;
	} frame;
	int32_t instance_type; // In a map.
	int32_t function_shared;
	unsigned position_flags; // How many bits of them each row of a table of positions has.
	struct {
		int32_t data, name, script;
	} shared;
	struct {
		int32_t flags, first_variable;
		int32_t start; // Of the function in its script; 0 if that follows the names.
		int32_t module_type; // Such a scope has one more word before its variables, or -1.
	} scope;
	struct {
		int32_t source, name, source_url;
	} script;
	struct {
		int32_t positions, data;
	} bytecode;
	struct {
		int32_t header; // The bytes that precede the instructions in their object.
		int32_t entry; // 0 where the instructions are in the Code object itself.
		int32_t data, positions, flags, size;
		int32_t regexp_kind, baseline_kind; // Maglev's and TurboFan's follow the second.
	} code;
	struct {
		int32_t literals, id, shared, inlinings; // Indexes.
	} deoptimization;
	struct v8_translation_format {
		const char *operand_counts; // A digit for each opcode.
		unsigned first_frame, last_frame; // The opcodes that begin a function's frame.
		bool has_basis; // Before that came, an opcode was a signed number.
	} translation;
	struct v8_safepoint_header {
		int32_t length, size;
	} turbofan_safepoints, maglev_safepoints;
};

// The version of V8 in @image, as in 1103 for 11.3; or 0.
unsigned v8_layout_version(const struct image *image);

bool v8_layout_is_known(unsigned version);

// False if the constants of @image are missing, or contradict what is known of its @version.
bool v8_layout_find(const struct image *image, unsigned version, struct v8_layout *ret);
