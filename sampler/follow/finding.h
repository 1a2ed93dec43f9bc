// What following a process yields.
#pragma once

#include "sampler/dump/snapshot.h"

struct call_argument {
	char kind; // An enum argument_kind.
	uint64_t value;
	char *text; // The path, the descriptor's object or the socket address; NULL if not known.
};

struct call {
	struct timespec time; // Of its start.
	pid_t pid;
	struct task_name process_name;
	const struct arch *arch;
	const char *name;
	struct call_argument arguments[SYSCALL_ARGUMENTS];
	unsigned argument_count;
	bool returned;
	int error; // Once it has returned: 0 unless it failed.
	int64_t result;
	struct thread_snapshot thread; // Its ID, name and stack.
	struct module *modules; // A vector of copies, which hold their files: the process may end.
};

enum finding_kind {
	FINDING_CALL,
	FINDING_CRASH,
	FINDING_NOTICE,
};

struct finding {
	enum finding_kind kind;
	union {
		struct call call;
		struct {
			struct snapshot snapshot;
			struct process *process; // It owns the snapshot's modules.
		} crash;
		struct error *notice; // Something that the user should know.
	};
	struct epoch *epoch; // Of its sites and strings; held, or NULL.
	size_t files_opened; // For its stacks. They stay open until it has been written.
	struct finding *next;
};

struct finding *finding_create(enum finding_kind kind);
void finding_destroy(struct finding *finding);
