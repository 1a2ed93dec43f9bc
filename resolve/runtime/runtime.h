/*
 * A language's runtime in one process. Each is a table of functions that read its memory, live or
 * in a core. None calls into the target, signals it or writes to it.
 *
 * Thread IDs are those of the target's own PID namespace, but for the arguments of runtime_*().
 */
#pragma once

#include "resolve/runtime/memory.h"
#include "resolve/runtime/step.h"
#include "resolve/runtime/task.h"

// A frame of interpreted code.
struct runtime_frame {
	struct site *site;
	uint64_t anchor; // An address in the native frame that runs it; 0 if it is not known.
	const struct variable *variables; // A vector, under --locals.
};

// Zero-initialise it. Using it again reuses its memory.
struct runtime_stack {
	bool is_stopped; // Set by the caller: the thread waits for us, so time is short.
	bool is_read;
	bool holds_gil;
	struct runtime_frame *frames; // A vector, innermost first.
	const char *problem; // Why there are none, if there should be; static.
	struct variable_store store;
};

struct runtime_thread {
	uint64_t tid;
	const char *name; // Of the catalog's epoch.
	bool is_doubtful; // It may be from an object's old address.
};

// A doubtful name counts if the kernel's name for the thread is its start.
static inline bool runtime_thread_is_named(const struct runtime_thread *thread,
					   const char *kernel_name)
{
	return !thread->is_doubtful || string_starts_with(thread->name, kernel_name);
}

enum runtime_wait_kind {
	RUNTIME_WAIT_NONE,
	RUNTIME_WAIT_GIL,
	RUNTIME_WAIT_LOCK,
	RUNTIME_WAIT_CONDITION,
	RUNTIME_WAIT_JOIN,
	RUNTIME_WAIT_MONITOR,
	RUNTIME_WAIT_SLEEP,
};

// A wait, in the language's own terms.
struct runtime_wait {
	enum runtime_wait_kind kind;
	const char *object,
		*brief; // Static or of the epoch, such as "threading.RLock" and "RLock".
	uint64_t address; // Of the object, or 0.
	pid_t owner; // 0 if there is none, or if it is not known.
	// Of the GIL: how often it has changed hands, and how long a waiter sleeps at a time.
	uint64_t handovers;
	int64_t interval;
};

// Each runtime's own state begins with this.
struct runtime {
	const struct runtime_type *type;
	struct catalog *catalog;
	struct memory memory;
	size_t max_frames;
	bool reads_locals;
	bool shows_plumbing; // Under --frames all.
	char version[32];
	bool shares_module; // With a program of which it is only a part.
	struct link_range stepped_code; // Of its module: code without CFI, which step() knows.
	char *note; // Why it cannot be read, and the remedy. Then nothing but close() is called.
};

// What to do about generated code that has no names.
struct jit_advice {
	const char *files; // An extended glob for the programs and libraries that generate it.
	const char *remedy;
	const char *remedy_if_read; // For what is left where livestack reads the runtime, or NULL.
};

// Each function but open() and close() may be NULL. A reading of memory has begun when one that
// takes a runtime is called.
struct runtime_type {
	const char *name; // As in a JSON dump: "python".
	const char *title; // For people: "Python".
	const char *language; // Of its frames.
	const char *unread_label; // Stands in a stack for frames that could not be read.
	// An extended glob for the source files that come with it or are installed into it, or
	// NULL. A frame without a file is matched as "".
	const char *library_files;
	// The same for native code, if its library is linked into the program.
	bool (*is_library_function)(const char *function, const char *file);
	struct jit_advice advice; // If it generates code.
	bool has_gil;
	bool gives_way; // To any other runtime in the process, as it adds no frames to threads.

	// NULL unless the module of @base is this runtime. Any other must take only microseconds.
	struct runtime *(*open)(const struct runtime *base);
	void (*close)(struct runtime *runtime);

	// A process that maps the @launcher is searched on attaching, in the @library or else in
	// the launcher. Without it, the runtime is embedded, and another may be the process's own.
	const char *launcher, *library;
	// Called then, for a runtime that must have been read before a sample in order to trust it.
	void (*attach)(struct runtime *runtime);

	// For frames that are on the thread's stack. It sees every frame of a walk, innermost
	// first, in one reading, and must pass quickly over those that are not its own.
	enum runtime_step_result (*step)(struct runtime *runtime, struct runtime_step *step);

	// Whether the native @trace runs frames that are on the heap, for read_stack() to get.
	bool (*interprets)(struct runtime *runtime, const struct trace *trace);
	// The thread does not run meanwhile. Others do.
	void (*read_stack)(struct runtime *runtime, pid_t tid, struct runtime_stack *ret);
	// Give an anchor to each frame that has none.
	void (*anchor)(struct runtime *runtime, const struct trace *trace,
		       struct runtime_stack *stack);
	// Mark the native frames of a mixed @trace that only serve to run the others.
	void (*mark_plumbing)(struct runtime *runtime, struct trace *trace);

	// It appends to the vector @ret.
	void (*list_threads)(struct runtime *runtime, struct runtime_thread **ret);
	// A task that is running has no frames, and its trace ends with END_RUNNING.
	void (*list_tasks)(struct runtime *runtime, const struct task_request *request,
			   struct task_list *ret);
	// Give each running task of @list the stack that it has in one of @threads, a vector of
	// those that were captured since the task was read. Failing that, read it again.
	void (*settle_tasks)(struct runtime *runtime, const struct task_request *request,
			     const struct thread_trace *threads, struct task_list *list);

	// For a thread that is blocked on the futex at @address. Without its mixed @trace, only the
	// GIL.
	struct runtime_wait (*describe_wait)(struct runtime *runtime, pid_t tid, uint64_t address,
					     const struct trace *trace);
};

// Whether threads must be held while their frames are read. @runtime may be NULL, here and below.
bool runtime_has_heap_frames(const struct runtime *runtime);
bool runtime_has_gil(const struct runtime *runtime);
bool runtime_interprets(struct runtime *runtime, const struct trace *trace);
// @held_since is when the thread last ran, or later; 0 if that is not known.
void runtime_read_stack(struct runtime *runtime, pid_t tid, int64_t held_since,
			struct runtime_stack *ret);

// Whether the walker is to call its step(). If so, a reading begins.
bool runtime_begin_steps(struct runtime *runtime);

void runtime_stack_release(struct runtime_stack *stack);

// A vector by ID, which the caller frees.
struct runtime_thread *runtime_list_threads(struct runtime *runtime);

struct task_list runtime_list_tasks(struct runtime *runtime, const struct task_request *request);
bool runtime_can_settle_tasks(const struct runtime *runtime);
void runtime_settle_tasks(struct runtime *runtime, const struct task_request *request,
			  const struct thread_trace *threads, struct task_list *list);

struct runtime_wait runtime_describe_wait(struct runtime *runtime, pid_t tid, uint64_t address,
					  const struct trace *trace);

// For the runtimes themselves. @file may be NULL, and @line 0.
struct site *runtime_site(struct runtime *runtime, const char *function, const char *file,
			  unsigned line);
// Generated code that is in no language, such as a stub, and lies from @start up to @end.
struct site *runtime_code_site(struct runtime *runtime, const char *name, uint64_t start,
			       uint64_t end);
