// Java methods: their names and their lines.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

// What shows, in two reads, that a Method is still the same one.
struct method_identity {
	uint64_t constants, pool, name_index, code_size;
};

struct method {
	uint64_t address;
	struct method_identity identity;
	uint32_t class_turnover; // When its names were read.
	int64_t since, checked_at; // It was at its address between these times.
	char *name; // Such as "java.lang.Thread.run".
	char *file; // Such as "java/lang/Thread.java"; or NULL.
	uint64_t code; // The address of its bytecode.
	bool is_native;
	struct line_start *lines; // A vector.
	UT_hash_handle hh;
};

// The Method at @address, as it was at @time or later; NULL if there is none. It lasts until the
// next call.
const struct method *method_find(struct jvm *jvm, uint64_t address, int64_t time);

#define NO_BYTECODE (-2)

// The site of the bytecode at @index, which may be NO_BYTECODE.
struct site *method_site(struct jvm *jvm, const struct method *method, int64_t index);

// 0 if it is not known.
unsigned method_line(const struct method *method, int64_t index);

void methods_forget(struct jvm *jvm);
