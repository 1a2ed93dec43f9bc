#include "sampler/list/locator.h"

#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/namer.h"
#include "sampler/capture/perf_record.h"
#include "sampler/target/refusal.h"

#define LOOK_PACE                                                                                  \
	((struct pace){ .share = 100, .burst = 150 * MILLISECOND, .max_gap = 20 * SECOND })
#define MAX_FRAMES 48
#define MAX_SAMPLED 24 // Processes in one look.
#define MAX_OPEN 64
#define KEPT_OPEN_FOR (10 * SECOND)
#define STUCK_AFTER (2 * SECOND)
#define NAMING_PATIENCE (200 * MILLISECOND)
#define INTERRUPT_CHECK_MS 50
// How many threads are searched for a wait for a lock, in the first process and in any other.
#define THREADS_OF_FIRST 256
#define THREADS_OF_OTHERS 32

struct open_process {
	uint64_t key;
	struct process *process;
	struct cpu_sampler sampler;
	int64_t used_at;
	UT_hash_handle hh;
};

struct locator {
	struct catalog *catalog;
	struct unwinder *unwinder;
	struct debug_search search; // It asks no server.
	struct namer *namer;
	struct wait_search waits;
	struct open_process *open; // A hash map, least recently used first.
	struct pacer pacer;
	int own_event; // Or -1.

	atomic_bool interrupted;
	_Atomic pid_t busy_with;
	_Atomic int64_t busy_since;
};

// The look at one process.
struct visit {
	struct whereabouts where;
	struct open_process *open; // NULL if it was refused.
	bool is_sampled;
};

struct locator *locator_create(void)
{
	struct locator *locator = XCNEW(struct locator);
	locator->catalog = catalog_create();
	locator->unwinder = unwinder_create(locator->catalog,
					    &(struct unwind_settings){ .max_frames = MAX_FRAMES });
	locator->namer = namer_create(&locator->search, false);
	locator->waits.reader = wait_reader_create(locator->catalog);
	locator->own_event = -1;
	return locator;
}

static void open_process_destroy(struct open_process *open)
{
	cpu_sampler_release(&open->sampler);
	process_destroy(open->process);
	free(open);
}

bool locator_try_destroy(struct locator *locator)
{
	if (!namer_wait(locator->namer, 0))
		return false;
	namer_destroy(locator->namer);
	wait_search_release(&locator->waits);
	hash_release(locator->open, open_process_destroy);
	unwinder_destroy(locator->unwinder);
	catalog_destroy(locator->catalog);
	close_fd(&locator->own_event);
	free(locator);
	return true;
}

static void turn_to(struct locator *locator, pid_t pid)
{
	locator->busy_since = clock_now();
	locator->busy_with = pid;
}

pid_t locator_stuck_on(const struct locator *locator)
{
	pid_t pid = locator->busy_with;
	return clock_now() - locator->busy_since > STUCK_AFTER ? pid : 0;
}

void locator_interrupt(struct locator *locator, bool interrupted)
{
	locator->interrupted = interrupted;
}

bool locator_is_worn(struct locator *locator)
{
	return catalog_epoch_is_over(locator->catalog, clock_now());
}

// process_open() would try for a while, in case the refusal is due to an exec.
static struct error *check_access(const struct listed_process *listed)
{
	char path[32];
	char target[1];
	snprintf(path, sizeof(path), "/proc/%d/exe", listed->pid);
	bool is_refused = readlink(path, target, sizeof(target)) < 0 && errno == EACCES;
	return is_refused ? refusal_access(listed->pid, EACCES) : NULL;
}

// Sets neither if the process has exited.
static struct error *open_process(struct locator *locator, const struct listed_process *listed,
				  struct open_process **ret)
{
	uint64_t key = listed_process_key(listed);
	struct open_process *open;
	HASH_FIND(hh, locator->open, &key, sizeof(key), open);
	if (open) {
		HASH_DEL(locator->open, open);
	} else {
		struct process *process = NULL;
		struct error *error = check_access(listed)
					      ?: process_open(listed->pid, locator->catalog,
							      locator->unwinder, &process);
		if (!process_started_at(listed->pid, listed->activity.start_time) ||
		    (error && error->code == ESRCH)) {
			error_destroy(error);
			process_destroy(process);
			return NULL;
		}
		if (error)
			return error;
		open = XNEW(struct open_process);
		*open = (struct open_process){ .key = key, .process = process };
	}
	open->used_at = clock_now();
	HASH_ADD(hh, locator->open, key, sizeof(key), open);
	*ret = open;
	return NULL;
}

static void find_wait(struct locator *locator, struct visit *visit, size_t max_threads)
{
	struct whereabouts *where = &visit->where;
	turn_to(locator, where->process->pid);
	struct error *error =
		wait_search_run(&locator->waits, visit->open->process,
				where->process->activity.stuck_tid, max_threads, &where->waiting);
	if (where->refusal)
		error_destroy(error);
	else
		where->refusal = error;
}

