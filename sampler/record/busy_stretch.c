#include "sampler/record/busy_stretch.h"

#define MIN_STRETCHES 4 // Fewer are no habit.
#define MAX_STRETCHES 1024 // Then the older ones count for half.
#define USUAL_PERCENT 75
#define STALL_FACTOR 8
#define SHORTEST_SLICE (500 * MICROSECOND) // The scheduler lets a thread that computes run longer.
#define LOAD_MEMORY SECOND
#define MAX_LOAD 0.95

void busy_habit_add(struct busy_habit *habit, int64_t cpu, unsigned count)
{
	int octave = 63 - __builtin_clzll((uint64_t)MAX(cpu / MICROSECOND, 1));
	count = MIN(count, MAX_STRETCHES);
	habit->stretches[MIN(octave, STRETCH_OCTAVES - 1)] += (uint16_t)count;
	habit->count += count;
	if (habit->count <= MAX_STRETCHES)
		return;
	habit->count = 0;
	for (size_t i = 0; i < STRETCH_OCTAVES; i++)
		habit->count += habit->stretches[i] /= 2;
}

void busy_habit_pass(struct busy_habit *habit, int64_t elapsed, int64_t busy)
{
	habit->elapsed += elapsed;
	habit->busy += MIN(busy, elapsed);
	if (habit->elapsed > LOAD_MEMORY) {
		habit->busy = time_scale(habit->busy, LOAD_MEMORY, habit->elapsed);
		habit->elapsed = LOAD_MEMORY;
	}
}

// Most stretches take less CPU time than this.
static int64_t usual_limit(const struct busy_habit *habit)
{
	unsigned octaves = 0;
	for (unsigned count = 0; count * 100 < habit->count * USUAL_PERCENT;)
		count += habit->stretches[octaves++];
	return MICROSECOND << octaves;
}

bool busy_stretch_is_stall(const struct busy_stretch *stretch, const struct busy_habit *habit)
{
	if (habit->count < MIN_STRETCHES)
		return false;
	// A client that each answer wakes may take the CPU, and have its next request ready in
	// time.
	int64_t usual = usual_limit(habit);
	if (stretch->cpu / (stretch->preemptions + 1) < MIN(2 * usual, SHORTEST_SLICE))
		return false;
	// A loop that finds work ready does not block. By chance alone, such runs grow with the
	// inverse square of its idle share.
	double idle = 1 - MIN((double)habit->busy / (double)MAX(habit->elapsed, 1), MAX_LOAD);
	return (double)stretch->cpu * idle * idle >= (double)(STALL_FACTOR * usual);
}
