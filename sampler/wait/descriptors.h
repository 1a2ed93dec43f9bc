// Waits on files, pipes and sockets.
#pragma once

#include "sampler/wait/wait_query.h"

// Each is for the calls whose arguments are like those of the one named.
void describe_read(struct wait_query *query);
void describe_socketcall(struct wait_query *query);
void describe_poll(struct wait_query *query);
void describe_select(struct wait_query *query);
void describe_open(struct wait_query *query);
void describe_openat(struct wait_query *query);
