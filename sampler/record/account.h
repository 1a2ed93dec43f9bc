// What both kinds of ledger keep for a thread: time that has passed, and has no stack yet.
#pragma once

#include "sampler/record/backlog.h"
#include "sampler/record/batch.h"
#include "sampler/record/shared_waits.h"
#include "sampler/record/wait_errors.h"

#define JITTER_PERIODS 2 // How late a sample may be.

// Shared by all accounts of a recording.
struct accounting {
	struct stacks *stacks;
	int64_t period;
	bool cpu_only;
	bool peeks_behind; // There are threads whose turn to be looked at has not come yet.
	struct charge *charges; // A vector.
	int64_t blocked_total; // Charged to the stacks of waits.
	struct wait_errors wait_errors;
	const struct stack *kernel, *ready, *lost, *cpu_unsampled, *wait_unsampled; // Labels.
	struct shared_waits shared_waits;
};

enum phase {
	PHASE_UNKNOWN,
	PHASE_RUNNING,
	PHASE_PREEMPTED,
	PHASE_BLOCKED
};

struct account {
	struct accounting *accounting;
	uint32_t thread;
	bool kernel_hidden; // Its samples miss time in the kernel.
	int64_t period; // Of its latest sample from perf.
	int64_t until; // All time up to here is charged or owed.
	enum phase phase;
	int64_t cpu_owed, ready_owed, wait_owed; // On a CPU, waiting for one, and blocked.
	const struct stack *running_stack, *wait_stack; // The latest of each.
	struct wait_count waits;
	struct piece *backlog;
	size_t last_charges[2]; // Indexes of those that the next may join: off a CPU, and on one.
};

// Give @stack some time on a CPU, and some @other time.
void account_charge(struct account *account, const struct stack *stack, int64_t cpu, int64_t other,
		    struct span span);
void account_charge_wait(struct account *account, const struct stack *stack, int64_t time,
			 struct span span);

// The span of @length that ends now.
static inline struct span account_latest(const struct account *account, int64_t length)
{
	return (struct span){ account->until - length, account->until };
}

// Add an @amount of time that passed in @span to the counter @debt.
void account_owe(struct account *account, int64_t *debt, int64_t amount, struct span span);

// Give @stack all but @keep of the counter @debt, oldest first. The time was spent in @phase.
void account_pay(struct account *account, const struct stack *stack, enum phase phase,
		 int64_t *debt, int64_t keep);

// Give @stack some @other time than on a CPU, where that of the counter @debt passed.
void account_spread(struct account *account, const struct stack *stack, int64_t other,
		    const int64_t *debt);

void account_release(struct account *account);

// How much may be owed while a sample is awaited. More than this is time that we cannot see.
int64_t accounting_patience(const struct accounting *accounting);

static inline int64_t account_patience(const struct account *account)
{
	return accounting_patience(account->accounting);
}

// Charge the CPU time that no sample has come for to a label.
void account_flush_cpu(struct account *account);

// Remove what is owed beyond @keep, and return it.
int64_t owed_take(int64_t *owed, int64_t keep);
