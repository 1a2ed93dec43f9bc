// A process's command line, as ps shows it.
#pragma once

#include "sampler/target/proc_handle.h"

// A vector of its arguments, or NULL if it has none. One that is too long ends in "...".
char **command_read(const struct proc_handle *proc);
void command_free(char **command);

// The arguments, with spaces between them. The caller frees it.
char *command_join(char *const *command);
