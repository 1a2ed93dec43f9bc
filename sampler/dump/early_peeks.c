#include "sampler/dump/early_peeks.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/side_thread.h"

#define MIN_THREADS 64
#define MIN_DESCRIPTORS 256

// Each begun peek holds a descriptor, and the kernel takes milliseconds to make room beyond 64.
#define GROUP_SIZE 3
#define GROUPS_AHEAD 12

struct group {
	size_t count;
	struct dumped_thread *threads[GROUP_SIZE];
	struct peek_start starts[GROUP_SIZE];
};

// There is no lock, since the side thread may lose its CPU at any time.
struct early_peeks {
	struct gathering *gathering;
	peek_finisher *finish;
	atomic_size_t next_thread;
	struct group ring[GROUPS_AHEAD]; // From the side thread.
	atomic_size_t begun;
	size_t finished;
	sem_t room;
};

static bool begin_peek(struct dumped_thread *dumped, struct peek_start *ret)
{
	struct task *task = &dumped->task;
	struct schedstat before;
	if (dumped->stat.state == 'R')
		return false;
	task_keep_open(task);
	bool blocked = task_read_schedstat(task, &before) && peek_begin(task, &before, ret) &&
		       !ret->call.running;
	close_fd(&task->syscall_fd);
	if (!blocked)
		task_close(task);
	return blocked;
}

// False if no thread is left, or no time.
static bool begin_group(struct early_peeks *peeks, struct group *ret)
{
	struct dumped_thread *threads = peeks->gathering->threads;
	size_t first = atomic_fetch_add(&peeks->next_thread, GROUP_SIZE);
	if (first >= arrlenu(threads) || clock_now() > peeks->gathering->deadline)
		return false;
	ret->count = 0;
	for (size_t i = first; i < MIN(first + GROUP_SIZE, arrlenu(threads)); i++) {
		if (begin_peek(&threads[i], &ret->starts[ret->count]))
			ret->threads[ret->count++] = &threads[i];
	}
	return true;
}

static void finish_group(const struct early_peeks *peeks, const struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		if (clock_now() <= peeks->gathering->deadline)
			peeks->finish(peeks->gathering, group->threads[i], &group->starts[i]);
		task_close(&group->threads[i]->task);
	}
}

static void *fill_ring(void *argument)
{
	struct early_peeks *peeks = argument;
	while (sem_wait(&peeks->room) == 0 &&
	       begin_group(peeks, &peeks->ring[peeks->begun % GROUPS_AHEAD]))
		peeks->begun++;
	return NULL;
}

static void drain_ring(struct early_peeks *peeks)
{
	while (peeks->finished < peeks->begun) {
		finish_group(peeks, &peeks->ring[peeks->finished++ % GROUPS_AHEAD]);
		sem_post(&peeks->room);
	}
}

static cpu_set_t cpus_in_use(const struct gathering *gathering)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	vec_each(dumped, gathering->threads) {
		if (dumped->stat.state == 'R')
			CPU_SET((size_t)dumped->stat.cpu, &cpus);
	}
	return cpus;
}

void gathering_peek_early(struct gathering *gathering, peek_finisher *finish)
{
	if (arrlen(gathering->threads) < MIN_THREADS || descriptor_limit() < MIN_DESCRIPTORS)
		return;
	struct early_peeks peeks = { .gathering = gathering, .finish = finish };
	sem_init(&peeks.room, 0, GROUPS_AHEAD);
	struct side_thread side = { 0 };
	cpu_set_t busy = cpus_in_use(gathering);
	if (arrlen(gathering->threads) >= SIDE_THREAD_MIN_TASKS)
		side_thread_start(&side, &busy, fill_ring, &peeks);
	for (struct group own; begin_group(&peeks, &own); drain_ring(&peeks))
		finish_group(&peeks, &own);
	// The side thread may be waiting for room, only to find that nothing is left.
	sem_post(&peeks.room);
	side_thread_join(&side);
	drain_ring(&peeks);
	sem_destroy(&peeks.room);
}
