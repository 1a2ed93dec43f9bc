// Why a thread got a fatal signal.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// The strings are borrowed, and NULL if they are not known.
struct crash {
	const char *signal; // Such as "SIGSEGV". NULL if the thread has not crashed.
	const char *code; // Such as "SEGV_MAPERR".
	const char *cause; // The same in words.
	bool has_address;
	uint64_t address; // Of the fault.
	pid_t sender; // 0 unless a process sent the signal.
	const char *region; // What lies at @address, such as "near null".
	const char *message; // What the C library said before it aborted.
	const char *exception, *exception_message; // The type of one that nothing caught.
};

// Whether the default action of @signal is to dump core.
bool crash_dumps_core(int signal);

// From the fields of a siginfo_t. @code decides whether @address or @sender counts.
struct crash crash_describe(int signal, int code, uint64_t address, pid_t sender);

// For when there is no siginfo_t.
struct crash crash_of_signal(int signal);
