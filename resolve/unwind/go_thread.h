// Where Go's runtime has left off on a thread's two stacks: the goroutine's and the system's.
#pragma once

#include "resolve/unwind/capture.h"

// Where a goroutine will go on.
struct go_context {
	uint64_t sp, pc, lr;
};

struct go_thread {
	uint64_t g0; // Stands for the system stack, and stays with the thread.
	uint64_t system_sp;
	// All of these are 0 if the thread has no goroutine.
	uint64_t g, stack_start, stack_end;
	struct go_context suspended;
};

/**
 * Read the thread that @g, its goroutine or its g0, belongs to. On failure, either
 * @reader->failed is set, or the memory is not what the runtime would have there.
 * @ret->g0 may be set all the same.
 */
bool go_thread_read(struct stack_reader *reader, uint64_t g, struct go_thread *ret);

static inline bool go_thread_on_goroutine(const struct go_thread *thread, uint64_t sp)
{
	return thread->stack_start <= sp && sp < thread->stack_end;
}
