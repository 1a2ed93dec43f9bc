// server THREADS: each serves requests without end. A request takes one of 4,096 ways through the
// code and holds a common lock for a moment, and one in four waits for a millisecond, as for a
// peer.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "tests/targets/target.h"

#define LEVELS 12

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static void (*const handlers[2])(uint32_t request, int levels);

#define CRUNCH(steps)                                                                              \
	for (volatile uint32_t i = 0; i < (steps); i++) {                                          \
	}

DISTINCT static void update_table(void)
{
	pthread_mutex_lock(&table_lock);
	CRUNCH(2000)
	pthread_mutex_unlock(&table_lock);
	NO_TAIL_CALL();
}

DISTINCT static void answer(uint32_t request)
{
	CRUNCH(100000 + request % 2000000)
	update_table();
	if (request % 4 == 0)
		usleep(1000);
	NO_TAIL_CALL();
}

#define HANDLER(name)                                                                              \
	DISTINCT static void name(uint32_t request, int levels)                                    \
	{                                                                                          \
		if (levels)                                                                        \
			handlers[request >> (32 - levels) & 1](request, levels - 1);               \
		else                                                                               \
			answer(request);                                                           \
		NO_TAIL_CALL();                                                                    \
	}
HANDLER(decode)
HANDLER(route)

static void (*const handlers[2])(uint32_t request, int levels) = { decode, route };

static void *serve(void *unused)
{
	for (uint64_t state = (uint64_t)gettid();;) {
		state = state * 6364136223846793005U + 1442695040888963407U;
		decode((uint32_t)(state >> 32), LEVELS);
	}
	return unused;
}

int main(int argc, char **argv)
{
	for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i > 0; i--) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, serve, NULL) != 0)
			return 1;
	}
	announce_ready();
	pause();
}
