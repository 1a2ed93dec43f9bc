// Waits for a child process.
#pragma once

#include "sampler/wait/wait_query.h"

void describe_waitpid(struct wait_query *query);
void describe_waitid(struct wait_query *query);

// A vector of the children whose exit would end @wait; NULL if they are not known.
pid_t *child_list_awaited(const struct process *process, const struct wait *wait);
