// The list of processes' loop of events.
#pragma once

#include <stdbool.h>

/**
 * Take over the terminal until the user quits, or a signal comes from @signal_fd. Returns false if
 * some thread cannot be ended: then exit without running destructors.
 */
bool list_show(int signal_fd);
