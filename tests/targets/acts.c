// Works, sleeps and works again, and prints when each of those began.
#include <time.h>

#include "target.h"

static double seconds(void)
{
	struct timespec time;
	clock_gettime(CLOCK_REALTIME, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define SPIN(length)                                                                               \
	for (double end = seconds() + (length); seconds() < end;) {                                \
		for (volatile int i = 0; i < 20000; i++) {                                         \
		}                                                                                  \
	}

DISTINCT static void opening(void){ SPIN(0.33) }

DISTINCT static void interlude(void)
{
	usleep(220000);
	NO_TAIL_CALL();
}

DISTINCT static void finale(void)
{
	SPIN(0.31)
}

int main(void)
{
	double first = seconds();
	opening();
	double second = seconds();
	interlude();
	double third = seconds();
	finale();
	printf("%.6f %.6f %.6f\n", first, second, third);
}
