#include "ui/list/looks.h"

#include "resolve/base/scoped.h"
#include "ui/live/background_job.h"

#define IDLE_INTERVAL (5 * SECOND) // Between looks at a process that runs now and then.
#define TRUSTED_FOR (10 * SECOND)
#define MAX_LEFT_BEHIND 16
#define CLOSING_PATIENCE (200 * MILLISECOND)

// While its job runs, the locator and both vectors are the job's.
struct look {
	struct background_job job;
	struct locator *locator;
	struct listed_process *processes; // Without their commands.
	struct where **results;
	uint64_t listing;
	pid_t held_up_by;
};

static bool is_same_kind(const struct where *where, const struct process_activity *now)
{
	return activity_is_busy(&where->of) == activity_is_busy(now) &&
	       where->of.stuck_tid == now->stuck_tid &&
	       (where->of.state == 'T') == (now->state == 'T');
}

// What was found for the last listing may stand until the look for this one has ended.
static bool still_holds(const struct looks *looks, const struct where *where,
			const struct process_activity *now)
{
	if (strcmp(where->of.name.text, now->name.text) != 0)
		return false;
	if (where->listing + 1 >= looks->listing)
		return true;
	return is_same_kind(where, now) && (where->of.cpu_time == now->cpu_time ||
					    (!where->is_for_lock && !now->stuck_tid &&
					     clock_now() - where->looked_at < TRUSTED_FOR));
}

static struct where *find_where(const struct looks *looks, uint64_t key)
{
	struct where *where;
	HASH_FIND(hh, looks->found, &key, sizeof(key), where);
	return where;
}

const struct where *looks_find(const struct looks *looks, const struct listed_process *process)
{
	const struct where *where = find_where(looks, listed_process_key(process));
	return where && where->brief && still_holds(looks, where, &process->activity) ? where
										      : NULL;
}

static void forget(struct looks *looks, struct where *where)
{
	HASH_DEL(looks->found, where);
	where_destroy(where);
}

void looks_note_listing(struct looks *looks, const struct listing *listing)
{
	looks->listing++;
	hash_each(where, looks->found) {
		const struct listed_process *process = listing_find(listing, where->pid);
		if (!process || listed_process_key(process) != where->key ||
		    !still_holds(looks, where, &process->activity))
			forget(looks, where);
	}
}

bool looks_are_held_up_by(const struct looks *looks, const struct listed_process *process)
{
	vec_each(look, looks->left_behind) {
		if ((*look)->held_up_by == process->pid)
			return true;
	}
	return false;
}

static bool needs_look(const struct looks *looks, const struct listed_process *process,
		       bool is_selected)
{
	const struct process_activity *activity = &process->activity;
	if (activity->is_kernel_thread || activity_has_exited(activity) || process->is_being_read ||
	    looks_are_held_up_by(looks, process))
		return false;
	const struct where *where = find_where(looks, listed_process_key(process));
	if (!where || where->listing == looks->listing)
		return !where;
	bool has_run = where->of.cpu_time != activity->cpu_time;
	if (where->is_unfinished || !is_same_kind(where, activity) || activity_is_busy(activity) ||
	    (has_run && (is_selected || where->is_for_lock || activity->stuck_tid)))
		return true;
	// A lock can change hands while its waiter sleeps.
	return (has_run || where->is_for_lock) && clock_now() - where->looked_at >= IDLE_INTERVAL;
}

struct candidate {
	uint64_t order; // The lowest goes first.
	const struct listed_process *process;
};

