#include "sampler/record/polled_ledger.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define LONG_GAP_PERIODS 4
#define LATE_WAKE (20 * MICROSECOND)
#define COUNTER_LAG (10 * MILLISECOND) // The longest tick of a kernel.

// The part of @amount that @part is of @whole.
static int64_t part_of(int64_t amount, double part, double whole)
{
	return part < whole ? (int64_t)((double)amount * part / whole) : amount;
}

// Hands the weight of a torn peek to the whole ones at its place, if there are any.
static void mend(struct sightings *sightings, struct sighting *torn)
{
	struct sighting *matches[MAX_SIGHTINGS];
	unsigned count = 0;
	for (unsigned i = 0; i < sightings->count; i++) {
		if (!sightings->items[i].torn && sightings->items[i].place == torn->place)
			matches[count++] = &sightings->items[i];
	}
	for (unsigned i = 0; i < count; i++)
		matches[i]->weight += torn->weight / (float)count;
	if (count)
		torn->weight = 0;
}

// Takes the part of @owed that the sighting at @index has among those from there on.
static int64_t take_share(const struct sightings *sightings, unsigned index, int64_t *owed)
{
	double rest = 0;
	for (unsigned i = index; i < sightings->count; i++)
		rest += sightings->items[i].weight;
	int64_t share = part_of(*owed, sightings->items[index].weight, rest);
	*owed -= share;
	return share;
}

// A sighting stands for the time around it. Its @share may be less, if it took turns with others.
static struct span span_around(const struct account *account, int64_t time, int64_t share)
{
	int64_t length = MAX(share, account->period);
	int64_t end = time + MIN(length, account->period) / 2;
	return (struct span){ end - length, end };
}

static void settle_running(struct polled_ledger *ledger, int64_t kept_cpu)
{
	struct sightings *running = &ledger->running;
	if (!running->count)
		return;
	int64_t cpu = owed_take(&ledger->account.cpu_owed, kept_cpu);
	int64_t paused = owed_take(&ledger->paused, 0);
	for (unsigned i = 0; i < running->count; i++) {
		const struct sighting *sighting = &running->items[i];
		int64_t share = take_share(running, i, &cpu);
		account_charge(&ledger->account, sighting->stack, share,
			       take_share(running, i, &paused),
			       span_around(&ledger->account, sighting->time, share));
	}
	running->count = 0;
}

static void settle_blocked(struct polled_ledger *ledger)
{
	struct sightings *blocked = &ledger->blocked;
	if (!blocked->count)
		return;
	for (unsigned i = 0; i < blocked->count; i++) {
		if (blocked->items[i].torn)
			mend(blocked, &blocked->items[i]);
	}
	int64_t time = owed_take(&ledger->account.wait_owed, MAX(ledger->uncertain, 0));
	for (unsigned i = 0; i < blocked->count; i++) {
		const struct sighting *sighting = &blocked->items[i];
		int64_t share = take_share(blocked, i, &time);
		account_charge_wait(&ledger->account, sighting->stack, share,
				    span_around(&ledger->account, sighting->time, share));
	}
	blocked->count = 0;
}

void polled_ledger_backdate(struct polled_ledger *ledger, int64_t absent_at)
{
	struct account *account = &ledger->account;
	int64_t most = account->until - absent_at;
	// An earlier listing has overlooked it.
	if (ledger->stat.running + ledger->stat.ready > most + COUNTER_LAG)
		return;
	// If it was found late, no sample will stand for the start of its life.
	int64_t missed =
		MAX(ledger->stat.running - JITTER_PERIODS * account->accounting->period, 0);
	account_charge(account, account->accounting->cpu_unsampled, missed, 0,
		       account_latest(account, missed));
	account->until -= most / 2 - missed;
	ledger->stat = (struct schedstat){ .running = missed };
}

