// Each round has PARSING ms in parse(), HASHING ms in hash(), and a wait of 2 ms.
#include <time.h>

#include "target.h"

#ifndef PARSING
#define PARSING 2
#define HASHING 6
#endif

static double milliseconds(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

#define SPIN(length)                                                                               \
	for (double end = milliseconds() + (length); milliseconds() < end;) {                      \
		for (volatile int i = 0; i < 20000; i++) {                                         \
		}                                                                                  \
	}

DISTINCT static void parse(void){ SPIN(PARSING) }

DISTINCT static void hash(void)
{
	SPIN(HASHING)
}

int main(void)
{
	announce_ready();
	for (;;) {
		parse();
		hash();
		usleep(2000);
	}
}
