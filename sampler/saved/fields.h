// Writes the members of a struct as the fields of a message, and reads them, by one table.
#pragma once

#include <stddef.h>

#include "resolve/base/protobuf.h"
#include "resolve/base/strings.h"

enum field_type {
	FIELD_NUMBER, // An integer or a bool, from 0 to @limit.
	FIELD_MILLIONTHS, // A double, whose millionths are up to @limit.
	FIELD_TEXT, // A pointer, which is NULL in place of an empty text.
	FIELD_CHARS, // An array.
	FIELD_WORD, // An enum, by name. An unknown name gives the value @limit.
	FIELD_WORDS, // Flags, by name. Unknown names are left out.
};

// The name of an enum's @value in files, or NULL if it has no such value.
typedef const char *word_function(unsigned value);

// A table of these ends with the number 0.
struct field {
	unsigned number;
	enum field_type type;
	size_t offset, size;
	uint64_t limit;
	word_function *word;
};

// Put the members of @object that differ from those of @before, or from zeros if that is NULL.
void fields_put(struct proto *message, const struct field *table, const void *object,
		const void *before);

// Store @read in @object if @table has it, with its text in @pool. False if it is out of range.
bool fields_take(const struct field *table, const struct proto_field *read, void *object,
		 struct strings *pool);

// The same for all of a @message.
bool fields_take_all(const struct field *table, struct bytes message, void *object,
		     struct strings *pool);

// The value that is called @name, or else @fallback.
unsigned word_find(word_function *word, struct bytes name, unsigned fallback);

// The text in @bytes, or NULL if that is empty.
const char *fields_text(struct bytes bytes, struct strings *pool);
