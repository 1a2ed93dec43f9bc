// Makes a recording of a profile whose batches are gone, as that of the live view.
#pragma once

#include "sampler/profile/snapshot.h"
#include "sampler/saved/writer.h"

// All since the last reset. What is older than the timeline is spread evenly over its time.
void snapshot_write_recording(const struct profile_snapshot *snapshot, struct writer *writer);
