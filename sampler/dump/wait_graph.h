// Who could end each wait, among all the processes of a dump.
#pragma once

#include "sampler/dump/gather.h"

struct dumped_process {
	struct process *process;
	struct snapshot *snapshot;
};

/**
 * Give the snapshots in the vector @processes the peers of their pipes and sockets, and the
 * deadlocks that run through several of them, and mark those that are stuck for good.
 */
void wait_graph_examine(const struct dumped_process *processes, struct gather_context *context,
			struct pacer *searches);
