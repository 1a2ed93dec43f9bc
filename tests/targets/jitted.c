// Stands for what a JIT compiler makes: code that needs no relocation, and keeps no frame pointer.
#include "target.h"

static inline __attribute__((always_inline)) void folded_in(void (*work)(void))
{
	work(); // Calls the work.
	NO_TAIL_CALL();
}

void NAME(void (*work)(void));
void NAME(void (*work)(void))
{
	volatile char room[300];
	room[0] = 1;
	folded_in(work); // Calls folded_in.
	room[1] = room[0];
}
