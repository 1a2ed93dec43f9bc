// The interpreters' thread states, and the threads that they belong to.
#pragma once

#include "resolve/runtime/python/cpython.h"

// List them anew. Other threads change the lists meanwhile, so one may be missed.
void python_scan_states(struct python *python);

// The states of one thread, as of the last scan. Returns how many there are.
size_t python_states_of(const struct python *python, pid_t tid, const struct python_state **ret);

// Whether @state is still that thread's.
bool python_state_is_current(struct python *python, const struct python_state *state);

bool python_has_subinterpreters(struct python *python);

uint64_t python_gil_of(struct python *python, uint64_t interpreter);

// Both give 0 if there is no such thread. @ident is as threading.get_ident() gives it.
pid_t python_gil_holder(struct python *python, uint64_t gil);
pid_t python_tid_of_ident(struct python *python, uint64_t ident);
