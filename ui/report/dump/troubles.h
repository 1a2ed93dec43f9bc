// What a dump of all processes leads with, beside its deadlocks.
#pragma once

#include "ui/report/dump/dump.h"

// Threads in uninterruptible sleep, and who blocks whom.
void troubles_write(FILE *stream, struct dump dump);

// For each process, whether it runs or is part of some trouble. The caller frees it.
bool *troubles_find_notable(struct dump dump);

// The processes that are not in the dump, and why.
void troubles_write_unread(FILE *stream, const struct survey *survey);
