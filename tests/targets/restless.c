// restless THREADS: thread N waits N % 8 + 1 calls deep. Every 16th keeps changing between two
// calls, whose frames have the same layout.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "target.h"

static atomic_long arrived;

DISTINCT static void in_ppoll(struct timespec *timeout)
{
	syscall(SYS_ppoll, NULL, 0, timeout, NULL, 0, 0);
	NO_TAIL_CALL();
}

DISTINCT static void in_pselect6(struct timespec *timeout)
{
	syscall(SYS_pselect6, 0, NULL, NULL, NULL, timeout, 0);
	NO_TAIL_CALL();
}

DISTINCT static void wait_in_turns(long nanoseconds)
{
	arrived++;
	for (;;) {
		in_ppoll(nanoseconds ? &(struct timespec){ 0, nanoseconds } : NULL);
		in_pselect6(&(struct timespec){ 0, nanoseconds });
	}
}

DISTINCT static void descend(long remaining, long nanoseconds)
{
	if (remaining)
		descend(remaining - 1, nanoseconds);
	else if (nanoseconds >= 0)
		wait_in_turns(nanoseconds);
	NO_TAIL_CALL();
}

static void *run(void *unused)
{
	static atomic_long started;
	long number = started++;
	char name[24];
	snprintf(name, sizeof(name), "%ld", number);
	pthread_setname_np(pthread_self(), name);
	descend(number % 8, number % 16 ? 0 : 1000000);
	return unused;
}

int main(int argc, char **argv)
{
	long threads = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	for (long i = 0; i < threads; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, run, NULL) != 0)
			return 1;
	}
	while (arrived < threads)
		usleep(200);
	announce_ready();
	pause();
	return 0;
}
