// Samples processes on a thread of its own, and hands on batches of weighted stacks.
#pragma once

#include "sampler/record/batch.h"
#include "sampler/record/request.h"

struct recorder;

/**
 * Choose the captures, or say why none is permitted. From recorder_start() on, the
 * catalog and the unwinder belong to the recorder's thread.
 */
struct error *recorder_create(const struct record_request *request, struct recorder **ret);

// Sample until @duration has passed (it may be NEVER), every process has exited, or
// recorder_stop().
struct error *recorder_start(struct recorder *recorder, int64_t duration);

// Readable when there are batches to take. Take them all.
int recorder_fd(const struct recorder *recorder);

// The oldest batch, which the caller releases. False if there is none.
bool recorder_take(struct recorder *recorder, struct batch *ret);

// Between these two calls no thread of the target is held, so livestack itself may be stopped.
void recorder_hold(struct recorder *recorder);
void recorder_resume(struct recorder *recorder);

// Make the last batch. False if the thread is stuck in the kernel: then free nothing, and exit.
bool recorder_stop(struct recorder *recorder);

// After recorder_stop(): an error if nothing could be sampled for a reason that the user can mend.
struct error *recorder_verdict(const struct recorder *recorder);

void recorder_destroy(struct recorder *recorder);
