// Which capture to try next for a thread. Dumps, recordings and crashes all decide here.
#pragma once

#include "sampler/capture/method.h"
#include "sampler/wait/restart.h"

// The states in which a thread may be stopped: running, or in a call with a given stop_effect.
#define ALLOW_RUNNING (1U << 8)
#define ALLOW(effect) (1U << (effect))

enum capture_purpose {
	FOR_DUMP,
	FOR_RECORDING, // The same thread will be captured again and again.
	FOR_CRASH, // The process is about to die, so a stop can do no harm.
};

// What is known of a thread, and what has been tried.
struct capture_facts {
	enum sampler_choice sampler;
	enum capture_purpose purpose;
	bool running;
	bool uninterruptible; // It would not stop.
	enum stop_effect effect; // Of a stop, on the call that it is blocked in.
	bool needs_stop; // perf or a peek is refused, or did not give the whole stack.
	bool stop_failed; // Or has been tried often enough.
};

// CAPTURE_NONE if nothing is left to try. It reads nothing but its argument.
enum capture_method capture_choose(struct capture_facts facts);

// The same for @task in @call. It sets @running and, only where that matters, finds the @effect.
enum capture_method capture_choose_for(struct capture_facts facts, const struct arch *arch,
				       const struct task *task, const struct task_syscall *call);

// Flags of ALLOW. A thread may have moved on since the choice, so its stop checks them again.
unsigned capture_allowed_stops(enum sampler_choice sampler, enum capture_purpose purpose);
