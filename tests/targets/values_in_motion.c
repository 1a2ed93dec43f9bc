// Keeps entering and leaving functions whose arguments never change, or blocks: [block]
#include "target.h"

static volatile long source = 1234567;
static volatile long sink;

// Its frame lies where that of the others will.
DISTINCT static void scribble(void)
{
	volatile long junk[12];
	for (int i = 0; i < 12; i += 1)
		junk[i] = -1;
	sink = junk[0];
}

DISTINCT static void inner(long steady)
{
	sink = steady;
}

DISTINCT static void outer(long steady)
{
	__asm__ volatile("" : : "r"(&steady) : "memory");
	inner(steady);
	NO_TAIL_CALL();
}

// Unoptimised, DWARF has @scratch in its register even during the call, which overwrites that.
DISTINCT static long block(void)
{
	char byte;
	register long scratch __asm__("rsi") = source;
	__asm__ volatile("" : : "r"(scratch));
	return read(STDIN_FILENO, &byte, 1);
}

int main(int argc, char **argv)
{
	(void)argv;
	announce_ready();
	if (argc > 1)
		return block() < 0;
	for (;;) {
		scribble();
		outer(source);
		outer(source);
	}
}
