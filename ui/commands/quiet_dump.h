// Dumps processes to a file. It shares nothing and prints nothing, so any thread may call it.
#pragma once

#include "ui/cli/options.h"

/**
 * Those of the vector @pids that have exited are left out. Signals are blocked already, as by
 * signals_block(). It takes little more than --timeout.
 */
struct error *quiet_dump(const struct options *options, const pid_t *pids, const char *path);
