/*
 * How long a goroutine has waited, by the times of garbage collections.
 *
 * Go does not note when a wait begins. The first collection that finds a goroutine waiting stamps
 * it with the end of the collection before, which may be hours before the wait. What is certain is
 * that it was waiting when the collection that stamped it ended.
 */
#pragma once

#include "resolve/runtime/go/program.h"

// Times are of the target's monotonic clock. Zero-initialise it.
struct go_collections {
	bool is_read;
	int64_t now; // No later than the present; 0 if nothing is known.
	uint64_t *ends; // A sorted vector, of the latest collections.
};

// Fill in the lengths of the wait of @task, whose stamp is @since.
void go_time_wait(struct go_program *program, struct go_collections *collections, bool from_core,
		  uint64_t since, struct runtime_task *task);
void go_collections_release(struct go_collections *collections);
