// One goroutine's record, as it was at one reading.
#pragma once

#include "resolve/runtime/go/program.h"

#define GO_MAX_GOROUTINES (UINT64_C(1) << 25)

enum go_status {
	GO_IDLE = 0,
	GO_RUNNABLE = 1,
	GO_RUNNING = 2,
	GO_IN_SYSCALL = 3,
	GO_WAITING = 4,
	GO_DEAD = 6,
	GO_COPYING_STACK = 8,
	GO_PREEMPTED = 9,
	GO_LEAKED = 10, // From Go 1.26 on, as is the next.
	GO_DEAD_EXTRA = 11,
};

struct goroutine {
	uint64_t fields[GO_FIELD_COUNT]; // Those of the thread are 0 if it has none.
};

bool go_is_goroutine(struct go_program *program, uint64_t address);

// It reads the memory as it is now. False if no goroutine is at @address.
bool goroutine_read(struct go_program *program, uint64_t address, struct goroutine *ret);

// Whether nothing shows that it ran, or that its stack was moved, between the two readings.
bool goroutine_is_unchanged(const struct goroutine *before, const struct goroutine *after);

// Such as "waiting", or NULL for one that has ended or is not made yet.
const char *goroutine_state(const struct goroutine *goroutine);
bool goroutine_is_running(const struct goroutine *goroutine);
