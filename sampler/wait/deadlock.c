#include "sampler/wait/deadlock.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define MAX_SHORT_LOOKS 3

struct node {
	uint64_t tid;
	pid_t blocker;
	void *thread;
	bool polls; // It wakes now and then, but cannot go on while its blocker does not run.
	bool retries; // The same, but so seldom that it is asleep all through a short look.
	uint64_t slices;
	const struct node *reached_from; // The start of the walk that first came here.
	size_t deadlock; // The one that it leads to, counted from 1; or 0.
};

static struct node *next_of(struct node *nodes, const struct node *node)
{
	struct node *next = vec_floor(nodes, (uint64_t)node->blocker);
	return next && next->tid == (uint64_t)node->blocker ? next : NULL;
}

static struct deadlock list_cycle(struct node *nodes, struct node *member, size_t number)
{
	struct node *lowest = member;
	for (; !member->deadlock; member = next_of(nodes, member)) {
		member->deadlock = number;
		lowest = MIN(lowest, member);
	}
	struct deadlock deadlock = { 0 };
	member = lowest;
	do {
		arrput(deadlock.tids, (pid_t)member->tid);
		member = next_of(nodes, member);
	} while (member != lowest);
	return deadlock;
}

static void walk(struct node *nodes, struct node *start, struct deadlock **deadlocks)
{
	struct node *end = start;
	for (; end && !end->reached_from; end = next_of(nodes, end))
		end->reached_from = start;
	if (end && end->reached_from == start) {
		struct deadlock found = list_cycle(nodes, end, arrlenu(*deadlocks) + 1);
		arrput(*deadlocks, found);
	}
	if (!end || !end->deadlock)
		return;
	for (struct node *node = start; !node->deadlock; node = next_of(nodes, node)) {
		node->deadlock = end->deadlock;
		(*deadlocks)[end->deadlock - 1].behind++;
	}
}

// The kernel refuses a lock that would close a cycle, which runs back through those who wait for
// @tid. Follow it while there is only one way.
static pid_t last_in_line(const struct waiter *waiters, pid_t tid)
{
	for (size_t left = arrlenu(waiters); left--;) {
		pid_t next = 0;
		vec_each(waiter, waiters) {
			if (!waiter->wait->inherits_priority || wait_blocker(waiter->wait) != tid)
				continue;
			if (next)
				return tid;
			next = waiter->tid;
		}
		if (!next)
			return tid;
		tid = next;
	}
	return tid;
}

enum proof_step {
	FIRST_LOOK,
	READ_OWNER,
	SHORT_LOOK,
	SECOND_LOOK
};

static bool passes(const struct waiter_probe *probe, struct node *node, enum proof_step step)
{
	uint64_t before = node->slices;
	// So it is enough that it is seen waiting once between the others' two looks.
	if (node->polls)
		return step != READ_OWNER ||
		       (probe->is_in_place(probe->context, node->thread, &node->slices) &&
			probe->has_same_owner(probe->context, node->thread));
	if (step == SHORT_LOOK && !node->retries)
		return true;
	if (step == SECOND_LOOK && node->retries)
		return probe->is_in_place(probe->context, node->thread, &node->slices) &&
		       probe->has_same_owner(probe->context, node->thread);
	if (step == READ_OWNER)
		return probe->has_same_owner(probe->context, node->thread);
	return probe->is_in_place(probe->context, node->thread, &node->slices) &&
	       (step == FIRST_LOOK || node->slices == before);
}

// A thread that retries has just woken, so it is unlikely to do that again during another look.
static bool passes_again(const struct deadlock *cycle, struct node *nodes,
			 const struct waiter_probe *probe)
{
	for (enum proof_step step = FIRST_LOOK; step <= SHORT_LOOK; step++) {
		vec_each(tid, cycle->tids) {
			if (!passes(probe, vec_floor(nodes, (uint64_t)*tid), step))
				return false;
		}
	}
	return true;
}

// Drop each set of threads in which one fails @step.
static void check_cycles(struct deadlock **cycles, struct node *nodes,
			 const struct waiter_probe *probe, enum proof_step step)
{
	for (size_t i = arrlenu(*cycles); i--;) {
		bool passed = true;
		bool all_poll = true;
		vec_each(tid, (*cycles)[i].tids) {
			struct node *node = vec_floor(nodes, (uint64_t)*tid);
			passed &= passes(probe, node, step);
			all_poll &= node->polls;
		}
		for (int tries = 0; !passed && step == SHORT_LOOK && tries < MAX_SHORT_LOOKS;
		     tries++)
			passed = passes_again(&(*cycles)[i], nodes, probe);
		if (!passed || all_poll) {
			arrfree((*cycles)[i].tids);
			arrdel(*cycles, i);
		}
	}
}

// Every owner is read after all first looks and before all second ones, so all held at once.
static void prove(struct deadlock **cycles, struct node *nodes, const struct waiter_probe *probe)
{
	check_cycles(cycles, nodes, probe, FIRST_LOOK);
	check_cycles(cycles, nodes, probe, READ_OWNER);
	check_cycles(cycles, nodes, probe, SHORT_LOOK);
	struct timespec pause = clock_timespec(probe->pause);
	if (arrlen(*cycles) && probe->pause > 0)
		nanosleep(&pause, NULL);
	check_cycles(cycles, nodes, probe, SECOND_LOOK);
}

void waiters_prove(struct waiter *waiters, const struct waiter_probe *probe)
{
	struct node *nodes = NULL;
	struct deadlock *singles = NULL;
	vec_each(waiter, waiters) {
		arrput(nodes, ((struct node){ (uint64_t)waiter->tid, .thread = waiter->thread,
					      .retries = waiter->wait->kind == WAIT_MONITOR }));
		arrput(singles, (struct deadlock){ 0 });
		arrput(arrlast(singles).tids, waiter->tid);
	}
	vec_sort(nodes, compare_leading_key);
	prove(&singles, nodes, probe);
	size_t kept = 0;
	vec_each(waiter, waiters) {
		if (kept < arrlenu(singles) && singles[kept].tids[0] == waiter->tid)
			waiters[kept++] = *waiter;
	}
	if (waiters)
		arrdeln(waiters, kept, arrlenu(waiters) - kept);
	deadlocks_free(singles);
	arrfree(nodes);
}

struct deadlock *deadlocks_find(const struct waiter *waiters, const struct waiter_probe *probe)
{
	struct node *nodes = NULL;
	vec_each(waiter, waiters) {
		pid_t blocker = waiter->wait->kind == WAIT_REFUSED_MUTEX
					? last_in_line(waiters, waiter->tid)
					: waiter->blocker ?: wait_blocker(waiter->wait);
		if (blocker)
			arrput(nodes,
			       ((struct node){ (uint64_t)waiter->tid, blocker,
					       .thread = waiter->thread,
					       .polls = waiter->wait->kind == WAIT_GIL,
					       .retries = waiter->wait->kind == WAIT_MONITOR }));
	}
	vec_sort(nodes, compare_leading_key);
	struct deadlock *deadlocks = NULL;
	vec_each(node, nodes)
		walk(nodes, node, &deadlocks);
	if (probe)
		prove(&deadlocks, nodes, probe);
	arrfree(nodes);
	return deadlocks;
}

void deadlocks_free(struct deadlock *deadlocks)
{
	vec_each(deadlock, deadlocks)
		arrfree(deadlock->tids);
	arrfree(deadlocks);
}
