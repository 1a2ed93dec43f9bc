// The part of a page's data that has times: lanes, stalls, and the stacks of any span.
#pragma once

#include <stdio.h>

#include "ui/report/profile/paths.h"

// Writes the member "timeline", unless there is none. @paths are those of @tally.
void flamegraph_write_timeline(FILE *stream, const struct tally *tally, const struct paths *paths);
