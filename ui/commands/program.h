// The life cycle of a program that livestack starts, for every command.
#pragma once

#include "sampler/follow/handle.h"
#include "sampler/target/children_use.h"
#include "sampler/target/launch.h"
#include "ui/cli/signals.h"

// All zero if nothing was started. Every function but the first then does nothing.
struct program {
	struct launch launch; // Its pid is 0 again once it has been waited for, or ended by us.
	bool exited; // By itself, and so with a status to pass on.
	bool killed; // By a signal.
	int status;
	struct children_use children;
};

// Attaches to @pid, which has yet to exec. On failure it must not be left traced.
typedef struct error *program_attacher(void *context, pid_t pid);

/**
 * Start @argv. With an @output_fd other than -1, it writes there. Returns 0, or else the exit
 * status after a message.
 */
int program_start(struct program *program, char *const *argv, const struct inheritance *inheritance,
		  int output_fd, program_attacher *attach, void *context);

bool program_is_running(const struct program *program);

// Pass on a signal that ends a run, unless the terminal has sent it to the program too.
void program_forward_signal(const struct program *program, struct caught_signal caught);

// Wait for it to exit. As under a shell, it decides what the signals from @signal_fd (or -1) do.
void program_wait(struct program *program, int signal_fd);

// Terminate it, and the vector @others. Its status is then not passed on.
void program_end(struct program *program, struct handle **others, bool with_descendants);

// Call this now and then while it runs, since children that die with it leave no trace.
void program_note_children(struct program *program);

// Once it has ended: say what a recording without --children has missed, if anything.
void program_suggest_children(const struct program *program);

// livestack's exit status: the program's failure comes before @own.
int program_status(const struct program *program, int own);
