#include "sampler/record/ledger.h"

void ledger_open(struct ledger *ledger, struct accounting *accounting, uint32_t thread, int64_t now,
		 const struct schedstat *stat)
{
	struct account account = { .accounting = accounting,
				   .thread = thread,
				   .period = accounting->period,
				   .until = now };
	ledger->is_polled = stat;
	if (stat)
		ledger->polled = (struct polled_ledger){ .account = account, .stat = *stat };
	else
		ledger->switched = (struct switch_ledger){ .account = account, .phase_start = now };
}

void ledger_sample(struct ledger *ledger, int64_t time, const struct stack *stack, int64_t period)
{
	ledger->account.period = period;
	if (ledger->is_polled)
		polled_ledger_sample(&ledger->polled, time, stack);
	else
		switch_ledger_sample(&ledger->switched, time, stack);
}

void ledger_peek(struct ledger *ledger, int64_t time, const struct stack *stack)
{
	if (ledger->is_polled)
		polled_ledger_peek(&ledger->polled, stack, 0, false);
	else
		switch_ledger_peek(&ledger->switched, time, stack);
}

void ledger_peek_at(struct ledger *ledger, int64_t time, const struct stack *stack, uint64_t place,
		    bool torn)
{
	if (ledger->is_polled)
		polled_ledger_peek(&ledger->polled, stack, place, torn);
	else
		switch_ledger_peek_at(&ledger->switched, time, torn ? NULL : stack, place);
}

void ledger_flush(struct ledger *ledger, int64_t now)
{
	if (ledger->is_polled)
		polled_ledger_flush(&ledger->polled);
	else
		switch_ledger_flush(&ledger->switched, now);
}

void ledger_close(struct ledger *ledger, int64_t now)
{
	if (ledger->is_polled)
		polled_ledger_close(&ledger->polled);
	else
		switch_ledger_close(&ledger->switched, now);
	account_release(&ledger->account);
}
