#include "resolve/namer.h"

#include <inttypes.h>
#include <pthread.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/fdes.h"

#define MAX_WORKERS 4

// The work on one image. It stays when the file is closed, to say how well that was named.
struct job {
	const struct image *image;
	struct site **queue; // A vector.
	bool taken; // By a worker, which alone may use the image's tables of names.
	uint64_t round; // In which the worker took the sites that it is naming.
	struct names_status status;
	UT_hash_handle hh;
};

struct namer {
	const struct debug_search *search;
	bool with_lines;
	pthread_t workers[MAX_WORKERS];
	unsigned worker_count;

	pthread_mutex_t lock; // Guards what follows, and the jobs.
	pthread_cond_t work_added, work_done;
	struct job *jobs;
	struct job **ready; // A vector of the jobs that have a queue and are not taken.
	struct strings problems;
	unsigned busy_count;
	uint64_t round;
	bool closing;
};

struct namer *namer_create(const struct debug_search *search, bool with_lines)
{
	struct namer *namer = XCNEW(struct namer);
	namer->search = search;
	namer->with_lines = with_lines;
	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->work_added, NULL);
	clock_cond_init(&namer->work_done);
	return namer;
}

// After this, the file may be closed and the sites freed at any moment.
static void release_queue(struct site **sites)
{
	vec_each(site, sites) {
		image_drop((*site)->image);
		epoch_drop((*site)->epoch);
	}
	arrfree(sites);
}

static void job_destroy(struct job *job)
{
	release_queue(job->queue);
	image_unrefer(job->image);
	free(job);
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	pthread_mutex_lock(&namer->lock);
	namer->closing = true;
	pthread_cond_broadcast(&namer->work_added);
	pthread_mutex_unlock(&namer->lock);
	for (unsigned i = 0; i < namer->worker_count; i++)
		pthread_join(namer->workers[i], NULL);
	hash_release(namer->jobs, job_destroy);
	arrfree(namer->ready);
	strings_release(&namer->problems);
	free(namer);
}

static void destroy_names(void *names)
{
	names_destroy(names);
}

static bool has_line(const struct site *site)
{
	return site->kind != SITE_TAIL_CALL ||
	       fde_look_up(site->image, site->address).start.v != site->address.v;
}

// Called with the lock, which it releases meanwhile.
static void name_sites(struct namer *namer, struct job *job, struct site **sites, bool with_lines)
{
	pthread_mutex_unlock(&namer->lock);
	int64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct image_use *use = job->image->use;
	if (!use->naming.data)
		use->naming = (struct image_tables){ names_create(job->image, namer->search),
						     destroy_names };
	struct names *names = use->naming.data;
	vec_each(site, sites) {
		struct naming *naming = (*site)->kind == SITE_VARIABLE
						? names_find_variable(names, (*site)->address)
						: names_find(names, (*site)->address,
							     with_lines && has_line(*site));
		naming->replaced = (*site)->naming;
		(*site)->naming = naming;
	}
	use->naming_cost += clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
	pthread_mutex_lock(&namer->lock);
	job->status = names_status(names);
	if (job->status.problem)
		job->status.problem = strings_add(&namer->problems, job->status.problem);
}

/**
 * Loading DWARF may take seconds, and the symbols can be shown meanwhile. The worker often starts
 * on the first site of a stack, so those that were queued while it read the symbols join @sites.
 */
static void name_by_symbols_first(struct namer *namer, struct job *job, struct site ***sites)
{
	name_sites(namer, job, *sites, false);
	// A job keeps the sites of only one round from being freed.
	struct site **latecomers = job->round == namer->round ? TAKE(job->queue) : NULL;
	name_sites(namer, job, latecomers, false);
	vec_each(site, latecomers)
		arrput(*sites, *site);
	arrfree(latecomers);
}

static void run_job(struct namer *namer, struct job *job)
{
	job->taken = true;
	namer->busy_count++;
	while (job->queue) {
		struct site **sites = job->queue;
		job->queue = NULL;
		job->round = namer->round;
		bool with_lines = namer->with_lines && !job->image->use->symbols_suffice;
		if (with_lines && !job->image->use->naming.data)
			name_by_symbols_first(namer, job, &sites);
		name_sites(namer, job, sites, with_lines);
		release_queue(sites);
	}
	job->taken = false;
	namer->busy_count--;
	pthread_cond_signal(&namer->work_done);
}

static void *work(void *argument)
{
	struct namer *namer = argument;
	pthread_mutex_lock(&namer->lock);
	while (!namer->closing) {
		if (arrlen(namer->ready))
			run_job(namer, arrpop(namer->ready));
		else
			pthread_cond_wait(&namer->work_added, &namer->lock);
	}
	pthread_mutex_unlock(&namer->lock);
	return NULL;
}

