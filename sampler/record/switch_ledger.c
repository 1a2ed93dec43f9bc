#include "sampler/record/switch_ledger.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define MAX_WAKE_DELAY (10 * SECOND)
#define LENGTH_UNIT (4 * MICROSECOND)
#define FINE_OCTAVES 12 // Up to 16 ms,
#define FINE_CLASSES 40 // which makes this many.
#define SHORT_WAIT (1200 * MICROSECOND) // Peeks are fair enough to longer ones.
#define PEEK_WEIGHT (25 * MICROSECOND) // Light, so that samples at switches soon outweigh it.
#define UNSEEN_PERIODS 8 // How much of other preemptions one sampled switch may stand for.

static void advance(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	if (ledger->peeked_stack && ledger->peeked_at <= time) {
		if (account->phase == PHASE_UNKNOWN)
			account->phase = PHASE_BLOCKED;
		if (account->phase == PHASE_BLOCKED && ledger->peeked_at >= ledger->phase_start) {
			account->wait_stack = ledger->peeked_stack;
			ledger->wait_known = true;
		}
		ledger->peeked_stack = NULL;
	}
	int64_t elapsed = MAX(time - account->until, 0);
	account->until += elapsed;
	if (account->phase == PHASE_RUNNING)
		account_owe(account, &account->cpu_owed, elapsed, account_latest(account, elapsed));
	else if (account->phase == PHASE_PREEMPTED)
		account->ready_owed += elapsed;
	else
		account->wait_owed += elapsed;
}

// The class of the phase so far. Peeks miss more of the shorter of two waits, unless both outlast
// a period: up to there, each doubling of the length is split in four.
static struct length_class *class_in(struct switch_ledger *ledger, struct length_class *classes)
{
	ledger->classes_are_empty = false;
	int64_t length = MAX((ledger->account.until - ledger->phase_start) / LENGTH_UNIT, 4);
	int64_t octave = 63 - __builtin_clzll((uint64_t)length);
	int64_t index = octave < FINE_OCTAVES ? 4 * (octave - 3) + (length >> (octave - 2))
					      : FINE_CLASSES + octave - FINE_OCTAVES;
	return &classes[MIN(index, LENGTH_CLASSES - 1)];
}

static bool is_woken(const struct switch_ledger *ledger)
{
	return ledger->account.phase == PHASE_BLOCKED && ledger->woken_by > ledger->phase_start;
}

// What holds the waits in @stack; NULL if all are taken.
static struct ended_waits *find_holder(struct switch_ledger *ledger, const struct stack *stack)
{
	for (struct ended_waits *ended = ledger->ended; ended < ledger->ended + ENDED_WAITS;
	     ended++) {
		if (!ended->stack || ended->stack == stack) {
			ended->stack = stack;
			return ended;
		}
	}
	return NULL;
}

// Move the @time of the phase that has just ended to the counter @debt.
static void end_phase(struct account *account, int64_t *time, int64_t *debt)
{
	int64_t length = owed_take(time, 0);
	account_owe(account, debt, length, account_latest(account, length));
}

// Move the wait that has just ended, and those that its @class owes, to @held.
static void hold_waits(struct switch_ledger *ledger, struct length_class *class,
		       struct ended_waits *held)
{
	struct account *account = &ledger->account;
	ended_waits_note_length(held, account->wait_owed);
	if (class->is_starved)
		held->starved_time += class->owed + (ledger->wait_known ? 0 : account->wait_owed);
	held->count += 1 + class->count;
	if (class->owed) {
		held->time += owed_take(&class->owed, 0);
		backlog_transfer(account->backlog, &class->owed, &held->time);
	}
	end_phase(account, &account->wait_owed, &held->time);
}

bool switch_ledger_mixes_waits(const struct switch_ledger *ledger)
{
	return ledger->lengths_overlap && wait_count_is_mixed(&ledger->account.waits);
}

// Samples at switches are fairer than peeks, since they do not depend on our timer. They hit a
// wait whatever its @length.
static const struct stack *assign_mixed_wait(struct switch_ledger *ledger, int64_t length)
{
	if (ledger->left_stack)
		mixed_waits_observe(&ledger->mixed_waits, ledger->left_stack, length);
	else if (ledger->wait_known && !ledger->leaves_sampled)
		mixed_waits_observe(&ledger->mixed_waits, ledger->account.wait_stack, PEEK_WEIGHT);
	return mixed_waits_assign(&ledger->mixed_waits, length);
}

