// Waits for a lock on a file.
#pragma once

#include "sampler/wait/wait_query.h"

void describe_flock(struct wait_query *query);
void describe_fcntl(struct wait_query *query);

// Whether the descriptor with this @fdinfo holds the lock that @wait is for.
bool file_lock_is_listed(const char *fdinfo, const struct wait *wait);