static struct job *find_job(struct namer *namer, const struct image *image)
{
	struct job *job;
	HASH_FIND_PTR(namer->jobs, &image, job);
	return job;
}

static struct job *job_for(struct namer *namer, const struct image *image)
{
	struct job *job = find_job(namer, image);
	if (!job) {
		job = XCNEW(struct job);
		job->image = image_refer(image);
		HASH_ADD_PTR(namer->jobs, image, job);
	}
	return job;
}

static void schedule(struct namer *namer, struct job *job)
{
	arrput(namer->ready, job);
	bool needs_worker = namer->busy_count + arrlenu(namer->ready) > namer->worker_count;
	if (needs_worker && namer->worker_count < MAX_WORKERS &&
	    pthread_create(&namer->workers[namer->worker_count], NULL, work, namer) == 0)
		namer->worker_count++;
	pthread_cond_signal(&namer->work_added);
}

static void name_by_number(struct site *site)
{
	struct naming_strings *strings = XCNEW(struct naming_strings);
	strings->holds = 1;
	struct source_frame frame = { .function =
					      strings_format(&strings->pool, "%s+0x%" PRIx64,
							     site->image->name, site->address.v) };
	struct naming *naming = naming_new(NULL, (struct link_range){ 0 }, &frame, 1);
	naming->strings = strings;
	site->naming = naming;
}

void namer_add(struct namer *namer, struct site *site)
{
	if (!site->image || site->queued)
		return;
	site->queued = true;
	if (!image_hold(site->image)) {
		name_by_number(site);
		return;
	}
	epoch_hold(site->epoch);

	pthread_mutex_lock(&namer->lock);
	struct job *job = job_for(namer, site->image);
	if (!job->queue && !job->taken)
		schedule(namer, job);
	arrput(job->queue, site);
	// Under a limit on processes no worker may have started, so the caller does the work.
	if (!namer->worker_count)
		run_job(namer, arrpop(namer->ready));
	pthread_mutex_unlock(&namer->lock);
}

void namer_add_tail_calls(struct namer *namer, const struct tail_calls *calls)
{
	for (size_t i = 0; calls && i < calls->count; i++)
		namer_add(namer, calls->calls[i].site);
}

bool namer_wait(struct namer *namer, int64_t deadline)
{
	pthread_mutex_lock(&namer->lock);
	bool idle;
	while (!(idle = !namer->busy_count && !arrlen(namer->ready)) &&
	       clock_cond_wait(&namer->work_done, &namer->lock, deadline))
		;
	pthread_mutex_unlock(&namer->lock);
	return idle;
}

uint64_t namer_end_round(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	hash_each(job, namer->jobs) {
		release_queue(TAKE(job->queue));
		if (job->taken)
			continue;
		HASH_DEL(namer->jobs, job);
		job_destroy(job);
	}
	vec_clear(namer->ready);
	uint64_t round = namer->round++;
	pthread_mutex_unlock(&namer->lock);
	return round;
}

bool namer_is_in_round(struct namer *namer, uint64_t round)
{
	bool any = false;
	pthread_mutex_lock(&namer->lock);
	hash_each(job, namer->jobs)
		any |= job->taken && job->round == round;
	pthread_mutex_unlock(&namer->lock);
	return any;
}

struct names_status namer_status(struct namer *namer, const struct image *image)
{
	pthread_mutex_lock(&namer->lock);
	const struct job *job = find_job(namer, image);
	struct names_status status = job ? job->status : (struct names_status){ 0 };
	if (job && (job->taken || job->queue))
		status.problem = "not read to the end in time; raise --timeout";
	pthread_mutex_unlock(&namer->lock);
	return status;
}

void namer_set_status(struct namer *namer, const struct image *image, struct names_status status)
{
	pthread_mutex_lock(&namer->lock);
	job_for(namer, image)->status = status;
	pthread_mutex_unlock(&namer->lock);
}

struct source *namer_idle_source(struct namer *namer, const struct image *image)
{
	pthread_mutex_lock(&namer->lock);
	const struct job *job = find_job(namer, image);
	const struct names *names =
		job && !job->taken && !job->queue ? image->use->naming.data : NULL;
	pthread_mutex_unlock(&namer->lock);
	return names ? names_source(names) : NULL;
}

const char *namer_busy_with(struct namer *namer)
{
	const char *name = NULL;
	pthread_mutex_lock(&namer->lock);
	hash_each(job, namer->jobs) {
		if (job->taken)
			name = job->image->name;
	}
	pthread_mutex_unlock(&namer->lock);
	return name;
}