// A peek hits a wait in proportion to its length, so among waits of one length the hits are fair.
static void learn_from_peek(struct switch_ledger *ledger, struct length_class *class)
{
	const struct stack *peeked = ledger->wait_known ? ledger->account.wait_stack : NULL;
	class->is_mixed |= peeked && class->stack && class->stack != peeked;
	if (peeked)
		class->stack = peeked;
	// A sample at the switch is as fair, but does not say what the wait was for.
	else if (ledger->left_stack && !(class->stack && class->stack->wait))
		class->stack = ledger->left_stack;
}

static void end_wait(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	struct length_class *class = class_in(ledger, ledger->waits);
	int64_t length = account->until - ledger->phase_start;
	const struct stack *assigned = length < SHORT_WAIT && switch_ledger_mixes_waits(ledger)
					       ? assign_mixed_wait(ledger, length)
					       : NULL;
	if (assigned)
		class->stack = assigned;
	else
		learn_from_peek(ledger, class);
	ledger->lengths_overlap |= length < SHORT_WAIT && class->is_mixed;
	wait_errors_count(&account->accounting->wait_errors, &account->waits, 1,
			  assigned ? !ledger->leaves_sampled : class->is_mixed);
	class->is_starved |=
		!ledger->wait_known && is_woken(ledger) &&
		account->until - ledger->woken_by > ledger->woken_by - ledger->phase_start;
	struct ended_waits *held = class->stack ? find_holder(ledger, class->stack) : NULL;
	if (held)
		hold_waits(ledger, class, held);
	else
		end_phase(account, &account->wait_owed, &class->owed);
	if (class->stack)
		account_pay(account, class->stack, PHASE_BLOCKED, &class->owed, 0);
	class->count = class->stack ? 0 : class->count + 1;
	class->is_starved &= !ledger->wait_known;
	ledger->wait_known = false;
}

// Switches are sampled by count, so among preemptions of one length the samples are fair too.
static void end_preemption(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	struct length_class *class = class_in(ledger, ledger->preemptions);
	const struct accounting *accounting = account->accounting;
	end_phase(account, &account->ready_owed, &class->owed);
	if (ledger->left_stack) {
		class->stack = stacks_queued(accounting->stacks, ledger->left_stack);
		account_pay(account, class->stack, PHASE_PREEMPTED, &class->owed, 0);
	}
	// Later switches do not stand for those before the sampling began, as at a thread's start.
	int64_t keep = ledger->leaves_sampled ? UNSEEN_PERIODS * accounting->period : 0;
	account_pay(account, accounting->ready, PHASE_PREEMPTED, &class->owed, keep);
}

// An event shows that the thread was on a CPU just before it.
static void assume_running(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	if (account->phase == PHASE_UNKNOWN)
		end_phase(account, &account->wait_owed, &account->cpu_owed);
	else if (account->phase == PHASE_BLOCKED)
		end_wait(ledger);
	else if (account->phase == PHASE_PREEMPTED)
		end_preemption(ledger);
	if (account->phase != PHASE_RUNNING && account->phase != PHASE_UNKNOWN)
		ledger->left_stack = NULL;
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
	ledger->phase_start = account->until;
}

void switch_ledger_leave(struct switch_ledger *ledger, const struct stack *stack)
{
	ledger->leaves_sampled = true;
	ledger->left_stack = stack && stack->kind != STACK_LABEL ? stack : NULL;
	ledger->mixed_waits.is_current &= ledger->left_stack != NULL;
}

void switch_ledger_forget_leaves(struct switch_ledger *ledger)
{
	ledger->leaves_sampled = false;
	ledger->left_stack = NULL;
	for (size_t i = 0; i < LENGTH_CLASSES; i++)
		ledger->preemptions[i].stack = NULL;
}

void switch_ledger_wake_delay(struct switch_ledger *ledger, int64_t delay)
{
	ledger->wake_delay = MIN(ledger->wake_delay + delay, MAX_WAKE_DELAY);
}

void switch_ledger_place_delay(struct switch_ledger *ledger, struct span delay)
{
	backlog_split(&ledger->account.backlog, delay, &ledger->wake_delay);
}

void switch_ledger_lose(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	if (ledger->wait_known)
		account_pay(account, account->wait_stack, PHASE_BLOCKED, &account->wait_owed, 0);
	int64_t lost = MAX(time - account->until, 0) + owed_take(&account->wait_owed, 0);
	account->until = ledger->phase_start = MAX(time, account->until);
	account_charge(account, account->accounting->lost, 0, lost, account_latest(account, lost));
	account->phase = PHASE_UNKNOWN;
	ledger->wait_known = false;
	ledger->peeked_stack = NULL;
}

