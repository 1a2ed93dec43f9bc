// Each thread waits at the end of another kind of tail call, and is named after it.
#include <pthread.h>

#include "target.h"

static pthread_barrier_t all_named;
static volatile int choice;

DISTINCT int wait_here(const char *name)
{
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(&all_named);
	return pause() + 1;
}

static int (*volatile pointer)(const char *) = wait_here;

DISTINCT int second_hop(const char *name)
{
	return wait_here(name + 1); // Jumps to wait_here.
}

DISTINCT int first_hop(const char *name)
{
	return second_hop(name + 1); // Jumps to second_hop.
}

DISTINCT int other_hop(const char *name)
{
	return wait_here(name + 2);
}

DISTINCT int either_way(const char *name)
{
	return choice ? first_hop(name) : other_hop(name);
}

DISTINCT int through_pointer(const char *name)
{
	return pointer(name + 2);
}

DISTINCT static void *run(void *argument)
{
	long kind = (long)argument;
	if (kind == 0)
		choice += first_hop("..chain");
	else if (kind == 1)
		choice += either_way("..either");
	else if (kind == 2)
		choice += through_pointer("..pointer");
	else
		choice += wait_here("direct");
	return NULL;
}

int main(int argc, char **argv)
{
	(void)argv;
	pthread_t thread;
	pthread_barrier_init(&all_named, NULL, 5);
	for (long kind = 0; kind < 4; kind++)
		// NOLINTNEXTLINE(performance-no-int-to-ptr): the argument is only a number.
		pthread_create(&thread, NULL, run, (void *)kind);
	pthread_barrier_wait(&all_named);
	if (argc > 1)
		__builtin_trap();
	announce_ready();
	pthread_join(thread, NULL);
	return 1;
}
