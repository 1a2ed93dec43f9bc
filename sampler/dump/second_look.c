#include "sampler/dump/second_look.h"

#include <poll.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define CONFIRMATION_TIME (100 * MILLISECOND)
#define RETURN_CPU_TIME (50 * MILLISECOND) // Much more than it takes to restart a call.

// Whether the thread is blocked where it was captured. If so, it has had @slices.
static bool is_in_place(const struct dumped_thread *dumped, uint64_t *slices, bool *running)
{
	struct schedstat before;
	struct schedstat after;
	struct task_syscall call;
	*running = false;
	if (!task_read_schedstat(&dumped->task, &before) ||
	    !task_read_syscall(&dumped->task, &call) || !task_read_schedstat(&dumped->task, &after))
		return false;
	*slices = after.slices;
	// On its way back into a call, it may also wait for a page.
	*running = call.running || before.slices != after.slices ||
		   (call.number < 0 && dumped->call.number >= 0);
	return !*running && call.sp == dumped->call.sp &&
	       (call.number < 0 || call.arguments[0] == dumped->call.arguments[0]);
}

// The same, but a thread that we have stopped is given time to get back.
static bool await_place(const struct gathering *gathering, const struct dumped_thread *dumped,
			uint64_t *slices)
{
	struct schedstat first = { 0 };
	task_read_schedstat(&dumped->task, &first);
	int64_t patience = clock_now() + (gathering->deadline - clock_now()) / 2;
	for (bool running; !is_in_place(dumped, slices, &running); poll(NULL, 0, 1)) {
		struct schedstat now;
		if (!running || !dumped->stops || clock_now() > patience ||
		    !task_read_schedstat(&dumped->task, &now) ||
		    now.running - first.running > RETURN_CPU_TIME)
			return false;
	}
	return true;
}

void gathering_await_rest(struct gathering *gathering)
{
	vec_each(dumped, gathering->threads) {
		uint64_t slices;
		if (!dumped->stops)
			continue;
		bool resting = !dumped->call.running && await_place(gathering, dumped, &slices);
		pthread_mutex_lock(gathering->lock);
		dumped->thread->progress.last_slices = resting ? slices : 0;
		pthread_mutex_unlock(gathering->lock);
	}
}

struct suspect {
	struct dumped_thread *dumped;
	struct deadlock *cycle;
	uint64_t slices;
	bool cleared;
};

static struct suspect *list_suspects(struct gathering *gathering, struct deadlock *cycles)
{
	struct suspect *suspects = NULL;
	vec_each(cycle, cycles) {
		vec_each(tid, cycle->tids) {
			ptrdiff_t index = snapshot_find_thread(gathering->snapshot, *tid) -
					  gathering->snapshot->threads;
			arrput(suspects, ((struct suspect){ .dumped = &gathering->threads[index],
							    .cycle = cycle }));
		}
	}
	return suspects;
}

static void forget_owner(struct gathering *gathering, struct dumped_thread *dumped)
{
	pthread_mutex_lock(gathering->lock);
	wait_forget_owner(&dumped->thread->wait);
	pthread_mutex_unlock(gathering->lock);
}

// A lock may have changed hands between a thread's capture and the reading of its owner.
static void check_owner(struct gathering *gathering, struct suspect *suspect)
{
	struct dumped_thread *dumped = suspect->dumped;
	const struct wait *wait = &dumped->thread->wait;
	struct wait now = wait_describe(gathering->waits, gathering->process, &dumped->task,
					&dumped->call, &dumped->thread->trace);
	suspect->cleared |= now.kind != wait->kind || now.owner != wait->owner;
	if (suspect->cleared)
		forget_owner(gathering, dumped);
}

static bool has_rested(const struct suspect *suspect)
{
	uint64_t slices;
	bool running;
	return is_in_place(suspect->dumped, &slices, &running) && slices == suspect->slices;
}

// Returns whether any cycle is left.
static bool drop_cleared(struct suspect *suspects)
{
	vec_each(suspect, suspects) {
		if (suspect->cleared)
			arrfree(suspect->cycle->tids);
	}
	vec_each(suspect, suspects) {
		if (suspect->cycle->tids)
			return true;
	}
	return false;
}

// Every owner is read after all first looks and before all second ones, so all held at once.
static void examine(struct gathering *gathering, struct suspect *suspects)
{
	vec_each(suspect, suspects)
		suspect->cleared = !await_place(gathering, suspect->dumped, &suspect->slices);
	vec_each(suspect, suspects)
		check_owner(gathering, suspect);
	if (!drop_cleared(suspects))
		return;
	struct timespec pause =
		clock_timespec(MIN(CONFIRMATION_TIME, (gathering->deadline - clock_now()) / 2));
	nanosleep(&pause, NULL);
	vec_each(suspect, suspects)
		suspect->cleared |= !has_rested(suspect);
	drop_cleared(suspects);
}

// A thread that has got its lock since its capture would seem to wait for itself.
static void check_self_owners(struct gathering *gathering)
{
	vec_each(dumped, gathering->threads) {
		const struct wait *wait = &dumped->thread->wait;
		if (wait->owner_state != OWNER_THREAD || wait->owner != dumped->task.tid)
			continue;
		struct suspect suspect = { .dumped = dumped };
		suspect.cleared = !await_place(gathering, dumped, &suspect.slices);
		check_owner(gathering, &suspect);
		if (!has_rested(&suspect))
			forget_owner(gathering, dumped);
	}
}

void gathering_confirm_deadlocks(struct gathering *gathering)
{
	check_self_owners(gathering);
	struct deadlock *cycles = snapshot_find_cycles(gathering->snapshot);
	struct suspect *suspects = list_suspects(gathering, cycles);
	examine(gathering, suspects);
	arrfree(suspects);
	pthread_mutex_lock(gathering->lock);
	vec_each(cycle, cycles) {
		if (cycle->tids)
			arrput(gathering->snapshot->deadlocks, *cycle);
	}
	pthread_mutex_unlock(gathering->lock);
	arrfree(cycles);
}