void switch_ledger_sample(struct switch_ledger *ledger, int64_t time, const struct stack *stack)
{
	struct account *account = &ledger->account;
	advance(ledger, time);
	assume_running(ledger);
	int64_t period = account->period;
	int64_t cpu = account->cpu_owed;
	if (account->kernel_hidden) {
		cpu = MIN(cpu, period + ledger->cpu_credit);
		ledger->cpu_credit =
			MIN(ledger->cpu_credit + period - cpu, JITTER_PERIODS * period);
	}
	// Time goes to the nearer sample. All to the later one would shift every function's time.
	int64_t earlier = account->running_stack ? cpu / 2 : 0;
	int64_t hidden = account->cpu_owed - cpu;
	if (hidden > JITTER_PERIODS * period) {
		// What has been owed for longer was spent in the kernel.
		struct span span = account_latest(account, cpu);
		account->cpu_owed = hidden;
		account_charge(account, account->running_stack, earlier, 0,
			       (struct span){ span.start, span.start + earlier });
		account_charge(account, stack, cpu - earlier, 0,
			       account_latest(account, cpu - earlier));
	} else {
		account_pay(account, account->running_stack, PHASE_RUNNING, &account->cpu_owed,
			    account->cpu_owed - earlier);
		account_pay(account, stack, PHASE_RUNNING, &account->cpu_owed, hidden);
	}
	account->running_stack = stack;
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

void switch_ledger_peek_at(struct switch_ledger *ledger, int64_t time, const struct stack *stack,
			   uint64_t place)
{
	if (stack) {
		mixed_waits_learn(&ledger->mixed_waits, stack, place);
		switch_ledger_peek(ledger, time, stack);
		return;
	}
	// It counts towards the shares, but names no wait: by @time the thread may be in another.
	const struct stack *like = mixed_waits_recall(&ledger->mixed_waits, place);
	if (like && switch_ledger_mixes_waits(ledger) && !ledger->leaves_sampled)
		mixed_waits_observe(&ledger->mixed_waits, like, PEEK_WEIGHT);
}

void switch_ledger_woken(struct switch_ledger *ledger, int64_t time)
{
	if (ledger->account.phase != PHASE_RUNNING && !is_woken(ledger))
		ledger->woken_by = time;
}

static void flush_waits(struct switch_ledger *ledger, int64_t keep)
{
	struct account *account = &ledger->account;
	for (size_t i = 0; !ledger->classes_are_empty && i < LENGTH_CLASSES; i++) {
		ledger->waits[i].count = 0;
		if (ledger->waits[i].owed <= keep)
			continue;
		// The nearest class that has a stack, if the time is too little to have been hit.
		const struct stack *stack = account->accounting->wait_unsampled;
		for (size_t distance = LENGTH_CLASSES;
		     ledger->waits[i].owed <= account_patience(account) && distance--;) {
			if (i >= distance && ledger->waits[i - distance].stack)
				stack = ledger->waits[i - distance].stack;
			else if (i + distance < LENGTH_CLASSES && ledger->waits[i + distance].stack)
				stack = ledger->waits[i + distance].stack;
		}
		account_pay(account, stack, PHASE_BLOCKED, &ledger->waits[i].owed, keep);
	}
}

static void charge_ended_waits(struct switch_ledger *ledger)
{
	for (size_t i = 0; i < ENDED_WAITS && ledger->ended[i].stack; i++) {
		account_pay(&ledger->account, ledger->ended[i].stack, PHASE_BLOCKED,
			    &ledger->ended[i].time, 0);
		ledger->ended[i] = (struct ended_waits){ 0 };
	}
}

// Preemptions that were not sampled wait for one that is, if @more_will_come.
static void flush_preemptions(struct switch_ledger *ledger, bool more_will_come)
{
	struct account *account = &ledger->account;
	const struct accounting *accounting = account->accounting;
	if (account->ready_owed)
		account_pay(account,
			    ledger->left_stack
				    ? stacks_queued(accounting->stacks, ledger->left_stack)
				    : accounting->ready,
			    PHASE_PREEMPTED, &account->ready_owed, 0);
	for (size_t i = 0; !more_will_come && !ledger->classes_are_empty && i < LENGTH_CLASSES;
	     i++) {
		struct length_class *class = &ledger->preemptions[i];
		if (class->owed)
			account_pay(account, class->stack ? class->stack : accounting->ready,
				    PHASE_PREEMPTED, &class->owed, 0);
	}
}

static void flush_cpu(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	// A hypervisor that takes the CPU away leaves the same gap in the samples as the kernel
	// does.
	if (account->kernel_hidden && account->running_stack && ledger->out_of_kernel) {
		if (account->cpu_owed > account_patience(account))
			account_pay(account, account->running_stack, PHASE_RUNNING,
				    &account->cpu_owed, 0);
	} else {
		int64_t owed = account->cpu_owed;
		account_flush_cpu(account);
		ledger->seen_in_kernel |= account->kernel_hidden && account->cpu_owed < owed;
	}
	ledger->out_of_kernel = false;
}

static bool classes_owe(const struct switch_ledger *ledger)
{
	for (size_t i = 0; i < LENGTH_CLASSES; i++) {
		if (ledger->waits[i].owed || ledger->preemptions[i].owed)
			return true;
	}
	return false;
}

void switch_ledger_flush(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	const struct accounting *accounting = account->accounting;
	int64_t patience = account_patience(account);
	advance(ledger, time);
	flush_cpu(ledger);
	flush_preemptions(ledger, ledger->leaves_sampled);
	// A thread that has been woken keeps its time until the delay is known. One of which
	// nothing is known yet may turn out to be running.
	if (ledger->wait_known && !is_woken(ledger))
		account_pay(account, account->wait_stack, PHASE_BLOCKED, &account->wait_owed, 0);
	else if ((account->phase != PHASE_UNKNOWN && !is_woken(ledger)) ||
		 (account->phase == PHASE_UNKNOWN && account->wait_owed > SECOND &&
		  !accounting->peeks_behind && !ledger->peeked_stack))
		account_pay(account, accounting->wait_unsampled, PHASE_BLOCKED, &account->wait_owed,
			    patience);
	wake_delay_share(account, &ledger->wake_delay, ledger->ended, ledger->waits);
	flush_waits(ledger, patience);
	charge_ended_waits(ledger);
	ledger->classes_are_empty = ledger->classes_are_empty || !classes_owe(ledger);
}

// On average, half a period follows the last sample.
static void close_cpu(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	const struct accounting *accounting = account->accounting;
	const struct stack *last = account->running_stack;
	if (account->kernel_hidden &&
	    (ledger->seen_in_kernel || (!last && account->cpu_owed > account->period)))
		account_pay(account, accounting->kernel, PHASE_RUNNING, &account->cpu_owed,
			    last ? account->period / 2 : 0);
	account_pay(account, last ? last : accounting->cpu_unsampled, PHASE_RUNNING,
		    &account->cpu_owed, 0);
}

static void share_waits(struct switch_ledger *ledger)
{
	struct account *account = &ledger->account;
	struct shared_waits *shared = &account->accounting->shared_waits;
	const struct stack *own =
		account->wait_stack ? account->wait_stack : account->running_stack;
	for (size_t i = 0; own && i < LENGTH_CLASSES; i++) {
		struct length_class *class = &ledger->waits[i];
		const struct stack *stack = class->owed ? shared_waits_find(shared, i, own) : NULL;
		if (stack)
			account_pay(account, stack, PHASE_BLOCKED, &class->owed, 0);
		else if (class->stack)
			shared_waits_add(shared, i, class->stack);
	}
}

void switch_ledger_close(struct switch_ledger *ledger, int64_t time)
{
	struct account *account = &ledger->account;
	advance(ledger, time);
	// schedstat counts a delay only once it is over.
	if (is_woken(ledger)) {
		const struct stack *wait = ledger->wait_known ? account->wait_stack : NULL;
		int64_t delay = MIN(MAX(account->until - ledger->woken_by, 0), account->wait_owed);
		account->wait_owed -= delay;
		account_charge(account, stacks_queued(account->accounting->stacks, wait), 0, delay,
			       account_latest(account, delay));
	}
	if (account->phase == PHASE_PREEMPTED)
		end_preemption(ledger);
	else if (account->phase != PHASE_RUNNING)
		end_wait(ledger);
	flush_cpu(ledger);
	close_cpu(ledger);
	flush_preemptions(ledger, false);
	wake_delay_share(account, &ledger->wake_delay, ledger->ended, ledger->waits);
	share_waits(ledger);
	flush_waits(ledger, 0);
	charge_ended_waits(ledger);
}
