// A perf event of one thread, opened once for each CPU, and the table that tells whose a sample is.
#pragma once

#include "sampler/capture/perf_record.h"

struct perf_set;

// Zero-initialise it.
struct perf_sets {
	struct perf_set *all; // A list.
	struct set_event *events; // A hash map by the kernel's ID.
	size_t fds[PERF_ROLES]; // How many each role has open.
};

struct perf_set *perf_set_create(struct perf_sets *sets, enum perf_role role);

// Take what opening @attr has returned, and have it write to the ring @ring_fd, or to none for -1.
// False with errno set.
bool perf_set_add(struct perf_set *set, const struct perf_event_attr *attr, int fd, int ring_fd);

// This also ends the copies that other threads have inherited. It accepts NULL.
void perf_set_close(struct perf_set *set);

/**
 * Start a new @period now, dropping what has passed of the old one: for the event of that @id, or
 * for 0, on every CPU. Copies keep their period, but later ones inherit the new one.
 */
void perf_set_period(struct perf_set *set, uint64_t id, int64_t period);

// Let a disabled set that is not inherited take @count samples on each CPU, from now on.
void perf_set_allow(struct perf_set *set, unsigned count);

// Complete the origin of a decoded sample. False if its event has been closed.
bool perf_sets_identify(struct perf_sets *sets, struct sample_origin *origin);

void perf_sets_release(struct perf_sets *sets);
