// Computes 30 calls deep, in three leaves of under a millisecond that it times by its own CPU
// clock. So it makes a system call between any two, and has more distinct stacks than a plain loop.
#include <alloca.h>
#include <stdlib.h>

#include "resolve/base/clock.h"
#include "tests/targets/target.h"

#define DEPTH 30

static volatile int64_t spent;

static inline __attribute__((always_inline)) void compute(long steps)
{
	uint64_t value = 1;
	for (long i = 0; i < steps; i++) {
		value = value * 2862933555777941757U + 3;
		__asm__ volatile("" : "+r"(value));
	}
}

DISTINCT static void long_leaf(long unit)
{
	compute(6 * unit);
}

DISTINCT static void middle_leaf(long unit)
{
	compute(3 * unit);
}

DISTINCT static void short_leaf(long unit)
{
	compute(unit);
}

DISTINCT static void take_turns(void)
{
	static void (*const leaves[])(long) = { long_leaf, middle_leaf, short_leaf };
	for (unsigned turn = 0; clock_now() < NEVER; turn++) {
		int64_t start = clock_thread_cpu();
		leaves[turn % 3](60000 + random() % 40000);
		spent += clock_thread_cpu() - start;
	}
}

// Frames of a size that is not constant are found through the frame pointer.
DISTINCT static void descend(int remaining, size_t bytes)
{
	volatile char *room = alloca(bytes);
	room[0] = 0;
	if (remaining > 1)
		descend(remaining - 1, bytes);
	else
		take_turns();
	spent += room[0];
}

int main(void)
{
	descend(DEPTH, 64);
	return 0;
}
