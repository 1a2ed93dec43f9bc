#include "sampler/record/setup.h"

#include <sys/resource.h>

#include "resolve/base/clock.h"
#include "sampler/record/admission.h"
#include "sampler/record/discovery.h"
#include "sampler/record/events.h"
#include "sampler/record/hangs.h"
#include "sampler/record/scope_listing.h"
#include "sampler/target/refusal.h"

#define MAX_FDS 16384
#define USUAL_GIL_INTERVAL (5 * MILLISECOND)

static void open_accounting(struct recording *recording)
{
	struct stacks *stacks = &recording->stacks;
	recording->accounting = (struct accounting){
		.stacks = stacks,
		.period = recording->settings.period,
		.cpu_only = recording->settings.cpu_only,
		.kernel = stacks_label(stacks, "[kernel]", STACK_RUNNING),
		.ready = stacks_queued(stacks, NULL),
		.lost = stacks_label(stacks, "[lost records]", STACK_RUNNING),
		.cpu_unsampled = stacks_label(stacks, "[running, not sampled]", STACK_RUNNING),
		.wait_unsampled = stacks_label(stacks, "[blocked, not sampled]", STACK_BLOCKED),
	};
	// Half of the descriptors for perf, with its extra events, and a quarter for /proc;
	// processes and images need the rest.
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	size_t fds = MIN(files.rlim_cur, MAX_FDS);
	recording->perf.fd_limit = MIN(files.rlim_cur / 8 * 3, MAX_PERF_FDS);
	recording->processes.limit = MAX(fds / 16, 1);
	recording->processes.threads = &recording->table;
	recording->table = (struct thread_table){ .accounting = &recording->accounting,
						  .watching = &recording->stalls.watching,
						  .pattern = recording->settings.thread_pattern,
						  .spare_fds = fds / 4 };
	// The processes of a scope may rest, and run many more different files.
	if (recording->settings.all) {
		recording->perf.fd_limit = MIN(files.rlim_cur / 4, MAX_PERF_FDS);
		recording->processes.limit = fds / 32;
		recording->processes.may_rest = true;
		recording->table.spare_fds = fds / 16;
	}
}

static void open_waits(struct recording *recording)
{
	const struct sampler_settings *settings = &recording->settings;
	recording->waits.reader = wait_reader_create(recording->stacks.catalog);
	if (settings->cpu_only)
		return;
	recording->stats.shortest_stall =
		MIN(settings->sought_stalls ?: NEVER, USUAL_SHORTEST_STALL);
	recording->stalls.watching =
		(struct stall_watching){ .log.shortest = recording->stats.shortest_stall,
					 .accounting = &recording->accounting,
					 .gil_interval = USUAL_GIL_INTERVAL };
}

static struct error *choose_captures(struct recording *recording, bool before_exec)
{
	enum sampler_choice sampler = recording->settings.sampler;
	recording->perf.with_switches = true;
	struct error *error =
		sampler == SAMPLER_PTRACE ? NULL : events_open(recording, before_exec);
	if (error && sampler == SAMPLER_PERF)
		return error;
	if (error)
		recording->perf.refusal = recording_keep_message(recording, error);
	hash_each(process, recording->processes.all) {
		if (!process->peek_refused)
			continue;
		error = refusal_access(process->pid, process->target->proc.mem_refusal);
		if (!recording->perf.stream)
			return error;
		recording->peek_refused = true;
		recording_warn(recording, error);
	}
	return NULL;
}

static void list_scope_now(void *argument)
{
	struct recording *recording = argument;
	scope_listing_tick(recording, clock_now());
}

static void list_scope(struct recording *recording)
{
	recording->admission.listings.due_at = 0;
	while (!recording->admission.listings.due_at)
		hangs_call(recording, list_scope_now, recording);
}

// No thread is stopped unless that was asked for.
static struct error *choose_captures_of_scope(struct recording *recording)
{
	enum sampler_choice *sampler = &recording->settings.sampler;
	recording->perf.with_switches = true;
	struct error *error = *sampler == SAMPLER_PTRACE ? NULL : events_open(recording, false);
	if (error && *sampler == SAMPLER_PERF)
		return error;
	if (error)
		recording_warn(recording,
			       error_new(0,
					 "running threads have no stacks, unless --sampler=ptrace "
					 "stops them: %s",
					 error->message));
	error_destroy(error);
	*sampler = *sampler == SAMPLER_AUTO ? SAMPLER_PERF : *sampler;
	hash_each(process, recording->processes.all) {
		if (!process->peek_refused)
			continue;
		if (!recording->peek_refused)
			recording_warn(
				recording,
				refusal_access(process->pid, process->target->proc.mem_refusal));
		recording->peek_refused = true;
		if (!recording->perf.stream)
			process_table_let_go(&recording->processes, process, clock_now());
	}
	return NULL;
}

static struct error *open_scope(struct recording *recording)
{
	struct error *error = admission_open(&recording->admission, recording->settings.cgroup);
	if (error)
		return error;
	list_scope(recording);
	if ((error = choose_captures_of_scope(recording)))
		return error;
	// Some have come before perf began to report them.
	admission_reconsider(&recording->admission);
	list_scope(recording);
	return NULL;
}

static struct error *attach_all(struct recording *recording, const pid_t *pids)
{
	vec_each(pid, pids) {
		struct error *error = process_table_attach(&recording->processes, *pid);
		if (error)
			return error;
		discovery_update(recording, process_table_find(&recording->processes, *pid),
				 clock_now());
	}
	discovery_tick(recording, clock_now());
	return NULL;
}

struct error *recording_open(struct recording *recording, const struct record_request *request)
{
	recording->stacks.catalog = request->catalog;
	recording->processes.catalog = request->catalog;
	recording->processes.unwinder = request->unwinder;
	recording->settings = *request->settings;
	int64_t seed = clock_now();
	memcpy(recording->random_state, &seed, sizeof(recording->random_state));
	recording->stopping.tracer = tracer_create();
	open_accounting(recording);
	if (recording->settings.with_waits)
		open_waits(recording);
	if (recording->settings.kernel)
		kernel_symbols_load(&recording->perf.kernel_symbols);
	if (recording->settings.all)
		return open_scope(recording);
	struct error *error = attach_all(recording, request->pids);
	if (error)
		return error;
	recording->processes.first->held = request->before_exec;
	return choose_captures(recording, request->before_exec);
}

void recording_release(struct recording *recording)
{
	events_close(recording);
	tracer_destroy(recording->stopping.tracer);
	thread_table_release(&recording->table);
	peek_release(&recording->peek);
	trace_release(&recording->trace);
	arrfree(recording->runtimes.counted);
	stacks_release(&recording->stacks);
	encoder_reset(&recording->encoder);
	process_table_release(&recording->processes);
	wait_reader_destroy(recording->waits.reader);
	hangs_release(recording);
	admission_release(&recording->admission);
	descendants_release(&recording->discovery.descendants);
	kernel_symbols_release(&recording->perf.kernel_symbols);
	arrfree(recording->kernel_frames);
	arrfree(recording->accounting.charges);
	arrfree(recording->stalls.watching.log.stalls);
	arrfree(recording->stalls.attention);
}
