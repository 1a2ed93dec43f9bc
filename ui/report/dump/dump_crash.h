// The lines of a text dump that say why a thread crashed.
#pragma once

#include <stdio.h>

#include "sampler/dump/snapshot.h"

// Nothing, unless @thread of the process @pid has crashed.
void dump_write_crash(FILE *stream, const struct thread_snapshot *thread, pid_t pid);
