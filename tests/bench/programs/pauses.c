/*
 * pauses SECONDS [calls]: reads the clock without rest, with or without a system call each time.
 * Prints how often it was stopped, and the median gap in microseconds that those stops left.
 */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "resolve/base/clock.h"
#include "tests/targets/target.h"

#define SHORTEST (3 * MICROSECOND)
#define LONGEST_MICROSECONDS 10000

static long counts[LONGEST_MICROSECONDS + 1];

// It never blocks by itself.
static long count_stops(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

DISTINCT static long watch_the_clock(int64_t end, bool calls)
{
	long gaps = 0;
	long stops = count_stops();
	for (int64_t last = clock_now(); last < end;) {
		if (calls)
			syscall(SYS_getppid);
		int64_t gap = clock_now() - last;
		last += gap;
		long before = stops;
		if (gap < SHORTEST || (stops = count_stops()) == before)
			continue;
		gap /= MICROSECOND;
		counts[gap < LONGEST_MICROSECONDS ? gap : LONGEST_MICROSECONDS]++;
		gaps++;
	}
	return gaps;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 64;
	announce_ready();
	long gaps = watch_the_clock(clock_now() + strtol(argv[1], NULL, 10) * SECOND, argc > 2);
	int median = 0;
	for (long below = counts[0]; below < gaps / 2;)
		below += counts[++median];
	printf("%ld %d\n", gaps, median);
	return 0;
}
