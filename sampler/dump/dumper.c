#include "sampler/dump/dumper.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/dump/compare.h"
#include "sampler/dump/wait_graph.h"

#define GRACE (50 * MILLISECOND)
#define IDLE_SHARE 4 // Of the time that is left, for a process that did not run in the survey.

struct attempt {
	pid_t pid;
	struct process *process;
	struct snapshot snapshot;
	struct error *error;
};

struct dumper {
	struct dump_request request;
	struct attempt *attempts; // A vector.
	struct gather_context context; // The caller keeps its lock for good if the thread is stuck.
	pthread_cond_t finished;
	size_t attempted;
	bool done;
	struct snapshot *snapshots; // A vector of shallow copies.
	struct error **failures; // A vector.
};

static struct error *take_snapshot(struct dumper *dumper, struct attempt *attempt)
{
	const struct dump_request *request = &dumper->request;
	struct error *error =
		process_open(attempt->pid, request->catalog, request->unwinder, &attempt->process);
	return error ? error
		     : snapshot_gather(attempt->process, &dumper->context, &attempt->snapshot);
}

static void note_wchans(struct dumper *dumper, struct attempt *attempt)
{
	vec_each(thread, attempt->snapshot.threads) {
		if (thread->state != 'D')
			continue;
		struct task task = task_at(attempt->process->proc.tasks_fd, thread->tid);
		struct task_name wchan = task_read_wchan(&task);
		struct schedstat stat;
		if (!*wchan.text || !task_read_schedstat(&task, &stat) ||
		    stat.slices != thread->progress.last_slices)
			continue;
		const char *text =
			strings_add(catalog_strings(dumper->request.catalog), wchan.text);
		pthread_mutex_lock(&dumper->context.lock);
		thread->wchan = text;
		pthread_mutex_unlock(&dumper->context.lock);
	}
}

// Running processes come last, and each may have to wait for a CPU.
static struct error *take_one_of_all(struct dumper *dumper, struct attempt *attempt)
{
	const struct dump_request *request = &dumper->request;
	const struct surveyed *surveyed = survey_find(request->survey, attempt->pid);
	int64_t share =
		surveyed->is_running ? &arrlast(dumper->attempts) - attempt + 2 : IDLE_SHARE;
	dumper->context.deadline = clock_now() + (request->deadline - clock_now()) / share;
	struct error *error = take_snapshot(dumper, attempt);
	dumper->context.deadline = request->deadline;
	if (!attempt->process)
		return error;
	// If only perf is refused, the threads say so.
	if (error && error->code != ESRCH && process_is_readable(attempt->process))
		error_destroy(TAKE(error));
	note_wchans(dumper, attempt);
	process_park(attempt->process);
	return error;
}

static void examine_waits(struct dumper *dumper)
{
	struct dumped_process *processes = NULL;
	vec_each(attempt, dumper->attempts) {
		if (!attempt->error && attempt->snapshot.pid)
			arrput(processes,
			       ((struct dumped_process){ attempt->process, &attempt->snapshot }));
	}
	struct pacer own = { 0 };
	wait_graph_examine(processes, &dumper->context, dumper->request.searches ?: &own);
	arrfree(processes);
}

static void *take_snapshots(void *argument)
{
	struct dumper *dumper = argument;
	vec_each(attempt, dumper->attempts) {
		if (dumper->attempted && clock_now() > dumper->request.deadline)
			break;
		struct error *error = dumper->request.survey ? take_one_of_all(dumper, attempt)
							     : take_snapshot(dumper, attempt);
		pthread_mutex_lock(&dumper->context.lock);
		attempt->error = error;
		dumper->attempted++;
		pthread_mutex_unlock(&dumper->context.lock);
	}
	if (clock_now() < dumper->request.deadline)
		examine_waits(dumper);
	pthread_mutex_lock(&dumper->context.lock);
	dumper->done = true;
	pthread_cond_signal(&dumper->finished);
	pthread_mutex_unlock(&dumper->context.lock);
	return NULL;
}

static struct error *explain_stall(pid_t pid)
{
	return error_new(ETIMEDOUT,
			 "process %d did not let its memory map be read in time; it may be "
			 "stuck in the kernel (see /proc/%d/stack), or raise --timeout",
			 pid, pid);
}

// A process that has no thread to match --thread fails with ESRCH too.
static bool is_excused(const struct dumper *dumper, size_t index, const struct error *error)
{
	if (error->code != ESRCH)
		return false;
	const struct attempt *attempt = &dumper->attempts[index];
	return index >= dumper->request.required ||
	       (dumper->request.settings->thread_pattern && attempt->snapshot.pid);
}

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(((const struct snapshot *)a)->pid, ((const struct snapshot *)b)->pid);
}

