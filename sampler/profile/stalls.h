// A profile's stalls: each that a batch reports, joined with the charges of the same time.
#pragma once

#include "sampler/profile/history.h"
#include "sampler/profile/threads.h"

#define STALLS_KEPT 256 // The longest of all, and as many of the longest recent ones.
#define STALLS_RECENT (600 * SECOND)
#define STALL_MAX_SHARES 256

// It is a copy, since the profile may drop a thread that has ended.
struct stalled_thread {
	uint32_t number; // 0 if it was not recorded.
	pid_t pid, tid;
	struct task_name name;
};

struct stall_share {
	const struct stack *stack;
	enum activity activity;
	int64_t time;
	int64_t first_at; // The start of its first charge.
};

struct stall {
	enum activity kind; // ACTIVITY_RUNNING for a busy stretch. Never ACTIVITY_IDLE.
	bool is_open; // It had not ended by the latest batch.
	bool is_cut; // No later batch will have it, though it is open.
	struct span span;
	int64_t earlier; // With --every, how long it had lasted when the period began.
	struct stalled_thread thread;
	const struct stack *stack; // Where it waited. Of a busy stretch, the heaviest.
	struct wait wait; // With its owner. All zeros unless it is for a lock or the disk.
	struct stalled_thread holder; // Of a lock. All zeros if none is known.
	struct span held; // The part of @span in which @holder is taken to have had the lock.
	// A vector, heaviest first: the holder's time in @held, or a busy thread's own in @span.
	struct stall_share *meanwhile;
};

// It is not known where the thread left the CPU, so the stack is that of its last sample.
static inline bool stall_has_earlier_stack(const struct stall *stall)
{
	return stall->kind == ACTIVITY_QUEUED && stall->stack->state != STACK_QUEUED;
}

// The sum of its @meanwhile.
int64_t stall_explained_time(const struct stall *stall);

// Zero-initialise it.
struct stall_list {
	struct stall *ended; // A vector of those that are kept, in no order.
	struct stall *open; // A vector.
	struct stall *settling; // A vector of those that wait one batch for charges that are late.
	int64_t longest_dropped; // The length of the longest that is not kept.
	struct strings strings; // Of their waits.
	// If set, it is told of every stall as it ends. @stall lasts only for the call.
	void (*listener)(void *context, const struct stall *stall);
	void *context;
};

// A thread's details, or only its @id if it is not among @threads.
struct stalled_thread stalled_thread_of(struct profile_thread *threads, uint32_t number, pid_t id);

/**
 * Take the vector @stalls of one batch, which have no @meanwhile yet.
 *
 * That batch's charges are the last in @history.
 */
void stall_list_add(struct stall_list *list, struct stall *stalls, struct past_batch *history,
		    const struct recording_stats *stats);

// No more charges will come.
void stall_list_settle(struct stall_list *list);

// After stacks have been folded.
void stall_list_follow_stacks(struct stall_list *list);

// A vector of all that are kept or open, longest first, with their waits' strings in @pool.
struct stall *stall_list_copy(const struct stall_list *list, struct strings *pool);
struct stall stall_copy(const struct stall *stall, struct strings *pool);
void stalls_free(struct stall *stalls);

// Forget those that have ended.
void stall_list_reset(struct stall_list *list);
void stall_list_release(struct stall_list *list);
