// The start of a text dump of several processes: a line for each, below its parent.
#pragma once

#include "ui/report/dump/dump.h"

void process_tree_write(FILE *stream, struct dump dump);
void process_tree_write_hint(FILE *stream, struct dump dump);

// Whether the process's command line is too long for the tree.
bool process_tree_cuts_command(const struct snapshot *snapshot);
