#include "sampler/target/side_thread.h"

// A kernel that packs its load onto few CPUs would not move so short a thread by itself.
void side_thread_start(struct side_thread *side, const cpu_set_t *busy, void *(*run)(void *),
		       void *argument)
{
	side->started = false;
	if (sched_getaffinity(0, sizeof(side->allowed), &side->allowed) < 0)
		return;
	cpu_set_t others;
	CPU_AND(&others, &side->allowed, busy);
	CPU_XOR(&others, &others, &side->allowed);
	CPU_CLR((size_t)sched_getcpu(), &others);
	if (!CPU_COUNT(&others))
		return;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(others), &others);
	side->started = pthread_create(&side->thread, &attributes, run, argument) == 0;
	pthread_attr_destroy(&attributes);
}

void side_thread_join(struct side_thread *side)
{
	if (!side->started)
		return;
	// It may be queued behind a thread that never yields, and our own CPU is about to be free.
	pthread_setaffinity_np(side->thread, sizeof(side->allowed), &side->allowed);
	pthread_join(side->thread, NULL);
}
