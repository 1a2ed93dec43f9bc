#include "sampler/record/waits.h"

#include "resolve/base/clock.h"
#include "sampler/wait/deadlock.h"

#define CHECK_INTERVAL (500 * MILLISECOND)
#define COST_FACTOR 100 // Checks take one part in this many of our time.

static struct wait describe(struct recording *recording, const struct recorded_thread *thread)
{
	return wait_describe(recording->wait_reader, thread->process->target, &thread->task,
			     &recording->peek.call, &recording->trace);
}

void waits_note(struct recording *recording, struct recorded_thread *thread, bool unwound)
{
	bool described = recording->wait_reader && unwound;
	if (!described && !recording->settings.kernel)
		return;
	struct wait wait = described ? describe(recording, thread) : thread->wait;
	if (recording->settings.kernel)
		kernel_frames_of_blocked(&thread->task, catalog_strings(recording->stacks.catalog),
					 &recording->kernel_frames);
	if (!peek_is_current(&recording->peek))
		return;
	thread->wait = wait;
	// What differs from one such wait to the next would only multiply the stacks.
	struct wait common = { .kind = wait.kind,
			       .syscall = wait.syscall,
			       .object = wait.brief,
			       .brief = wait.brief,
			       .address = wait.address,
			       .variable = wait.variable };
	thread->wait_top = stacks_add_top(&recording->stacks, recording->kernel_frames,
					  described ? &common : NULL);
}

static bool may_have_owner(const struct recorded_thread *thread)
{
	const struct wait *wait = &thread->status.wait;
	return thread->selected && (wait->owner_state == OWNER_THREAD || wait->kind == WAIT_MUTEX ||
				    wait->kind == WAIT_RWLOCK);
}

// The thread that it waits for as of now, or 0.
static pid_t look_again(struct recording *recording, struct recorded_thread *thread)
{
	struct schedstat stat;
	if (!task_read_schedstat(&thread->task, &stat) ||
	    peek_take(&recording->peek, thread->process->target, &thread->task, &stat,
		      &thread->plan) != PEEK_CAPTURED ||
	    !peek_unwind(&recording->peek, &thread->plan, &recording->trace))
		return 0;
	struct wait wait = describe(recording, thread);
	if (!peek_is_current(&recording->peek))
		return 0;
	// In another wait, the thread's stack is out of date too, and both come with its next peek.
	if (wait.address == thread->status.wait.address)
		thread->status.wait = thread->wait = wait;
	thread->checked_slices = stat.slices;
	return wait_blocker(&wait);
}

// The owners are read once more while none of the threads runs, so all edges hold at one moment.
static bool is_confirmed(struct recording *recording, const pid_t *cycle)
{
	size_t count = arrlenu(cycle);
	for (size_t i = 0; i < count; i++) {
		struct recorded_thread *thread = thread_table_find(&recording->table, cycle[i]);
		uint64_t slices = thread->checked_slices;
		if (look_again(recording, thread) != cycle[(i + 1) % count] ||
		    thread->checked_slices != slices)
			return false;
	}
	vec_each(tid, cycle) {
		const struct recorded_thread *thread = thread_table_find(&recording->table, *tid);
		struct schedstat now;
		if (!task_read_schedstat(&thread->task, &now) ||
		    now.slices != thread->checked_slices)
			return false;
	}
	return true;
}

void waits_check(struct recording *recording, int64_t now)
{
	if (!recording->wait_reader || now < recording->next_wait_check)
		return;
	int64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct wait_edge *edges = NULL;
	hash_each(thread, recording->table.threads) {
		thread->status.deadlocked = false;
		pid_t blocker = may_have_owner(thread) ? look_again(recording, thread) : 0;
		if (blocker)
			arrput(edges, ((struct wait_edge){ thread->task.tid, blocker }));
	}
	struct deadlock *cycles = deadlocks_find(edges);
	recording->stats.deadlocked = recording->stats.behind_deadlock = 0;
	vec_each(cycle, cycles) {
		if (!is_confirmed(recording, cycle->tids))
			continue;
		vec_each(tid, cycle->tids)
			thread_table_find(&recording->table, *tid)->status.deadlocked = true;
		recording->stats.deadlocked += arrlenu(cycle->tids);
		recording->stats.behind_deadlock += cycle->behind;
	}
	deadlocks_free(cycles);
	arrfree(edges);
	int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
	recording->next_wait_check = now + MAX(COST_FACTOR * cost, CHECK_INTERVAL);
}
