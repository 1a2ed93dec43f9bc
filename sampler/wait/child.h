// Waits for a child process.
#pragma once

#include "sampler/wait/wait_query.h"

void describe_waitpid(struct wait_query *query);
void describe_waitid(struct wait_query *query);
