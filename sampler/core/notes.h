// What a core's notes say of the process.
#pragma once

#include <libelf.h>

#include "resolve/space/maps.h"
#include "sampler/target/task.h"

#define ARGUMENT_BYTES 80

struct core_thread {
	pid_t tid;
	int signal; // The kernel repeats the first thread's for all the others.
	long syscall; // As arch->stopped_syscall() has it.
	uint64_t first_argument; // Where the call's result has replaced it in @regs; else 0.
	struct regs regs;
};

// The first thread's siginfo_t. @address and @sender share their bytes.
struct core_signal {
	int number; // 0 if the core has none.
	int code;
	uint64_t address;
	pid_t sender;
};

// From the auxiliary vector; 0 where it says nothing.
struct core_startup {
	struct live_addr program_headers, entry, vdso, program_path;
	uint64_t program_header_count;
};

// Zero-initialise it.
struct core_notes {
	pid_t pid;
	struct task_name name;
	char arguments[ARGUMENT_BYTES]; // The start of the command line, joined by spaces.
	struct core_thread *threads; // A vector, in the core's order.
	struct core_signal signal;
	struct core_startup startup;
	// A vector, by address; empty without NT_FILE. It has no permissions, and no inodes.
	struct mapping *files;
	struct strings paths;
};

// Add the notes of one PT_NOTE; @data may be NULL. Malformed ones are passed over.
void core_notes_add(struct core_notes *notes, const struct arch *arch, Elf_Data *data);
void core_notes_release(struct core_notes *notes);
