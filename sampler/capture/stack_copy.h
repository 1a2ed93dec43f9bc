// Copies a thread's stack, and learns from short copies how much to take next time.
#pragma once

#include "resolve/unwind/capture.h"
#include "resolve/unwind/trace.h"
#include "sampler/target/process.h"

#define STACK_COPY_MAX (UINT64_C(64) << 20)

// Zero-initialise it.
struct copy_plan {
	uint64_t bytes; // From the stack pointer up; 0 for the default.
	// Other stacks that the thread's frames have led to, such as the one under a signal stack.
	struct {
		uint64_t start, size;
	} others[5];
	unsigned other_count;
	uint64_t g0; // Of a Go thread that has been seen to switch stacks; else 0.
};

// Fill in the ranges of @capture, whose registers are set. @buffer is a vector that holds them.
void stack_copy(struct process *process, const struct copy_plan *plan, struct capture *capture,
		uint8_t **buffer);

// Up to @size bytes at @address, if that can be a stack.
size_t stack_copy_range(struct process *process, uint64_t address, uint8_t *buffer, size_t size);

// Make the next copy reach what @trace lacked. False if it is no stack, or would be too large.
bool copy_plan_extend(struct copy_plan *plan, struct process *process,
		      const struct capture *capture, const struct trace *trace);

/**
 * perf's copy ends at the first page that was never touched, as in a large local buffer. Reading
 * such pages maps the kernel's zero page there, for later samples. False if that cannot be why
 * @capture lacks @missing.
 */
bool stack_fill_gaps(struct process *process, const struct capture *capture, uint64_t missing);
