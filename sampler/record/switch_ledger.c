#include "sampler/record/switch_ledger.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

static void advance(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	if (ledger->peeked_stack && ledger->peeked_at <= time) {
		if (account->phase == PHASE_UNKNOWN)
			account->phase = PHASE_BLOCKED;
		if (account->phase == PHASE_BLOCKED && ledger->peeked_at >= ledger->wait_start) {
			account->wait_stack = ledger->peeked_stack;
			ledger->wait_known = true;
		}
		ledger->peeked_stack = NULL;
	}
	int64_t elapsed = MAX(time - account->until, 0);
	account->until += elapsed;
	if (account->phase == PHASE_RUNNING)
		account->cpu_owed += elapsed;
	else if (account->phase == PHASE_PREEMPTED)
		account->ready_owed += elapsed;
	else
		account->wait_owed += elapsed;
	if (ledger->wait_known)
		account_charge_wait(account, account->wait_stack,
				    owed_take(&account->wait_owed, 0));
}

// A peek hits a wait in proportion to its length, so among waits of one length the hits are fair.
static void end_wait(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	uint64_t length = (uint64_t)((account->until - ledger->wait_start) / (8 * MICROSECOND));
	size_t index = MIN((size_t)(63 - __builtin_clzll(length | 1)), WAIT_CLASSES - 1);
	typeof(ledger->classes[0]) *class = &ledger->classes[index];
	if (ledger->wait_known)
		class->stack = account->wait_stack;
	class->owed += owed_take(&account->wait_owed, 0);
	if (class->stack)
		account_charge_wait(account, class->stack, owed_take(&class->owed, 0));
	ledger->wait_known = false;
}

// An event shows that the thread was on a CPU just before it.
static void assume_running(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	if (account->phase == PHASE_UNKNOWN)
		account->cpu_owed += owed_take(&account->wait_owed, 0);
	else if (account->phase == PHASE_BLOCKED)
		end_wait(ledger);
	account->phase = PHASE_RUNNING;
}

void switch_ledger_switch(struct switch_ledger *ledger, int64_t time, enum phase phase)
{
	struct account *account = &ledger->account;
	advance(ledger, time);
	if (phase == PHASE_RUNNING && account->phase == PHASE_UNKNOWN)
		end_wait(ledger);
	assume_running(ledger);
	account->phase = phase;
	ledger->wait_start = account->until;
}

void switch_ledger_lose(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	account_charge(account, account->accounting->lost, 0,
		       MAX(time - account->until, 0) + owed_take(&account->wait_owed, 0));
	account->until = ledger->wait_start = MAX(time, account->until);
	account->phase = PHASE_UNKNOWN;
	ledger->wait_known = false;
	ledger->peeked_stack = NULL;
}

void switch_ledger_sample(struct switch_ledger *ledger, int64_t time, const struct stack *stack)
{
	struct account *account = &ledger->account;
	advance(ledger, time);
	assume_running(ledger);
	account->running_stack = stack;
	int64_t period = account->accounting->period;
	int64_t cpu = account->cpu_owed;
	if (account->kernel_hidden) {
		cpu = MIN(cpu, period + ledger->cpu_credit);
		ledger->cpu_credit =
			MIN(ledger->cpu_credit + period - cpu, JITTER_PERIODS * period);
	}
	account->cpu_owed -= cpu;
	account_charge(account, stack, cpu, owed_take(&account->ready_owed, 0));
}

bool switch_ledger_wants_peek(const struct switch_ledger *ledger)
{
	enum phase phase = ledger->account.phase;
	return !ledger->wait_known && !ledger->peeked_stack &&
	       (phase == PHASE_BLOCKED || phase == PHASE_UNKNOWN);
}

void switch_ledger_peek(struct switch_ledger *ledger, int64_t time, const struct stack *stack)
{
	ledger->peeked_stack = stack;
	ledger->peeked_at = time;
}

static void flush_waits(struct switch_ledger *ledger, int64_t keep)
{
	struct account *account = &ledger->account;
	for (size_t i = 0; i < WAIT_CLASSES; i++) {
		if (ledger->classes[i].owed <= keep)
			continue;
		// The nearest class that has a stack, if the time is too little to have been hit.
		const struct stack *stack = account->accounting->wait_unsampled;
		for (size_t distance = WAIT_CLASSES;
		     ledger->classes[i].owed <= account_patience(account) && distance--;) {
			if (i >= distance && ledger->classes[i - distance].stack)
				stack = ledger->classes[i - distance].stack;
			else if (i + distance < WAIT_CLASSES && ledger->classes[i + distance].stack)
				stack = ledger->classes[i + distance].stack;
		}
		account_charge_wait(account, stack, owed_take(&ledger->classes[i].owed, keep));
	}
}

void switch_ledger_flush(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	const struct accounting *accounting = account->accounting;
	const struct stack *running = account->running_stack;
	int64_t patience = account_patience(account);
	advance(ledger, time);
	// A hypervisor that takes the CPU away leaves the same gap in the samples as the kernel
	// does.
	if (!account->kernel_hidden || !running || !ledger->out_of_kernel)
		account_flush_cpu(account);
	else if (account->cpu_owed > patience)
		account_charge(account, running, owed_take(&account->cpu_owed, 0), 0);
	ledger->out_of_kernel = false;
	account_charge(account, running ? running : accounting->ready, 0,
		       owed_take(&account->ready_owed, patience));
	// A thread of which nothing is known yet may turn out to be running.
	if (account->phase != PHASE_UNKNOWN ||
	    (account->wait_owed > SECOND && !accounting->peeks_behind && !ledger->peeked_stack))
		account_charge_wait(account, accounting->wait_unsampled,
				    owed_take(&account->wait_owed, patience));
	flush_waits(ledger, patience);
}

void switch_ledger_close(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	advance(ledger, time);
	if (account->phase != PHASE_RUNNING && account->phase != PHASE_PREEMPTED)
		end_wait(ledger);
	switch_ledger_flush(ledger, time);
	flush_waits(ledger, 0);
	account_charge(account,
		       account->running_stack ? account->running_stack
					      : account->accounting->cpu_unsampled,
		       owed_take(&account->cpu_owed, 0), owed_take(&account->ready_owed, 0));
}