// A stuck thread may still use the catalog's strings, so the texts stay where they are.
static void update_survey(struct dumper *dumper, size_t reached)
{
	struct survey *survey = dumper->request.survey;
	vec_sort(dumper->snapshots, compare_pids);
	vec_each(snapshot, dumper->snapshots)
		snapshot->container = survey_find(survey, snapshot->pid)->container.text;
	vec_each(attempt, dumper->attempts) {
		const struct error *error = attempt->error;
		if ((size_t)(attempt - dumper->attempts) < reached &&
		    (!error || error->code == ESRCH))
			continue;
		struct surveyed *process = survey_find(survey, attempt->pid);
		process->reason = error ? error->message : SURVEY_TOO_LATE;
		process->result = error && (error->code == EPERM || error->code == EACCES)
					  ? SURVEY_REFUSED
					  : SURVEY_FAILED;
	}
}

static void sort_out(struct dumper *dumper)
{
	size_t reached = dumper->attempted + !dumper->done;
	size_t count = arrlenu(dumper->attempts);
	for (size_t i = 0; i < MIN(reached, count); i++) {
		struct attempt *attempt = &dumper->attempts[i];
		if (!attempt->error && !attempt->snapshot.pid)
			attempt->error = explain_stall(attempt->pid);
		if (!attempt->error)
			arrput(dumper->snapshots, attempt->snapshot);
	}
	if (dumper->request.survey && dumper->snapshots) {
		update_survey(dumper, reached);
		return;
	}
	for (size_t i = 0; i < MIN(reached, count); i++) {
		struct error **error = &dumper->attempts[i].error;
		if (*error && (!is_excused(dumper, i, *error) || (!i && !dumper->snapshots)))
			arrput(dumper->failures, TAKE(*error));
	}
	if (reached < count)
		arrput(dumper->failures,
		       error_new(ETIMEDOUT,
				 "%zu of %zu processes were not reached in time; raise --timeout",
				 count - reached, count));
}

struct error *dumper_run(const struct dump_request *request, struct dumper **ret)
{
	struct dumper *dumper = *ret = XCNEW(struct dumper);
	dumper->request = *request;
	vec_each(pid, request->pids)
		arrput(dumper->attempts, (struct attempt){ .pid = *pid });
	dumper->context = (struct gather_context){ .settings = request->settings,
						   .deadline = request->deadline,
						   .will_repeat = request->will_repeat,
						   .waits = wait_reader_create(request->catalog) };
	pthread_mutex_init(&dumper->context.lock, NULL);
	clock_cond_init(&dumper->finished);
	pthread_t thread;
	errno = pthread_create(&thread, NULL, take_snapshots, dumper);
	if (errno) {
		dumper->done = true;
		return error_new(errno, "cannot start a thread: %m; raise ulimit -u");
	}
	pthread_mutex_lock(&dumper->context.lock);
	while (!dumper->done &&
	       clock_cond_wait(&dumper->finished, &dumper->context.lock, request->deadline + GRACE))
		;
	if (dumper->done) {
		pthread_mutex_unlock(&dumper->context.lock);
		pthread_join(thread, NULL);
	}
	sort_out(dumper);
	if (dumper->snapshots)
		return NULL;
	struct error *first = dumper->failures[0];
	arrdel(dumper->failures, 0);
	return first;
}

struct snapshot *dumper_snapshots(const struct dumper *dumper)
{
	return dumper->snapshots;
}

struct error *const *dumper_failures(const struct dumper *dumper)
{
	return dumper->failures;
}

void dumper_compare(struct dumper *later, const struct dumper *earlier)
{
	vec_each(snapshot, later->snapshots) {
		vec_each(before, earlier->snapshots) {
			if (before->pid == snapshot->pid)
				snapshot_compare(snapshot, before);
		}
	}
}

bool dumper_is_stuck(const struct dumper *dumper)
{
	return !dumper->done;
}

void dumper_destroy(struct dumper *dumper)
{
	vec_each(attempt, dumper->attempts) {
		snapshot_release(&attempt->snapshot);
		process_destroy(attempt->process);
		error_destroy(attempt->error);
	}
	vec_each(error, dumper->failures)
		error_destroy(*error);
	wait_reader_destroy(dumper->context.waits);
	kernel_symbols_release(&dumper->context.kernel_symbols);
	arrfree(dumper->attempts);
	arrfree(dumper->snapshots);
	arrfree(dumper->failures);
	free(dumper);
}
