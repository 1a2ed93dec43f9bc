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
	// A condition variable's waiters take turns on two neighbouring words.
	uint64_t slack = wait_kind_polls(dumped->thread->wait.kind) ? 4 : 0;
	return !*running && call.sp == dumped->call.sp &&
	       (call.number < 0 ||
		call.arguments[0] - dumped->call.arguments[0] + slack <= 2 * slack);
}

// The same, but a thread that we have stopped, or that polls, is given time to get back.
static bool await_place(int64_t deadline, const struct dumped_thread *dumped, uint64_t *slices)
{
	struct schedstat first = { 0 };
	task_read_schedstat(&dumped->task, &first);
	int64_t patience = clock_now() + (deadline - clock_now()) / 2;
	for (bool running; !is_in_place(dumped, slices, &running); poll(NULL, 0, 1)) {
		struct schedstat now;
		if (!running || (!dumped->stops && !wait_kind_polls(dumped->thread->wait.kind)) ||
		    clock_now() > patience || !task_read_schedstat(&dumped->task, &now) ||
		    now.running - first.running > RETURN_CPU_TIME)
			return false;
	}
	return true;
}

bool second_look_finds_in_place(struct thread_snapshot *thread, struct task task, int64_t deadline,
				uint64_t *slices)
{
	struct dumped_thread dumped = { thread, task, .call = thread->call,
					.stops = thread->method == CAPTURE_PTRACE };
	return await_place(deadline, &dumped, slices);
}

int64_t second_look_pause(int64_t deadline)
{
	return MIN(CONFIRMATION_TIME, (deadline - clock_now()) / 2);
}

void gathering_await_rest(struct gathering *gathering)
{
	vec_each(dumped, gathering->threads) {
		uint64_t slices;
		if (!dumped->stops)
			continue;
		bool resting =
			!dumped->call.running && await_place(gathering->deadline, dumped, &slices);
		pthread_mutex_lock(gathering->lock);
		dumped->thread->progress.last_slices = resting ? slices : 0;
		pthread_mutex_unlock(gathering->lock);
	}
}

static struct dumped_thread *dumped_of(struct gathering *gathering,
				       const struct thread_snapshot *thread)
{
	return &gathering->threads[thread - gathering->snapshot->threads];
}

static void forget_owner(struct gathering *gathering, struct thread_snapshot *thread)
{
	pthread_mutex_lock(gathering->lock);
	wait_forget_owner(&thread->wait);
	pthread_mutex_unlock(gathering->lock);
}

static bool probe_place(void *gathering, void *thread, uint64_t *slices)
{
	bool in_place = await_place(((struct gathering *)gathering)->deadline,
				    dumped_of(gathering, thread), slices);
	if (!in_place)
		forget_owner(gathering, thread);
	return in_place;
}

// A lock may have changed hands between a thread's capture and the reading of its owner.
static bool probe_owner(void *context, void *waiter)
{
	struct gathering *gathering = context;
	struct thread_snapshot *thread = waiter;
	struct dumped_thread *dumped = dumped_of(gathering, thread);
	struct wait now = wait_describe(gathering->waits, gathering->process, &dumped->task,
					&dumped->call, &thread->trace);
	bool same = now.kind == thread->wait.kind && now.owner == thread->wait.owner;
	if (!same)
		forget_owner(gathering, thread);
	return same;
}

// A thread that has got its lock since its capture would seem to wait for itself.
static void check_self_owner(struct gathering *gathering, struct thread_snapshot *thread)
{
	uint64_t before;
	uint64_t after;
	if (thread->wait.owner_state == OWNER_THREAD && thread->wait.owner == thread->tid &&
	    probe_place(gathering, thread, &before) && probe_owner(gathering, thread) &&
	    probe_place(gathering, thread, &after) && before != after)
		forget_owner(gathering, thread);
}

void gathering_confirm_deadlocks(struct gathering *gathering)
{
	vec_each(thread, gathering->snapshot->threads)
		check_self_owner(gathering, thread);
	struct waiter_probe probe = { probe_place, probe_owner, gathering,
				      second_look_pause(gathering->deadline) };
	struct deadlock *deadlocks = snapshot_find_deadlocks(gathering->snapshot, &probe);
	pthread_mutex_lock(gathering->lock);
	gathering->snapshot->deadlocks = deadlocks;
	pthread_mutex_unlock(gathering->lock);
}
