// Signals are blocked in every thread and read by the main one, so none cuts a capture short.
#pragma once

#include <signal.h>
#include <stdbool.h>

struct caught_signal {
	int number; // 0 if none is pending.
	bool from_terminal; // Then a launched program has had it too.
};

// A signal that kills us first removes the unfinished output. For commands that start no program.
void signals_protect_output(void);

// Call this before any thread is started. Returns a descriptor that is readable when one is
// pending.
int signals_block(void);

// Have that descriptor give SIGTTIN and SIGTTOU too.
void signals_take_terminal_stops(int fd);

struct caught_signal signals_take(int fd);
bool signal_ends_run(int number);
bool signal_suspends(int number);

// Let @number have its usual effect on us, such as a stop, and block it again afterwards.
void signal_raise_default(int number);

// Handle SIGTTIN and SIGTTOU on the calling thread. A terminal sends them only if they are
// unblocked.
void signals_on_terminal_stop(void (*handler)(int));

// For threads that inherit the mask of one that handles them.
void signals_block_terminal_stops(void);

// Let all signals have their usual effect again, once no thread of the target can be held.
void signals_unblock(void);
