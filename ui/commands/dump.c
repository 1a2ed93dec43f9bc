#include <poll.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "sampler/core/postmortem.h"
#include "sampler/dump/dumper.h"
#include "sampler/target/family.h"
#include "sampler/target/scope.h"
#include "ui/cli/message.h"
#include "ui/cli/signals.h"
#include "ui/commands/commands.h"
#include "ui/commands/publish.h"

// With --all, and unless --timeout is given, a dump may take this much longer for each process.
#define TIME_EACH (5 * MILLISECOND)
#define TIME_EACH_RUNNING (500 * MILLISECOND)
#define MAX_EXTRA_TIME (60 * SECOND)

static int dump_core(const struct options *options, struct output *output)
{
	struct resolver resolver;
	resolver_open_for_dump(&resolver, options);
	struct postmortem_request request = { .paths = &options->core_paths,
					      .catalog = resolver.catalog,
					      .unwinder = resolver.unwinder,
					      .thread_pattern = options->sampling.thread_pattern,
					      .with_command = options->sampling.with_commands,
					      .deadline = clock_now() + options->timeout };
	struct postmortem *postmortem;
	struct error *error = postmortem_run(&request, &postmortem);
	struct dump dump = { .snapshots = postmortem_snapshot(postmortem), .count = 1 };
	if (!error) {
		publish_await_names(&resolver, dump, request.deadline);
		error = publish_alone(&resolver, dump, output);
	}
	int status = error ? message_failure(error, STATUS_FAILED) : publish_status(dump);
	postmortem_destroy(postmortem);
	resolver_close(&resolver, status);
	return status;
}

// One dump of live processes, or those of --repeat.
struct series {
	const struct options *options;
	struct output *output;
	struct resolver resolver;
	pid_t *pids; // A vector, with those that -p names first.
	struct process_scope scope; // With --all or --cgroup, like the next.
	struct survey survey;
	bool has_left_threads;
	struct dumper *latest;
	struct pacer searches;
	unsigned written;
	int status;
};

// Set the series' processes, with those that run last, since they take the longest.
static struct error *survey_scope(struct series *series, struct dump_request *request)
{
	const struct options *options = series->options;
	pid_t *pids = scope_list(&series->scope);
	struct survey *survey = &series->survey;
	survey_release(survey);
	*survey = survey_take(pids, request->deadline, catalog_strings(request->catalog));
	survey->cgroup = options->sampling.cgroup;
	series->has_left_threads |= survey->has_left_threads;
	arrfree(pids);
	vec_clear(series->pids);
	int64_t extra = 0;
	const char *reason = NULL;
	for (int running = 0; running <= 1; running++) {
		vec_each(process, survey->processes) {
			reason = reason ?: process->reason;
			if (process->result || process->is_running != running)
				continue;
			arrput(series->pids, process->pid);
			extra += running ? TIME_EACH_RUNNING : TIME_EACH;
		}
	}
	if (!(options->given >> OPTION_TIMEOUT & 1))
		request->deadline += MIN(extra, MAX_EXTRA_TIME);
	request->pids = series->pids;
	request->survey = survey;
	if (arrlen(series->pids))
		return NULL;
	return reason ? error_new(EPERM, "none of the processes can be read: %s", reason)
		      : error_new(ESRCH, "there is no process%s%s to dump",
				  survey->cgroup ? " in " : "", survey->cgroup ?: "");
}

static struct error *capture(struct series *series, struct dump_request request)
{
	struct dumper *earlier = series->latest;
	request.required = earlier ? 0 : arrlenu(series->options->processes);
	request.searches = &series->searches;
	request.will_repeat = series->options->repeat > 1;
	struct error *error = dumper_run(&request, &series->latest);
	if (earlier) {
		dumper_compare(series->latest, earlier);
		dumper_destroy(earlier);
	}
	return error;
}

static struct error *write_latest(struct series *series, int64_t deadline)
{
	struct output *output = series->output;
	struct dump dump = dump_of(dumper_snapshots(series->latest));
	dump.survey = series->options->sampling.all ? &series->survey : NULL;
	publish_await_names(&series->resolver, dump, deadline);
	struct error *error = series->written ? NULL : output_begin(output);
	if (error)
		return error;
	publish_write(&series->resolver, dump, series->written++ > 0, output->stream);
	series->status = MAX(series->status, publish_status(dump));
	return NULL;
}

// Returns whether another can follow.
static bool take_dump(struct series *series)
{
	struct dump_request request = resolver_dump_request(&series->resolver, series->pids);
	struct error *error = series->options->sampling.all ? survey_scope(series, &request) : NULL;
	error = error ?: capture(series, request);
	// Ctrl-C and Ctrl-Z have waited until no thread was held. A series is ended in good order.
	if (series->options->repeat <= 1)
		signals_unblock();
	if (error || (error = write_latest(series, request.deadline))) {
		bool exited = series->written && error->code == ESRCH;
		int status =
			message_failure(error, series->written ? STATUS_INCOMPLETE : STATUS_FAILED);
		series->status = exited ? series->status : status;
	}
	if (error && series->options->sampling.all)
		return false;
	vec_each(failure, dumper_failures(series->latest)) {
		message("%s", (*failure)->message);
		series->status = MAX(series->status, STATUS_INCOMPLETE);
	}
	return !error && fflush(series->output->stream) == 0 && !dumper_is_stuck(series->latest);
}

// False if a signal says to end.
static bool sleep_until(int64_t time, int signal_fd)
{
	do {
		struct timespec left = clock_timespec(time - clock_now());
		ppoll(&(struct pollfd){ .fd = signal_fd, .events = POLLIN }, 1, &left, NULL);
		int signal = signals_take(signal_fd).number;
		if (signal_ends_run(signal))
			return false;
		if (signal == SIGTSTP)
			signal_raise_default(signal);
	} while (clock_now() < time);
	return true;
}

// The PID of a process that has exited may be reused, so only those of the last dump are kept.
static void renew_pids(struct series *series)
{
	const struct snapshot *snapshots = dumper_snapshots(series->latest);
	vec_clear(series->pids);
	vec_each(snapshot, snapshots)
		arrput(series->pids, snapshot->pid);
	if (series->options->sampling.children)
		family_add_descendants(&series->pids);
}

static void run_series(struct series *series, int signal_fd)
{
	const struct options *options = series->options;
	int64_t interval = options->duration == NEVER ? SECOND : options->duration;
	while (take_dump(series) && series->written < options->repeat &&
	       sleep_until(clock_now() + interval, signal_fd))
		renew_pids(series);
	struct error *error = series->written ? output_commit(series->output) : NULL;
	if (error)
		series->status = message_failure(error, STATUS_FAILED);
}

static int dump_processes(const struct options *options, struct output *output)
{
	struct series series = { .options = options, .output = output };
	struct error *error = options->sampling.all
				      ? scope_open(options->sampling.cgroup, &series.scope)
				      : options_find_processes(options, &series.pids);
	if (error) {
		scope_release(&series.scope);
		arrfree(series.pids);
		return message_failure(error, STATUS_FAILED);
	}
	int signal_fd = signals_block();
	resolver_open_for_dump(&series.resolver, options);
	run_series(&series, signal_fd);
	if (series.written && descriptor_shortage())
		message("%s", descriptor_shortage());
	arrfree(series.pids);
	if (series.has_left_threads || (series.latest && dumper_is_stuck(series.latest)))
		resolver_abandon(series.status);
	resolver_exit(&series.resolver, series.status);
}

int command_dump(const struct options *options, struct output *output)
{
	return (options->core_paths.core ? dump_core : dump_processes)(options, output);
}
