// Java methods: their names and their lines.
#pragma once

#include "resolve/runtime/hotspot/blobs.h"

// What shows, in two reads, that a Method is still the same one.
struct method_identity {
	uint64_t constants, pool, name_index, code_size;
};

struct method {
	uint64_t address;
	struct method_identity identity;
	uint32_t class_turnover; // When its names were read.
	int64_t since, checked_at; // It was at its address between these times.
	bool was_in_use; // Else it may have been read from what an unloaded class has left behind.
	char *name; // Such as "java.lang.Thread.run".
	char *file; // Such as "java/lang/Thread.java"; or NULL.
	uint64_t code; // The address of its bytecode.
	bool is_native;
	struct line_start *lines; // A vector.
	UT_hash_handle hh;
};

// The Method that a frame of the sample has at @address; NULL if there is none, or if it may be
// another by now. It lasts until the next call.
const struct method *method_of_frame(struct jvm *jvm, uint64_t address);

// The same for one that @blob, an nmethod, refers to.
const struct method *method_of_blob(struct jvm *jvm, uint64_t address, const struct blob *blob);

#define NO_BYTECODE (-2)

// The site of the bytecode at @index, which may be NO_BYTECODE.
struct site *method_site(struct jvm *jvm, const struct method *method, int64_t index);

// 0 if it is not known.
unsigned method_line(const struct method *method, int64_t index);

void methods_forget(struct jvm *jvm);
