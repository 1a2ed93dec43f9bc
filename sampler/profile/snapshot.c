#include "sampler/profile/snapshot.h"

struct profile_snapshot *profile_snapshot_take(struct profile *profile)
{
	site_table_update(&profile->sites);
	int64_t now = profile->stats.elapsed;
	int64_t recent_start = arrlen(profile->history) ? profile->history[0].start : 0;
	struct profile_snapshot *snapshot = XNEW(struct profile_snapshot);
	*snapshot = (struct profile_snapshot){
		.stats = profile->stats,
		.lengths = { [WINDOW_RECENT] = now - MAX(recent_start, profile->reset_at),
			     [WINDOW_WHOLE] = now - profile->reset_at - profile->stats.unrecorded },
		.was_reset = profile->reset_at,
		.timeline = timeline_copy(&profile->timeline),
		.longest_dropped_stall = profile->stalls.longest_dropped,
		.sums = profile->sums,
		.rate = history_rate(profile->history, now),
		.profile = profile,
		.pin = stack_table_pin(&profile->stacks),
		.holders = 1
	};
	vec_each(past, profile->history) {
		vec_each(charge, past->charges)
			arrput(snapshot->charges[WINDOW_RECENT], *charge);
	}
	arrsetcap(snapshot->charges[WINDOW_WHOLE], arrlenu(profile->times.entries));
	vec_each(entry, profile->times.entries)
		arrput(snapshot->charges[WINDOW_WHOLE],
		       ((struct charge){ entry->thread, entry->stack, entry->weight, { 0 } }));
	vec_each(thread, profile->threads)
		arrput(snapshot->threads, *thread);
	vec_each(summary, profile->tasks)
		arrput(snapshot->tasks, *summary);
	snapshot->stalls = stall_list_copy(&profile->stalls, &snapshot->strings);
	threads_copy_strings(snapshot->threads, &snapshot->strings);
	return snapshot;
}

struct profile_snapshot *profile_snapshot_hold(struct profile_snapshot *snapshot)
{
	snapshot->holders++;
	return snapshot;
}

void profile_snapshot_drop(struct profile_snapshot *snapshot)
{
	if (!snapshot || --snapshot->holders)
		return;
	arrfree(snapshot->charges[WINDOW_RECENT]);
	arrfree(snapshot->charges[WINDOW_WHOLE]);
	arrfree(snapshot->threads);
	arrfree(snapshot->tasks);
	stalls_free(snapshot->stalls);
	timeline_release(&snapshot->timeline);
	strings_release(&snapshot->strings);
	stack_table_unpin(&snapshot->profile->stacks, snapshot->pin);
	free(snapshot);
}

const struct profile_thread *snapshot_thread_by_id(const struct profile_snapshot *snapshot,
						   pid_t tid, uint32_t process)
{
	const struct profile_thread *found = NULL;
	vec_each(thread, snapshot->threads) {
		if (thread->status.tid == tid && snapshot_lists(snapshot, thread) &&
		    (!found || thread->status.process == process))
			found = thread;
	}
	return found;
}
