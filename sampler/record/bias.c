#include "sampler/record/bias.h"

#define PROMISED_PERCENT 3
#define NOISE_PERIODS 3 // Less than this is lost in the scatter of a few samples.

static const char *explain(enum bias_cause cause, bool with_perf)
{
	switch (cause) {
	case BIAS_KERNEL_HIDDEN:
		return "time in the kernel is under [kernel], not under its callers; run as root, "
		       "or with --sampler=ptrace";
	case BIAS_SHORT_LIVES:
		return "many threads end after only a few samples; raise -F";
	case BIAS_NOT_SAMPLED:
		return with_perf ? "some CPU time was not sampled; raise -F"
				 : "some CPU time was not sampled; run as root, or allow perf";
	case BIAS_SHORT_WAITS:
		return "many waits ended before their stack was read; raise -F";
	case BIAS_FREQUENT_WAITS:
		return "threads wait so often that the code after a wait gets some of its time; "
		       "give them more work between waits";
	case BIAS_SHORT_RUNS:
		return "threads wait again so soon that ptrace misses the code after a wait; "
		       "allow perf, or let livestack use their CPUs";
	case BIAS_SHORT_SLEEPS:
		return "short sleeps and other short waits get some of each other's time; "
		       "add them up, or run as root and allow perf";
	case BIAS_UNLIKE_SLEEPS:
		return "long sleeps get some of the time of short ones; add them up, or allow perf";
	case BIAS_LOST_RECORDS:
	case BIAS_CAUSES:
		break;
	}
	return "perf's buffer overflowed; lower -F";
}

static void count_label(struct bias *bias, const struct thread_table *table,
			const struct charge *charge)
{
	const struct accounting *accounting = table->accounting;
	const struct stack *label = charge->stack;
	int64_t time = charge->weight.wall;
	if (label == accounting->kernel && table->kernel_hidden)
		bias->misplaced[BIAS_KERNEL_HIDDEN] += charge->weight.cpu;
	else if (label == accounting->cpu_unsampled)
		bias->misplaced[BIAS_NOT_SAMPLED] += time;
	else if (label == accounting->lost)
		bias->misplaced[BIAS_LOST_RECORDS] += time;
	else if (label->state == STACK_BLOCKED)
		bias->misplaced[BIAS_SHORT_WAITS] += time;
}

static int64_t time_asleep(const struct thread_table *table, int64_t since, int64_t now)
{
	int64_t time = 0;
	hash_each(thread, table->threads) {
		const struct account *account = &thread->ledger.account;
		if (thread->selected && account->phase == PHASE_BLOCKED && account->wait_stack &&
		    account->wait_stack->kind != STACK_LABEL && thread->active_at < since)
			time += now - since;
	}
	return table->accounting->cpu_only ? 0 : time;
}

const char *bias_review(struct bias *bias, const struct thread_table *table, bool with_perf,
			int64_t now)
{
	int64_t batch_total = 0;
	vec_each(charge, table->accounting->charges) {
		batch_total += charge->weight.wall;
		if (charge->stack->kind == STACK_LABEL)
			count_label(bias, table, charge);
	}
	bias->total +=
		batch_total - time_asleep(table, MAX(bias->reviewed_at, table->begun_at), now);
	bias->reviewed_at = now;
	bias->misplaced[BIAS_FREQUENT_WAITS] = table->accounting->wait_errors.blind;
	bias->misplaced[BIAS_SHORT_RUNS] = table->accounting->wait_errors.outrun;
	if (!table->accounting->cpu_only) {
		bias->misplaced[BIAS_SHORT_SLEEPS] = table->accounting->wait_errors.mixed_up;
		bias->misplaced[BIAS_UNLIKE_SLEEPS] = table->accounting->wait_errors.skewed;
	}
	// The causes hit different functions, so they do not add up.
	enum bias_cause worst = 0;
	for (enum bias_cause cause = 0; cause < BIAS_CAUSES; cause++)
		worst = bias->misplaced[cause] > bias->misplaced[worst] ? cause : worst;
	int64_t tolerated = MAX(bias->total / 100 * PROMISED_PERCENT,
				NOISE_PERIODS * table->accounting->period);
	return bias->misplaced[worst] > tolerated ? explain(worst, with_perf) : NULL;
}