bool polled_ledger_poll(struct polled_ledger *ledger, int64_t now, const struct schedstat *stat)
{
	struct account *account = &ledger->account;
	int64_t elapsed = MAX(now - account->until, 0);
	int64_t running = MAX(stat->running - ledger->stat.running, 0);
	int64_t ready = MAX(stat->ready - ledger->stat.ready, 0);
	int64_t slices = (int64_t)(stat->slices - ledger->stat.slices);
	int64_t remainder = elapsed - running - ready;
	bool was_blocked = account->phase == PHASE_BLOCKED;
	ledger->stat = *stat;
	account->until += elapsed;
	account->cpu_owed += running;
	account_owe(account, &account->ready_owed, ready,
		    account_latest(account, MAX(elapsed, ready)));
	if (slices > 0)
		ledger->queue_wait = ready / slices;
	// Slices that follow preemptions leave no remainder.
	wait_errors_count(&account->accounting->wait_errors, &account->waits,
			  MAX(MIN(slices, remainder / BLIND_TIME), 0), true);
	// After a long gap, a wait that has ended keeps half of it.
	bool long_gap = elapsed > LONG_GAP_PERIODS * account->accounting->period;
	int64_t known = !was_blocked ? 0 : !slices ? remainder : long_gap ? remainder / 2 : 0;
	if (known > 0 && !ledger->wait_is_torn) {
		int64_t start = account->until - elapsed;
		account_charge_wait(account, account->wait_stack, known,
				    (struct span){ start, start + known });
		remainder -= known;
	}
	account->wait_owed += remainder;
	wait_errors_count_skew(&account->accounting->wait_errors, &account->waits, remainder);
	if (was_blocked && !slices)
		return true;
	account->phase = PHASE_RUNNING;
	ledger->gap = long_gap ? remainder : 0;
	ledger->uncertain += remainder;
	ledger->stalled = slices || running ? 0 : ledger->stalled + elapsed;
	return false;
}

bool polled_ledger_may_be_woken(const struct polled_ledger *ledger, const struct schedstat *stat)
{
	return ledger->queue_wait > LATE_WAKE && ledger->account.phase == PHASE_BLOCKED &&
	       stat->slices == ledger->stat.slices;
}

void polled_ledger_wake(struct polled_ledger *ledger)
{
	ledger->account.phase = PHASE_RUNNING;
}

// The totals lag, so a sample takes its period now and the total catches up.
void polled_ledger_sample(struct polled_ledger *ledger, int64_t time, const struct stack *stack)
{
	struct account *account = &ledger->account;
	int64_t cpu = account->cpu_owed > -account_patience(account) ? account->period : 0;
	account->running_stack = stack;
	account->cpu_owed -= cpu;
	account_charge(account, stack, cpu, 0, span_around(account, time, cpu));
}

void polled_ledger_peek(struct polled_ledger *ledger, const struct stack *stack, uint64_t place,
			bool torn)
{
	struct account *account = &ledger->account;
	struct sightings *blocked = &ledger->blocked;
	bool same_wait = account->phase == PHASE_BLOCKED;
	bool counted = same_wait && !ledger->wait_is_torn;
	account->phase = PHASE_BLOCKED;
	account->wait_stack = stack;
	ledger->wait_is_torn = torn;
	ledger->uncertain = ledger->stalled = 0;
	if (counted)
		return;
	struct sighting sighting = { stack, account->until,
				     (float)MAX(ledger->gap, account->accounting->period),
				     place & INT32_MAX, torn };
	// Another peek at one wait replaces the one that failed.
	if (same_wait && blocked->count)
		sighting.weight += blocked->items[--blocked->count].weight;
	blocked->items[blocked->count++] = sighting;
	ledger->gap = 0;
	if (blocked->count == MAX_SIGHTINGS)
		settle_blocked(ledger);
}

void polled_ledger_stop(struct polled_ledger *ledger, const struct stack *stack, double ticks,
			int64_t overrun, int64_t pause)
{
	struct sightings *running = &ledger->running;
	// The thread would time our pause as part of what it was doing.
	ledger->account.wait_owed -= pause;
	ledger->paused += pause;
	ledger->uncertain = ledger->stalled = 0;
	if (!stack)
		return;
	ledger->account.running_stack = stack;
	overrun = MIN(overrun, MAX(ledger->account.cpu_owed, 0));
	ledger->account.cpu_owed -= overrun;
	account_charge(&ledger->account, stack, overrun, 0,
		       account_latest(&ledger->account, overrun));
	// Half of the time since the last sample belongs to this one.
	if (running->count == MAX_SIGHTINGS)
		settle_running(ledger, ledger->account.cpu_owed / (2 * MAX_SIGHTINGS + 1));
	running->items[running->count++] =
		(struct sighting){ stack, ledger->account.until, .weight = (float)ticks };
}

