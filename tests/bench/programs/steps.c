/*
 * steps PID: captures a busy process, and walks the captures with both walkers in turns. Checks
 * that they agree, then prints a line for each round: the nanoseconds of a step with each.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/capture/perf_shot.h"
#include "sampler/target/process.h"

#define CAPTURES 100
#define ROUNDS 15
#define PASSES 20 // In a round.

static struct capture take_capture(pid_t pid)
{
	struct perf_ring ring;
	struct perf_record record;
	struct error *error = perf_shot_arm(pid, false, &ring);
	if (error)
		errx(1, "%s", error->message);
	while (!perf_shot_take(&ring, false, &record)) {
		if (poll(&(struct pollfd){ .fd = ring.fd, .events = POLLIN }, 1, 5000) == 0)
			errx(1, "perf gave no sample");
	}
	struct bytes *stack = &record.capture.ranges[0].bytes;
	stack->data = xmemdup(stack->data, stack->size, stack->size);
	perf_ring_close(&ring);
	return record.capture;
}

static bool agree(const struct trace *a, const struct trace *b)
{
	bool same = a->end == END_COMPLETE && b->end == END_COMPLETE &&
		    arrlen(a->frames) == arrlen(b->frames);
	for (size_t i = 0; same && i < arrlenu(a->frames); i++)
		same = a->frames[i].pc.v == b->frames[i].pc.v;
	return same;
}

static double time_passes(struct unwinder *unwinder, struct space *space,
			  const struct capture *captures, struct trace *trace)
{
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	for (int i = 0; i < PASSES * CAPTURES; i++)
		unwinder_walk(unwinder, space, &captures[i % CAPTURES], trace);
	return (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / PASSES;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(64, "usage: steps PID");
	pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
	struct catalog *catalog = catalog_create();
	struct unwind_settings settings = { .walker = WALKER_LIBDW,
					    .max_frames = 1000,
					    .frames = FRAMES_NATIVE };
	struct unwinder *ours = unwinder_create(catalog, &settings);
	settings.walker = WALKER_LIBUNWIND;
	struct unwinder *theirs = unwinder_create(catalog, &settings);
	struct process *process;
	struct error *error = process_open(pid, catalog, ours, &process);
	if (error)
		errx(1, "%s", error->message);

	struct capture captures[CAPTURES];
	struct trace traces[2] = { 0 };
	double steps = 0;
	for (int i = 0, spoiled = 0; i < CAPTURES;) {
		captures[i] = take_capture(pid);
		unwinder_walk(ours, process->space, &captures[i], &traces[0]);
		unwinder_walk(theirs, process->space, &captures[i], &traces[1]);
		// libunwind gets no further than a PLT entry, and would be timed on less work.
		if (traces[1].end != END_COMPLETE && ++spoiled < CAPTURES / 10)
			continue;
		if (!agree(&traces[0], &traces[1]))
			errx(1, "the walkers disagree, or a stack is incomplete");
		steps += (double)arrlen(traces[0].frames);
		i++;
	}
	printf("%d captures with %.0f frames\n", CAPTURES, steps);
	for (int round = 0; round < ROUNDS; round++) {
		printf("%f ", time_passes(ours, process->space, captures, &traces[0]) / steps);
		printf("%f\n", time_passes(theirs, process->space, captures, &traces[1]) / steps);
	}
	return 0;
}