// Returns what could be done within the pace. The caller frees the vector.
static struct visit *begin_visits(struct locator *locator, const struct listed_process *processes)
{
	struct visit *visits = NULL;
	size_t sampled = 0;
	vec_each(listed, processes) {
		const struct process_activity *activity = &listed->activity;
		bool is_first = listed == processes;
		if (locator->interrupted ||
		    (!is_first && !pacer_is_due(&locator->pacer, clock_now())))
			break;
		struct visit visit = { .where.process = listed,
				       .is_sampled = activity_is_busy(activity) };
		if (visit.is_sampled && ++sampled > MAX_SAMPLED)
			continue;
		int64_t cpu_before = clock_thread_cpu();
		turn_to(locator, listed->pid);
		visit.where.refusal = open_process(locator, listed, &visit.open);
		visit.is_sampled &= visit.open != NULL;
		if (visit.open && (!visit.is_sampled || activity->stuck_tid))
			find_wait(locator, &visit, is_first ? THREADS_OF_FIRST : THREADS_OF_OTHERS);
		arrput(visits, visit);
		pacer_charge(&locator->pacer, LOOK_PACE, clock_thread_cpu() - cpu_before);
	}
	return visits;
}

// The kernel patches its own code, and interrupts every CPU, whenever the first event of a thread
// is opened and the last is closed. One on ourselves spares it that.
static void keep_perf_in_use(struct locator *locator)
{
	struct perf_event_attr attr = perf_attr_dummy();
	if (locator->own_event < 0)
		locator->own_event = perf_open(&attr, getpid(), -1);
}

static void start_sampling(struct locator *locator, struct visit *visit)
{
	struct whereabouts *where = &visit->where;
	turn_to(locator, where->process->pid);
	keep_perf_in_use(locator);
	struct error *error = cpu_sampler_start(&visit->open->sampler, visit->open->process,
						where->process->activity.parts);
	if (error) {
		error_destroy(where->refusal);
		where->refusal = error;
	}
}

// Samples are unwound as they come, while the maps are still as they were.
static void take_samples(struct locator *locator, struct visit *visits)
{
	struct pollfd *fds = NULL;
	for (int64_t end = clock_now() + 2 * SAMPLING_TIME;
	     clock_now() < end && !locator->interrupted;) {
		vec_clear(fds);
		vec_each(visit, visits) {
			if (visit->is_sampled)
				cpu_sampler_watch(&visit->open->sampler, &fds);
		}
		if (!arrlen(fds))
			break;
		turn_to(locator, 0);
		poll(fds, arrlenu(fds), INTERRUPT_CHECK_MS);
		vec_each(visit, visits) {
			if (!visit->is_sampled)
				continue;
			turn_to(locator, visit->where.process->pid);
			cpu_sampler_collect(&visit->open->sampler, fds, &locator->waits.trace);
		}
	}
	arrfree(fds);
}

static void sample(struct locator *locator, struct visit *visits)
{
	int64_t cpu_before = clock_thread_cpu();
	vec_each(visit, visits) {
		if (visit->is_sampled)
			start_sampling(locator, visit);
	}
	take_samples(locator, visits);
	vec_each(visit, visits) {
		if (visit->is_sampled)
			cpu_sampler_finish(&visit->open->sampler);
	}
	// One that gave no sample may have come to rest.
	vec_each(visit, visits) {
		const struct process_activity *activity = &visit->where.process->activity;
		if (visit->is_sampled && !arrlen(visit->open->sampler.samples) &&
		    !visit->where.refusal && !activity->stuck_tid &&
		    !activity_is_starved(activity) && !locator->interrupted)
			find_wait(locator, visit, 1);
	}
	turn_to(locator, 0);
	pacer_charge(&locator->pacer, LOOK_PACE, clock_thread_cpu() - cpu_before);
}

// Returns whether all of the visit's sites have their names.
static bool request_names(struct namer *namer, const struct visit *visit)
{
	struct site **sites = NULL;
	arrput(sites, visit->where.waiting.function);
	arrput(sites, visit->where.waiting.wait.variable);
	if (visit->is_sampled) {
		vec_each(sample, visit->open->sampler.samples) {
			arrput(sites, sample->place.function);
			arrput(sites, sample->place.caller);
		}
	}
	bool are_named = true;
	vec_each(site, sites) {
		if (!*site)
			continue;
		namer_add(namer, *site);
		are_named &= !(*site)->image || (*site)->naming;
	}
	arrfree(sites);
	return are_named;
}

static struct whereabouts conclude(struct namer *namer, const struct visit *visit)
{
	struct whereabouts where = visit->where;
	where.lacks_names = !request_names(namer, visit);
	if (!visit->is_sampled || where.lacks_names)
		return where;
	const struct cpu_sampler *sampler = &visit->open->sampler;
	where.samples = (unsigned)arrlenu(sampler->samples);
	where.hides_kernel = sampler->hides_kernel;
	where.unread_runtime = sampler->unread_runtime;
	hot_functions_find(sampler->samples, where.hot);
	return where;
}

// What is open keeps files in use, and so their filesystems.
static void close_unused(struct locator *locator)
{
	int64_t now = clock_now();
	hash_each(open, locator->open) {
		if (now - open->used_at > KEPT_OPEN_FOR || HASH_COUNT(locator->open) > MAX_OPEN) {
			HASH_DEL(locator->open, open);
			open_process_destroy(open);
		} else {
			space_sweep(open->process->space);
		}
	}
	image_cache_sweep(catalog_images(locator->catalog), now);
}

struct whereabouts *locator_look(struct locator *locator, const struct listed_process *processes)
{
	struct visit *visits = begin_visits(locator, processes);
	sample(locator, visits);
	vec_each(visit, visits)
		request_names(locator->namer, visit);
	namer_wait(locator->namer, locator->interrupted ? 0 : clock_now() + NAMING_PATIENCE);
	struct whereabouts *found = NULL;
	vec_each(visit, visits)
		arrput(found, conclude(locator->namer, visit));
	arrfree(visits);
	close_unused(locator);
	return found;
}
