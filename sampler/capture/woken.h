/*
 * Whether a thread that reads as running may still be in the call that it was woken from.
 *
 * A stop there fails some calls with EINTR although their timeout is over. Nothing tells that from
 * a call that has just begun, so the restart would make the thread wait all over again.
 */
#pragma once

#include "sampler/target/task.h"

// Whether it has had the CPU time to leave, between its counters @in_wait and those of @later.
bool woken_has_left(const struct schedstat *in_wait, const struct schedstat *later);

/**
 * The same for now, given the fresh counters @stat, which it may take a moment to bring up to date.
 * If @in_wait has no slices, the caller must rule out that the thread waits for a CPU.
 */
bool woken_await_leaving(const struct task *task, const struct schedstat *in_wait,
			 struct schedstat *stat);
