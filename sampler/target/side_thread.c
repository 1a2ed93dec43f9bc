#include "sampler/target/side_thread.h"

#include "resolve/base/clock.h"

#define LAST_ITEM_TIME MILLISECOND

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
	struct timespec due = clock_timespec(clock_read(CLOCK_REALTIME) + LAST_ITEM_TIME);
	if (!side->started || pthread_timedjoin_np(side->thread, NULL, &due) == 0)
		return;
	// It may be queued behind a thread that never yields, and our own CPU is about to be free.
	cpu_set_t ours;
	CPU_ZERO(&ours);
	CPU_SET((size_t)sched_getcpu(), &ours);
	pthread_setaffinity_np(side->thread, sizeof(ours), &ours);
	pthread_join(side->thread, NULL);
	// If it had just exited, glibc has pinned the caller in its place.
	sched_setaffinity(0, sizeof(side->allowed), &side->allowed);
}