void polled_ledger_queued(struct polled_ledger *ledger, const struct stack *stack, int64_t time)
{
	struct account *account = &ledger->account;
	int64_t queued = owed_take(&account->ready_owed, MAX(account->ready_owed - time, 0));
	account_charge(account, stack, 0, queued, account_latest(account, queued));
}

void polled_ledger_rule_out_waits(struct polled_ledger *ledger)
{
	if (ledger->blocked.count)
		return;
	ledger->paused += ledger->account.wait_owed;
	ledger->account.wait_owed = 0;
}

void polled_ledger_vanish(struct polled_ledger *ledger, int64_t now)
{
	struct account *account = &ledger->account;
	int64_t rest = MAX(now - account->until, 0) / 2;
	account->until += rest;
	if (account->phase == PHASE_BLOCKED) {
		account_charge_wait(account, account->wait_stack, rest,
				    account_latest(account, rest));
		return;
	}
	// It is taken to have gone on as it did, partly on a CPU and partly waiting for one.
	int64_t runnable = account->wait_stack ? ledger->uncertain : account->wait_owed;
	bool starved = ledger->stalled > COUNTER_LAG || !ledger->stat.slices;
	account->wait_owed -= runnable;
	ledger->uncertain = ledger->stalled = 0;
	rest += runnable;
	int64_t cpu = starved ? 0
			      : part_of(rest, (double)ledger->stat.running,
					(double)(ledger->stat.running + ledger->stat.ready));
	account->cpu_owed += cpu;
	account_owe(account, &account->ready_owed, rest - cpu, account_latest(account, rest));
}

int64_t polled_ledger_starved(const struct polled_ledger *ledger)
{
	return ledger->stalled > COUNTER_LAG ? ledger->stalled : 0;
}

// How much of the remainder may be a wait for a CPU, which is counted only once it is over.
static int64_t unfinished_queue_wait(const struct polled_ledger *ledger)
{
	return MAX(MIN(ledger->uncertain, polled_ledger_starved(ledger) + 2 * ledger->queue_wait),
		   0);
}

// Time that a wait was given, and that has turned out to be on a run queue, cannot be taken back.
static void charge_queued(struct polled_ledger *ledger, int64_t tolerated_excess)
{
	struct account *account = &ledger->account;
	int64_t excess = MIN(-account->wait_owed - tolerated_excess, account->ready_owed);
	account->wait_owed += MAX(excess, 0);
	account->ready_owed -= MAX(excess, 0);
	account_pay(account, account->accounting->ready, PHASE_PREEMPTED, &account->ready_owed, 0);
	backlog_drop(account->backlog, &account->ready_owed);
}

void polled_ledger_flush(struct polled_ledger *ledger)
{
	struct account *account = &ledger->account;
	settle_running(ledger, 0);
	settle_blocked(ledger);
	account_flush_cpu(account);
	charge_queued(ledger, account->accounting->period);
	account_pay(account, account->accounting->wait_unsampled, PHASE_BLOCKED,
		    &account->wait_owed, account_patience(account) + unfinished_queue_wait(ledger));
	ledger->uncertain = MIN(ledger->uncertain, MAX(account->wait_owed, 0));
}

void polled_ledger_close(struct polled_ledger *ledger)
{
	struct account *account = &ledger->account;
	const struct accounting *accounting = account->accounting;
	int64_t queued = unfinished_queue_wait(ledger);
	account->wait_owed -= queued;
	account_owe(account, &account->ready_owed, queued, account_latest(account, queued));
	if (!account->wait_stack && account->running_stack && account->wait_owed < COUNTER_LAG)
		polled_ledger_rule_out_waits(ledger);
	ledger->uncertain = ledger->stalled = 0;
	charge_queued(ledger, 0);
	polled_ledger_flush(ledger);
	account->wait_owed += MIN(account->cpu_owed, 0);
	int64_t cpu = owed_take(&account->cpu_owed, 0);
	account_charge(account,
		       account->running_stack ? account->running_stack : accounting->cpu_unsampled,
		       cpu, owed_take(&ledger->paused, 0), account_latest(account, cpu));
	account_pay(account, account->wait_stack ? account->wait_stack : accounting->wait_unsampled,
		    PHASE_BLOCKED, &account->wait_owed, 0);
}
