// Makes a recording of a profile whose batches are gone, as that of the live view.
#pragma once

#include "sampler/profile/snapshot.h"
#include "sampler/saved/writer.h"

// The @span of its timeline; or if that is empty, all since the last reset. What is older than the
// timeline is then spread evenly over its time.
void snapshot_write_recording(const struct profile_snapshot *snapshot, struct span span,
			      struct writer *writer);
