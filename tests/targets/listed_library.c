// A library for listed.c, which computes for a moment in a function whose name the build gives.
#include "target.h"

#ifndef WORK
#define WORK work
#endif

void in_library(void);

DISTINCT static void WORK(void)
{
	for (volatile int i = 0; i < 300000; i++) {
	}
}

void in_library(void)
{
	WORK();
	NO_TAIL_CALL();
}
