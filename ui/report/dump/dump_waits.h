// The parts of a text dump that say what threads wait for.
#pragma once

#include "ui/report/dump/thread_groups.h"

// With @name_process, for a dump of several.
void dump_write_deadlocks(FILE *stream, const struct snapshot *snapshot, bool name_process);

// What the group's threads wait for, if that is the same for all, as the end of its heading.
void dump_write_common_wait(FILE *stream, const struct thread_group *group);

// For a group of several: their IDs, with a line for each object unless there is only one.
void dump_write_members(FILE *stream, const struct thread_group *group);
