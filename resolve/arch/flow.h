// Learns about frames by following their instructions, for any architecture.
#pragma once

#include "resolve/arch/frame_layout.h"

struct frame_query {
	const struct arch *arch;
	struct code code; // The segment that holds @pc.
	struct link_addr pc; // The next instruction to run.
	struct link_range function; // Empty if it is not known.
	bool after_call; // @pc is a return address.
};

struct layout_span {
	struct link_range range;
	int layout; // An index, or -1 where the search failed.
};

// What one search has shown about all the code that it passed.
struct layout_table {
	struct layout_span *spans; // A sorted vector.
	struct frame_layout *layouts; // A vector.
	size_t steps; // What the search cost; 0 if the table serves no other pc.
};

void layout_table_release(struct layout_table *table);

// False if @table says nothing of the pc. Otherwise @ret is set, to NULL for a failure.
bool layout_table_find(const struct layout_table *table, const struct frame_query *query,
		       const struct frame_layout **ret);

// Follow the function from its entry. The table covers all of it.
struct layout_table flow_from_entry(const struct frame_query *query);

// Follow the code from the pc to the nearest return.
struct layout_table flow_to_return(const struct frame_query *query, bool within_function);

// For a function that has no bounds and never returns: look back for its prologue.
struct layout_table flow_from_prologue(const struct frame_query *query);

// Whether the instruction before the pc never leads to it.
bool flow_follows_jump(const struct frame_query *query);

// Whether a few instructions lead straight from the pc to a trap, or to a call with no return
// after.
bool flow_is_dead_end(const struct frame_query *query);

// False if no instruction is at @address, or this build cannot read the architecture's.
bool flow_can_decode(const struct frame_query *query, struct link_addr address);

// Whether the function has an exit at which it has computed its stack pointer, as a jump to an
// exception's handler does, and no path from the pc to an exit has more than one call.
bool flow_is_near_handler_jump(const struct frame_query *query);

// The offset from the CFA of the first local variable whose address is passed to a call in @reg.
bool flow_find_passed_local(const struct frame_query *query, uint8_t reg, int32_t *ret);

// The offset from the stack pointer of the first word that the code after the pc loads.
bool flow_find_stack_load(const struct frame_query *query, int32_t *ret);
