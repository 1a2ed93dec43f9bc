/*
 * The code that JIT compilers have registered through gdb's JIT interface.
 *
 * gdb sets a breakpoint to hear of each change, which we must not. So an object counts only for
 * captures that were taken between two moments at which it was seen in the list.
 */
#pragma once

#include "resolve/base/containers.h"
#include "resolve/image/image.h"
#include "resolve/image/jit_object.h"
#include "resolve/space/maptree.h"

#define JIT_MODULE "gdb-jit"

struct jit_entry {
	struct live_addr address; // Of the jit_code_entry.
	struct live_addr descriptor, object;
	uint64_t size;
	struct jit_summary summary;
	int64_t since; // It holds for no earlier capture.
	int64_t seen_before, seen_at; // When the look began that set @since, and the last look.
	int64_t doubted_until;
	uint64_t order; // Where code overlaps, the higher one has it.
	uint64_t reading; // The last that found it.
	bool opened;
	struct module *module; // The space's. NULL until it is opened, and if that fails.
	UT_hash_handle hh;
};

// Zero-initialise all but the callback of @memory.
struct jit_list {
	struct jit_memory memory;
	struct live_addr *descriptors; // A vector.
	struct jit_entry *entries; // A hash map.
	struct maptree code; // The inode of each range is the address of its entry.
	uint64_t readings;
	int64_t removed_at;
	int64_t horizon; // Unless it is 0, entries that hold only from a later time are not found.
	size_t open_count, opened_count; // Now, and ever.
	const char *problem; // Which limit was reached, or NULL.
};

// Leaves it empty and ready for use.
void jit_list_clear(struct jit_list *list);

// Follow the list that @image defines, if it defines one. Its file is open.
void jit_list_add_image(struct jit_list *list, const struct image *image, uint64_t bias);

// Returns whether anything has changed. With @live, what is new holds for no earlier capture.
bool jit_list_read(struct jit_list *list, bool live);

// NULL if no entry has code at @address. The result lasts until the list changes.
struct jit_entry *jit_list_find(const struct jit_list *list, struct live_addr address);

// perf has reported that @mapping was made executable, perhaps with other code in it.
void jit_list_note_mapping(struct jit_list *list, const struct mapping *mapping);

// Whether @entry still holds for a capture at @time. If not, the list has changed.
bool jit_list_confirm(struct jit_list *list, struct jit_entry *entry, int64_t time);

// An image of the entry's object, in live addresses, which the caller owns; or NULL.
struct image *jit_list_open(struct jit_list *list, struct jit_entry *entry);
