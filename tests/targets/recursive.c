// Real recursion that the compiler inlines, in a function that is written out or comes from a
// macro.
#include "target.h"

static volatile int returns;

#ifdef FROM_MACRO
#define DEFINE(name)                                                                               \
	static inline void name(int depth)                                                         \
	{                                                                                          \
		if (depth)                                                                         \
			name(depth - 1);                                                           \
		else                                                                               \
			pause();                                                                   \
		returns++;                                                                         \
	}
DEFINE(descend)
#else
static inline void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		pause();
	returns++;
}
#endif

int main(int argc, char **argv)
{
	(void)argv;
	announce_ready();
	descend(argc + 10);
	return 1;
}
