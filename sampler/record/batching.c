#include "sampler/record/batching.h"

#include "resolve/base/descriptor.h"
#include "sampler/record/admission.h"
#include "sampler/record/events.h"
#include "sampler/record/periods.h"
#include "sampler/record/runtime_polling.h"
#include "sampler/record/stall_finding.h"
#include "sampler/record/stopping.h"
#include "sampler/record/task_polling.h"

static void judge(struct recording *recording, int64_t now)
{
	struct recording_stats *stats = &recording->stats;
	const struct stopping *stopping = &recording->stopping;
	stats->rationed = stopping->withheld > (stopping->made + stopping->withheld) / 10;
	stats->biased =
		bias_review(&recording->bias, &recording->table, recording->perf.stream, now);
	if (!stats->biased)
		stats->biased = aim_score_bias(&stopping->score);
	stats->cpu_quota = throttling_review(&recording->throttling, &recording->processes,
					     recording->accounting.charges, now);
	if (recording->peek_refused && !recording->settings.cpu_only)
		stats->approximate = "blocked threads could not be read";
}

static struct recording_stats take_stats(struct recording *recording, int64_t now)
{
	judge(recording, now);
	struct recording_stats stats = recording->stats;
	stats.pid = recording->processes.first_pid;
	stats.name = recording->processes.first ? recording->processes.first->name
						: recording->processes.first_name;
	if (recording->settings.all) {
		stats.pid = 0;
		stats.name = scope_title(&recording->admission.scope);
	}
	stats.processes = recording->processes.total;
	if (descriptor_shortage())
		stats.warning = descriptor_shortage();
	stats.period = recording->settings.period;
	stats.cpu_only = recording->settings.cpu_only;
	if (!recording->settings.cpu_only)
		stats.samples += (uint64_t)(recording->accounting.blocked_total /
					    recording->settings.period);
	if (!stats.warning)
		stats.warning = recording->stopping.lasting_refusal;
	hash_each(process, recording->processes.all) {
		if (!stats.warning)
			stats.warning = process_jit_problem(process->target);
		if (!stats.warning && space_runtime(process->target->space))
			stats.warning = space_runtime(process->target->space)->note;
	}
	if (!stats.warning)
		stats.warning = admission_describe_refusals(recording);
	return stats;
}

struct batch batching_collect(struct recording *recording, int64_t now, bool last)
{
	struct thread_table *table = &recording->table;
	events_review(recording, now);
	hash_each(thread, table->threads)
		stalls_review(recording, thread, now);
	if (last)
		thread_table_settle(table, now);
	// These read memory and may never return, so they come before anything is handed on.
	runtime_poll_names(recording, now);
	bool has_tasks = !last && task_poll(recording, now);
	struct thread_status *threads = NULL;
	arrsetcap(threads, HASH_COUNT(table->threads) + arrlenu(table->ended));
	hash_each(thread, table->threads) {
		if (!thread->selected)
			continue;
		if (!last)
			ledger_flush(&thread->ledger, now);
		arrput(threads, thread_table_status(thread));
	}
	vec_each(status, table->ended)
		arrput(threads, *status);
	struct recording_stats stats = take_stats(recording, now);
	vec_clear(table->ended);
	stats.elapsed = now - table->begun_at;
	stats.finished = last;
	recording->encoder.origin = table->begun_at;
	periods_cut(recording, threads, &stats);
	struct batch batch =
		batch_encode(&recording->encoder, recording->accounting.charges, threads, stats);
	batch_encode_stalls(&recording->encoder, &batch, recording->stalls.watching.log.stalls);
	vec_clear(recording->stalls.watching.log.stalls);
	if (has_tasks)
		task_publish(recording, &batch);
	vec_clear(recording->accounting.charges);
	arrfree(threads);
	strings_release(&table->ended_commands);
	return batch;
}
