// The live view's loop of events.
#pragma once

#include "ui/cli/signals.h"
#include "ui/live/input.h"

/**
 * Take over the terminal until the user quits, or a signal comes, which is put in @ended_by.
 * Returns false if a thread of the view cannot be ended: then free nothing, and exit.
 */
bool live_show(const struct live_input *input, struct caught_signal *ended_by);
