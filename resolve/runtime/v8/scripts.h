// A script's file, and the lines of its positions. Of its source, only the ends of lines are kept.
#pragma once

#include "resolve/runtime/v8/engine.h"

struct v8_script {
	uint64_t address;
	struct v8_script_identity {
		uint64_t id, source, name;
	} identity;
	struct v8_age age;
	int64_t running_at; // The time of the last sample in which a frame led to it.
	const char *file;
	bool is_file; // By its name, it is a file or a part of node, and was not generated.
	int32_t first_line;
	int32_t length; // Of its source, or -1.
	uint32_t scanned; // A large source is read only as far as positions have needed.
	bool ends_in_return; // The part that has been scanned.
	uint32_t *line_starts; // A vector.
	UT_hash_handle hh;
};

// NULL if no script is at @address. The result lasts until v8_forget_scripts().
struct v8_script *v8_script_find(struct v8 *v8, uint64_t address);
// The last one that was seen there. Nothing is checked.
struct v8_script *v8_script_recall(const struct v8 *v8, uint64_t address);
void v8_forget_scripts(struct v8 *v8);

// Whether it has been found in its place since the sample.
bool v8_script_is_unchanged(struct v8 *v8, struct v8_script *script);

// 0 if it is not known, as for a negative @position.
unsigned v8_script_line(struct v8 *v8, struct v8_script *script, int32_t position);
