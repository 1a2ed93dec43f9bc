// A live process: its address space, kept up to date.
#pragma once

#include "resolve/base/pacer.h"
#include "resolve/unwind/unwinder.h"
#include "sampler/target/jit_search.h"
#include "sampler/target/jitfile.h"
#include "sampler/target/task.h"

struct process {
	struct proc_handle proc;
	struct task_name name;
	pid_t parent; // When @name was read.
	const struct arch *arch; // NULL after an exec of a program whose ABI is not supported.
	struct catalog *catalog;
	struct unwinder *unwinder;
	struct space *space;
	struct jitfile jitfile;
	struct jit_search jit_search;
	unsigned execs; // How many have been noticed.
	int64_t forked_by; // When we first saw it, if it had not called exec by then; else 0.
	struct pacer maps_read;
	bool is_kernel; // A kernel thread, which has no memory.
	struct {
		int64_t start_time;
		uint64_t layout;
		bool was_stale, had_other_root;
	} resting; // What tells it from a later process or program.
	bool is_parked;
	int64_t maps_opened_at; // When the last reading began.
};

// @pid may be any of its threads. The catalog and the unwinder must outlive the result.
struct error *process_open(pid_t pid, struct catalog *catalog, struct unwinder *unwinder,
			   struct process **ret);
// A child as it was when @parent forked it. It may have called exec or exited since.
struct process *process_open_child(const struct process *parent, pid_t pid);
// One without maps: a kernel thread, or a process whose maps are about to be reported.
struct process *process_open_bare(pid_t pid, struct catalog *catalog, struct unwinder *unwinder);
void process_destroy(struct process *process);

// Give up its descriptors. Until it is unparked nothing can be read, nor afterwards if it has
// ended.
void process_park(struct process *process);
void process_unpark(struct process *process);

// The same, and its files and its runtime too. Until it is woken, only its maps may be used.
void process_rest(struct process *process);
void process_wake(struct process *process);

// A vector, which the caller frees.
pid_t *process_list_threads(const struct process *process);
size_t process_count_threads(const struct process *process);
bool process_has_exited(const struct process *process);

// Read the maps again, after an exec too.
void process_refresh(struct process *process);

// The same, unless that would make it take more than a twentieth of our time.
bool process_refresh_if_cheap(struct process *process);

// perf has reported an exec; its map events will fill the space again.
void process_note_exec(struct process *process);

// Whether the memory that we have open is no longer the process's. A refresh mends that.
bool process_notice_exec(struct process *process);

// Whether we may read its memory, and so peek at it.
bool process_is_readable(const struct process *process);

// Why some of its generated code has no names, or NULL.
const char *process_jit_problem(const struct process *process);
