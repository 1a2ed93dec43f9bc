// A thread's frames in the kernel. They carry no addresses, which would give its layout away.
#pragma once

#include "resolve/base/cursor.h"
#include "resolve/unwind/trace.h"
#include "sampler/target/task.h"

// Says which kernel frames we may not have; NULL if we may have all.
struct error *kernel_refusal(void);

// /proc/kallsyms. Zero-initialise it; it is read when first needed.
struct kernel_symbols {
	char *text;
	struct kernel_symbol *sorted; // A vector.
};

void kernel_symbols_load(struct kernel_symbols *symbols);
void kernel_symbols_release(struct kernel_symbols *symbols);

// These refill the vector @ret, innermost first. It is left empty where the kernel refuses.
// One site stands for a whole function, in the module "[kernel]" or such as "[kernel:ext4]".
void kernel_frames_of_blocked(const struct task *task, struct catalog *catalog, struct frame **ret);
void kernel_frames_of_sample(struct kernel_symbols *symbols, struct bytes callchain,
			     struct catalog *catalog, struct frame **ret);
