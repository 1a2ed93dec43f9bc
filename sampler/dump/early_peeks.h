/*
 * Begins the peeks at a crowd of threads a dozen at a time, on two CPUs. Their files in /proc take
 * most of a large dump's time, and peeks that began together can share what is read for them.
 */
#pragma once

#include "sampler/dump/dumped_thread.h"

typedef void peek_finisher(struct gathering *gathering, struct dumped_thread *dumped,
			   const struct peek_start *start);

// Call @finish, on this thread, for each thread that was found blocked. A small process is skipped.
void gathering_peek_early(struct gathering *gathering, peek_finisher *finish);
