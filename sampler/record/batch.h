/*
 * What the recorder hands on, a few times a second.
 *
 * A batch stands alone: it owns its strings, and refers to everything else by number. Numbers count
 * from 1 in the order of definition, and 0 means none. Those of modules and waits hold for one
 * batch, those of sites and stacks for an epoch, and those of threads and processes for good.
 *
 * Spans count from the start of the recording, and none is empty. A charge's weight is spread
 * evenly over its span. A long wait has its exact span, in one charge for each batch that it lasts
 * through. Short runs and waits that take turns are summed, so the spans of a thread's charges may
 * overlap. Charges are in no order. Most come in the batch in which they end, or in the next; but
 * time whose stack is not known yet, such as the last period of CPU time before a sleep, may come
 * at any time.
 */
#pragma once

#include "sampler/capture/method.h"
#include "sampler/record/activity.h"
#include "sampler/record/span.h"
#include "sampler/target/task.h"

struct weight {
	int64_t cpu; // On a CPU.
	int64_t wall; // That, and all other time.
};

struct charge {
	uint32_t thread; // Unlike a thread ID, never used twice.
	const struct stack *stack;
	struct weight weight;
	struct span span; // In the recorder, by CLOCK_MONOTONIC. All zeros in a sum.
};

// The part of a @weight with that @span which lies within @range.
static inline struct weight weight_within(struct weight weight, struct span span, struct span range)
{
	int64_t cpu = span_part_within(span, weight.cpu, range);
	return (struct weight){ cpu,
				cpu + span_part_within(span, weight.wall - weight.cpu, range) };
}

struct thread_status {
	uint32_t thread;
	uint32_t process; // Unlike a process ID, never used twice, and new after each exec.
	pid_t pid, tid;
	struct task_name process_name, name;
	struct task_name container; // Of its process, as in container.h; "" if none is known.
	const char
		*command; // Its process's command line; NULL if that was not read, or is as before.
	const char *host; // Borrowed from the file that it was read from; else NULL.
	char state; // As ps shows it.
	struct wait wait; // Only its system call, unless waits were asked for.
	bool deadlocked; // In a cycle.
	const struct stack *stack; // The latest; NULL if there is none.
};

// Tasks of one process that are alike, such as coroutines. They take no part in the time.
struct task_summary {
	uint32_t process;
	uint32_t count;
	int64_t waited; // The oldest has waited for at least this long.
	// The profile sets these two.
	int64_t growth; // Since the count last fell, or stood still for long.
	uint32_t quiet; // For how many listings it has not changed.
	struct task_name kind, name, state; // The name is that of the first.
	const struct stack *stack;
};

// Since the start of the recording, or with --every of its period.
struct recording_stats {
	struct task_name name; // Of the first process, or of a scope.
	pid_t pid; // Of the same; 0 for a scope.
	int64_t started_at; // By CLOCK_REALTIME.
	int64_t series; // With --every, when the first period started; else 0.
	const char *hosts; // Of files, with spaces between their names. NULL for this machine.
	int64_t period; // Between samples.
	bool cpu_only; // Its wall-clock times are CPU times too.
	int64_t shortest_stall; // That batches report. 0 if they report none.
	size_t processes; // Those that have ended count too.
	size_t carried_processes; // Those of them that the period before had too.
	int64_t elapsed;
	int64_t unrecorded; // The part of that which lies between the files of a sum.
	uint64_t samples; // A blocked thread counts once a period, though its stack is taken once.
	uint64_t lost;
	unsigned methods; // Flags of enum capture_method.
	int64_t longest_pause;
	size_t deadlocked, behind_deadlock; // Threads, as of now.
	double cpu_quota; // In CPUs, if a cgroup's quota is why threads wait for one; else 0.
	bool rationed; // Some stops were left out, to bound their cost.
	bool target_exited; // Every process has.
	bool has_exit_status; // Of a launched program. Whoever waits for it sets these two.
	int exit_status;
	bool finished; // This is the last batch.
	const char *approximate, *biased; // The reason, or NULL.
	const char *warning; // Something that was refused or ignored, or NULL.
};

// Whether it is a recording of --all or --cgroup.
static inline bool stats_are_of_scope(const struct recording_stats *stats)
{
	return !stats->pid && stats->name.text[0];
}

struct batch_module {
	const char *name;
	const struct image *image; // The batch refers to it. NULL for code that has no file.
	bool is_held; // So that its file is still open when its sites reach the namer.
};

struct batch_site {
	enum site_kind kind;
	uint32_t module;
	struct link_addr address;
	// For a site without an image, which the namer cannot name.
	const char *symbol;
	struct source_frame source;
	const struct naming *naming; // Borrowed. Only a file's sites with an image have one.
};

struct batch_wait {
	struct wait wait; // Without its variable.
	uint32_t variable; // A site.
};

struct batch_stack {
	enum stack_kind kind;
	enum stack_state state;
	uint32_t wait;
	uint32_t depth; // It takes this many of the batch's frames, in turn.
};

struct batch_thread {
	struct thread_status status; // Without its wait and its stack.
	uint32_t wait, stack;
};

struct batch_tasks {
	struct task_summary summary; // Without its stack.
	uint32_t stack;
};

struct batch_charge {
	uint32_t thread, stack;
	struct weight weight;
	struct span span;
};

// It has no weight: its time is in the charges too.
struct batch_stall {
	uint32_t thread;
	enum activity kind; // ACTIVITY_RUNNING for a busy stretch. Never ACTIVITY_IDLE.
	bool is_open; // It goes on, so the next batch has it again, with the same start.
	bool is_cut; // It is not open, only because a file, or the part that is read of it, ends.
	struct span span;
	uint32_t stack; // Never 0.
	uint32_t wait; // With its owner; or 0.
	uint32_t holder; // That owner's thread, if it is recorded; or 0.
	struct span held; // The part of @span that is the owner's. All zeros if there is none.
	int64_t earlier, held_earlier; // The lengths that @span and @held had before the period.
};

// Zero-initialise it.
struct batch {
	bool new_epoch; // Sites and stacks are numbered from 1 again.
	bool ends_period; // The next batch is the first of another recording. See periods.h.
	struct strings strings;
	// Vectors. An item refers only to those of earlier vectors.
	struct batch_module *modules;
	struct batch_site *sites;
	struct batch_wait *waits;
	uint32_t *frames; // Sites, with each stack's innermost first.
	struct batch_stack *stacks;
	struct batch_thread *threads; // Those that live, and those that have just ended.
	struct batch_charge *charges;
	struct batch_stall *stalls;
	struct batch_tasks *tasks; // With @lists_tasks, they replace those of earlier batches.
	bool lists_tasks;
	struct recording_stats stats;
};

void batch_release(struct batch *batch);

// Replace each string by its copy in @pool.
void stats_copy_strings(struct recording_stats *stats, struct strings *pool);
void wait_copy_strings(struct wait *wait, struct strings *pool);

// Copies command lines, of which many threads in a row have the same. Set the pool; zero the rest.
struct command_copier {
	struct strings *pool;
	const char *original, *copy;
};

const char *command_copy(struct command_copier *copier, const char *command);
