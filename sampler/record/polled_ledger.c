#include "sampler/record/polled_ledger.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define WAKE_LATENCY (100 * MICROSECOND) // What an idle CPU may take to start a woken thread.

bool polled_ledger_poll(struct polled_ledger *ledger, int64_t now, const struct schedstat *stat)
{
	struct account *account = &ledger->account;
	struct schedstat *last = &ledger->stat;
	int64_t elapsed = MAX(now - account->until, 0);
	int64_t running = MAX(stat->running - last->running, 0);
	int64_t ready = MAX(stat->ready - last->ready, 0);
	uint64_t slices = stat->slices - last->slices;
	// The moment from a wake-up to running again is part of the wait, as the thread would time
	// it.
	ready -= MIN(ready, (int64_t)MIN(slices, INT32_MAX) * WAKE_LATENCY);
	int64_t waiting = elapsed - running - ready;
	account->until += elapsed;
	account->cpu_owed += running;
	account->ready_owed += ready;
	account->wait_owed += waiting;
	*last = *stat;
	if (account->phase != PHASE_BLOCKED) {
		account->phase = PHASE_RUNNING;
		return false;
	}
	// After a long gap, a wait that has ended keeps half of it. The next peek takes the rest.
	int64_t owed = MAX(account->wait_owed, 0);
	int64_t rest = !slices ? 0 : elapsed > 4 * account->accounting->period ? owed / 2 : owed;
	account_charge_wait(account, account->wait_stack, owed_take(&account->wait_owed, rest));
	if (slices)
		account->phase = PHASE_RUNNING;
	return !slices;
}

// The totals lag, so a sample takes its period now and the total catches up.
void polled_ledger_sample(struct polled_ledger *ledger, const struct stack *stack)
{
	struct account *account = &ledger->account;
	int64_t cpu =
		account->cpu_owed > -account_patience(account) ? account->accounting->period : 0;
	account->running_stack = stack;
	account->cpu_owed -= cpu;
	account_charge(account, stack, cpu, 0);
}

void polled_ledger_peek(struct polled_ledger *ledger, const struct stack *stack)
{
	struct account *account = &ledger->account;
	account->phase = PHASE_BLOCKED;
	account->wait_stack = stack;
	account_charge_wait(account, stack, owed_take(&account->wait_owed, 0));
}

void polled_ledger_stop(struct polled_ledger *ledger, const struct stack *stack, int64_t pause,
			bool waited)
{
	struct account *account = &ledger->account;
	// The thread would time our pause as part of what it was doing. If it has not blocked since
	// the last stop, the same goes for all its time off the CPU.
	int64_t stalled = pause;
	if (!waited) {
		account->wait_owed += owed_take(&account->ready_owed, 0);
		stalled = MAX(account->wait_owed - MAX(ledger->wait_owed_at_stop, 0), 0);
	}
	account->wait_owed -= stalled;
	if (waited)
		ledger->wait_owed_at_stop = account->running_stack ? account->wait_owed : 0;
	account->running_stack = stack;
	account_charge(account, stack, owed_take(&account->cpu_owed, 0), stalled);
}

void polled_ledger_flush(struct polled_ledger *ledger)
{
	struct account *account = &ledger->account;
	const struct accounting *accounting = account->accounting;
	int64_t patience = account_patience(account);
	// Blocked time is a remainder, and negative while the other totals are ahead of it.
	int64_t overlap = MIN(MAX(-account->wait_owed, 0), account->ready_owed);
	account->wait_owed += overlap;
	account->ready_owed -= overlap;
	account_flush_cpu(account);
	account_charge(account, accounting->ready, 0, owed_take(&account->ready_owed, patience));
	account_charge_wait(account, accounting->wait_unsampled,
			    owed_take(&account->wait_owed, patience));
}

void polled_ledger_close(struct polled_ledger *ledger)
{
	struct account *account = &ledger->account;
	const struct accounting *accounting = account->accounting;
	polled_ledger_flush(ledger);
	account->wait_owed += MIN(account->cpu_owed, 0);
	account_charge(account,
		       account->running_stack ? account->running_stack : accounting->cpu_unsampled,
		       owed_take(&account->cpu_owed, 0), 0);
	account_charge(account, accounting->ready, 0, owed_take(&account->ready_owed, 0));
	account_charge_wait(account,
			    account->wait_stack ? account->wait_stack : accounting->wait_unsampled,
			    owed_take(&account->wait_owed, 0));
}
