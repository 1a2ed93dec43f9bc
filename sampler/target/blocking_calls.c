#include "sampler/target/blocking_calls.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define ADD_WORKERS_AFTER (20 * MILLISECOND) // In which no call has ended.
#define MAX_WORKERS 1024
#define WORKER_STACK_BYTES ((size_t)512 << 10)

// The last of the caller and the workers to leave frees it.
struct queue {
	struct blocking_call **calls;
	atomic_size_t taken, ended, holds;
	pthread_mutex_t lock;
	pthread_cond_t all_ended;
};

static void queue_drop(struct queue *queue)
{
	if (--queue->holds)
		return;
	arrfree(queue->calls);
	free(queue);
}

static struct blocking_call *take_call(struct queue *queue)
{
	size_t index = queue->taken++;
	return index < arrlenu(queue->calls) ? queue->calls[index] : NULL;
}

static void make_calls(struct queue *queue)
{
	for (struct blocking_call *call; (call = take_call(queue));) {
		call->function(call->argument);
		call->under_way = false;
		if (++queue->ended < arrlenu(queue->calls))
			continue;
		pthread_mutex_lock(&queue->lock);
		pthread_cond_signal(&queue->all_ended);
		pthread_mutex_unlock(&queue->lock);
	}
}

static void *work(void *queue)
{
	make_calls(queue);
	queue_drop(queue);
	return NULL;
}

// Returns how many were started.
static size_t add_workers(struct queue *queue, size_t count)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
	size_t started = 0;
	queue->holds += count;
	for (pthread_t thread;
	     started < count && !pthread_create(&thread, &attributes, work, queue);)
		started++;
	queue->holds -= count - started;
	pthread_attr_destroy(&attributes);
	return started;
}

// Where one call blocks, many often do, so the workers double each time.
static void supervise(struct queue *queue, size_t workers, int64_t patience)
{
	size_t count = arrlenu(queue->calls);
	int64_t moved_at = clock_now();
	pthread_mutex_lock(&queue->lock);
	for (size_t ended; (ended = queue->ended) < count && clock_now() - moved_at < patience;) {
		clock_cond_wait(&queue->all_ended, &queue->lock, clock_now() + ADD_WORKERS_AFTER);
		size_t left = count - MIN(queue->taken, count);
		size_t wanted = queue->ended > ended ? 0 : MIN(workers, MAX_WORKERS - workers);
		size_t added = add_workers(queue, MIN(wanted, left));
		workers += added;
		if (added || queue->ended > ended)
			moved_at = clock_now();
	}
	pthread_mutex_unlock(&queue->lock);
}

void blocking_calls_make_within(struct blocking_call **calls, int64_t patience)
{
	if (!calls)
		return;
	struct queue *queue = XCNEW(struct queue);
	queue->calls = calls;
	queue->holds = 1;
	pthread_mutex_init(&queue->lock, NULL);
	clock_cond_init(&queue->all_ended);
	int64_t now = clock_now();
	vec_each(call, calls) {
		(*call)->started_at = now;
		(*call)->under_way = true;
	}
	// Under a limit on processes, calls that may freeze are better than none.
	if (add_workers(queue, 1))
		supervise(queue, 1, patience);
	else
		make_calls(queue);
	// Those that found no worker are not made.
	for (struct blocking_call *call; (call = take_call(queue));)
		call->under_way = false;
	queue_drop(queue);
}
