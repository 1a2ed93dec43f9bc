// The parts of a text dump that say what threads wait for.
#pragma once

#include "ui/report/dump/thread_groups.h"

// Each deadlock once, and each process that is stuck for good.
void dump_write_deadlocks(FILE *stream, struct dump dump);

// The futexes without an owner that several threads wait on, each with its waiters.
void dump_write_futexes(FILE *stream, const struct snapshot *snapshot);

// As wait_full_text(), and who is at the other end.
char *dump_wait_text(const struct thread_snapshot *thread);

// Such as " in read, pipe 1234", to follow the thread's state.
void dump_write_wait(FILE *stream, const struct thread_snapshot *thread);

// What the group's threads wait for, if that is the same for all, as the end of its heading.
void dump_write_common_wait(FILE *stream, const struct thread_group *group);

// For a group of several: their IDs, with a line for each object unless there is only one.
void dump_write_members(FILE *stream, const struct thread_group *group);