// The selected one, then busy and stuck ones, then the rest. Among each, the longest unseen leads.
static struct listed_process *choose(const struct looks *looks,
				     const struct listed_process *const *on_view,
				     const struct listed_process *selected)
{
	struct candidate *candidates = NULL;
	for (size_t i = 0; i < arrlenu(on_view); i++) {
		const struct listed_process *process = on_view[i];
		if (!needs_look(looks, process, process == selected))
			continue;
		const struct where *where = find_where(looks, listed_process_key(process));
		bool is_notable =
			activity_is_busy(&process->activity) || process->activity.stuck_tid;
		uint64_t rank = process == selected ? 0 : is_notable ? 1 : 2;
		uint64_t order = rank << 62 | (where ? where->listing : 0) << 16 | (uint16_t)i;
		arrput(candidates, ((struct candidate){ order, process }));
	}
	vec_sort(candidates, compare_leading_key);
	struct listed_process *chosen = NULL;
	vec_each(candidate, candidates) {
		arrput(chosen, *candidate->process);
		arrlast(chosen).command = NULL;
	}
	arrfree(candidates);
	return chosen;
}

static void run(void *argument)
{
	struct look *look = argument;
	struct whereabouts *all = locator_look(look->locator, look->processes);
	vec_each(found, all) {
		arrput(look->results, where_describe(found));
		error_destroy(found->refusal);
	}
	arrfree(all);
}

// False if its thread is still at work, or one that reads names for it.
static bool look_try_destroy(struct look *look, int64_t patience)
{
	if (!background_job_settle(&look->job, patience) || !locator_try_destroy(look->locator))
		return false;
	vec_each(where, look->results)
		where_destroy(*where);
	arrfree(look->results);
	arrfree(look->processes);
	free(look);
	return true;
}

static void sweep_left_behind(struct looks *looks)
{
	for (size_t i = arrlenu(looks->left_behind); i--;) {
		struct look *look = looks->left_behind[i];
		if (background_job_settle(&look->job, 0))
			look->held_up_by = 0;
		if (look_try_destroy(look, 0))
			arrdelswap(looks->left_behind, i);
	}
}

static void replace_if_unfit(struct looks *looks)
{
	struct look *look = looks->current;
	if (!look)
		return;
	look->held_up_by = look->job.running ? locator_stuck_on(look->locator) : 0;
	if (!look->held_up_by && (look->job.running || !locator_is_worn(look->locator)))
		return;
	locator_interrupt(look->locator, true);
	arrput(looks->left_behind, TAKE(looks->current));
}

bool looks_start(struct looks *looks, const struct listed_process *const *on_view,
		 const struct listed_process *selected)
{
	replace_if_unfit(looks);
	sweep_left_behind(looks);
	if (arrlen(looks->left_behind) >= MAX_LEFT_BEHIND ||
	    (looks->current && looks->current->job.running))
		return false;
	if (!looks->current) {
		looks->current = XCNEW(struct look);
		looks->current->locator = locator_create();
	}
	// Even with no process to look at, since the locator then closes what it needs no more.
	struct look *look = looks->current;
	arrfree(look->processes);
	look->processes = choose(looks, on_view, selected);
	look->listing = looks->listing;
	locator_interrupt(look->locator, false);
	background_job_start(&look->job, run, look);
	return true;
}

int looks_fd(const struct looks *looks)
{
	return looks->current ? background_job_fd(&looks->current->job) : -1;
}

bool looks_collect(struct looks *looks)
{
	struct look *look = looks->current;
	if (!look || !background_job_finish(&look->job, 0))
		return false;
	bool is_news = false;
	vec_each(result, look->results) {
		struct where *where = *result;
		struct where *earlier = find_where(looks, where->key);
		if (earlier)
			forget(looks, earlier);
		where->listing = look->listing;
		HASH_ADD(hh, looks->found, key, sizeof(where->key), where);
		is_news = true;
	}
	arrfree(look->results);
	return is_news;
}

void looks_interrupt(struct looks *looks)
{
	if (looks->current)
		locator_interrupt(looks->current->locator, true);
}

bool looks_try_release(struct looks *looks)
{
	looks_interrupt(looks);
	sweep_left_behind(looks);
	if (arrlen(looks->left_behind) ||
	    (looks->current && !look_try_destroy(looks->current, CLOSING_PATIENCE)))
		return false;
	arrfree(looks->left_behind);
	hash_release(looks->found, where_destroy);
	return true;
}
