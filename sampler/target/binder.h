// Finds the file that a mapping really shows, which need not be the one at its path now.
#pragma once

#include "resolve/space/space.h"
#include "sampler/target/proc_handle.h"

// As the bind callback of struct space_source.
bool binder_bind(struct proc_handle *proc, struct catalog *catalog, const struct space *space,
		 const struct mapping *mapping, struct module *ret);

// The process's program, whether or not any mapping still shows its file.
bool binder_bind_program(struct proc_handle *proc, struct catalog *catalog, struct module *ret);
