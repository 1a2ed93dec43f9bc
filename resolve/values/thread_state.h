// What is kept of a capture, so that its variables can be read once the DWARF is loaded.
#pragma once

#include "resolve/values/memory_copy.h"
#include "resolve/values/variable.h"

#define MAX_FRAMES_WITH_VALUES 256

struct frame_state {
	struct regs regs; // Only those are known that certainly have this frame's values.
	uint64_t cfa; // 0 if it is not certain.
	const struct module *module;
	// These tell which frame of the trace it is, since others are put in later.
	const struct site *site;
	uint64_t stated_cfa;
};

struct thread_state {
	const struct arch *arch;
	struct frame_state *frames; // A vector: the native frames, innermost first.
	struct memory_copy memory;
	const struct space *core; // Its memory never changes, so none is copied. Else NULL.
	struct variable_store store; // For what is read from all this.
};

// Note the registers of the frame at @index, of which only the @trusted count.
void thread_state_set_registers(struct thread_state *state, size_t index, const struct regs *regs,
				uint64_t trusted);

// Copy the stack of the frames, and what it points to if the thread is still as it was captured.
void thread_state_keep_memory(struct thread_state *state, const struct space *space,
			      const struct capture *capture);

// Returns how many bytes it has, from @address on.
size_t thread_state_read(const struct thread_state *state, uint64_t address, uint8_t *buffer,
			 size_t size);

// The known @regs, by name, as a vector in @store.
const struct variable *registers_list(const struct arch *arch, const struct regs *regs,
				      struct variable_store *store);

void thread_state_destroy(struct thread_state *state);
