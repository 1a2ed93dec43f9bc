// What a crashed process's memory says of why it died. It serves for live processes and cores.
#pragma once

#include "sampler/dump/snapshot.h"

// Complete the crash of the first thread of @snapshot, if it has one.
void snapshot_explain_crash(struct snapshot *snapshot, struct space *space,
			    struct catalog *catalog);
