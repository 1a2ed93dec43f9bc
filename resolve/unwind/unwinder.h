// Turns captures into traces, with either walker. It belongs to the thread that owns the catalog.
#pragma once

#include "resolve/runtime/merge.h"
#include "resolve/unwind/capture.h"
#include "resolve/unwind/trace.h"

enum walker_kind {
	WALKER_LIBDW,
	WALKER_LIBUNWIND
};

struct unwind_settings {
	enum walker_kind walker;
	size_t max_frames;
	enum frames_mode frames;
	bool names_plumbing; // Hidden frames are written out too, and so want their lines.
	bool locals; // Frames are to have their variables.
	const char **debug_dirs; // A vector.
};

struct unwinder;

struct unwinder *unwinder_create(struct catalog *catalog, const struct unwind_settings *settings);
void unwinder_destroy(struct unwinder *unwinder);

bool unwinder_reads_locals(const struct unwinder *unwinder);

// Free the rules of all sites so far, which must not be unwound again.
void unwinder_forget_rules(struct unwinder *unwinder);

// An error if the chosen walker cannot unwind @arch.
struct error *unwinder_check(const struct unwinder *unwinder, const struct arch *arch);

// Call it once for a live process, before its first capture.
void unwinder_attach(struct unwinder *unwinder, struct space *space);

void unwinder_walk(struct unwinder *unwinder, struct space *space, const struct capture *capture,
		   struct trace *ret);
