#include "tests/unit/replay.h"

#include <errno.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/runtime/runtime.h"
#include "sampler/capture/peek.h"
#include "sampler/capture/perf_stream.h"
#include "sampler/capture/tracer.h"
#include "sampler/record/recorder.h"
#include "sampler/target/descendants.h"
#include "sampler/target/unwinding.h"
#include "tests/unit/unit.h"

#define BEGINNING (1000 * SECOND)
#define MAX_TID 4096

// make/checks.mk has the linker send the calls of each such function here.
#define FAKE(type, name, ...)                                                                      \
	typeof(name) fake_##name __asm__("__wrap_" #name);                                         \
	type fake_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))

struct fake_task {
	pid_t pid; // 0 if there is no such thread.
	enum act doing;
	struct task_name name;
	const char *function;
	unsigned execs;
	struct schedstat stat; // As of @since.
	int64_t since;
	uint64_t waits, transferred;
	bool covered, has_own_switches, is_exiting;
};

struct line {
	char text[64];
};

static struct machine {
	struct replay *replay;
	struct recorder *recorder;
	_Atomic int64_t now;
	size_t steps_done, records_read;
	struct fake_task tasks[MAX_TID];
	struct perf_record *records; // A vector.
	struct perf_sets sets;
	pid_t holder;
	uint64_t handovers;
	bool with_switches, overflowing;
	struct line *sites, *stacks; // Vectors of what the batches have defined.
} machine;

static struct task_name name_from(const char *text)
{
	struct task_name name;
	snprintf(name.text, sizeof(name.text), "%s", text);
	return name;
}

static struct schedstat counters_of(const struct fake_task *task)
{
	struct schedstat stat = task->stat;
	stat.running += task->doing == ACT_RUN ? machine.now - task->since : 0;
	return stat;
}

static void change_state(struct fake_task *task, enum act doing)
{
	task->stat = counters_of(task);
	task->stat.ready += task->doing == ACT_PREEMPT ? machine.now - task->since : 0;
	task->stat.slices += doing == ACT_RUN;
	task->waits += doing == ACT_BLOCK;
	task->doing = doing;
	task->since = machine.now;
}

static struct capture capture_in(const char *function)
{
	return (struct capture){ .arch = arch_host(sizeof(long)),
				 .time = machine.now,
				 .context = (void *)function };
}

// Returns the record that perf would write.
static struct perf_record perform(const struct step *step, struct fake_task *task)
{
	const struct fake_task *parent = &machine.tasks[step->other];
	switch (step->act) {
	case ACT_THREAD:
	case ACT_PROCESS:
		*task = (struct fake_task){ .pid = step->act == ACT_THREAD ? parent->pid
									   : step->tid,
					    .doing = ACT_PREEMPT,
					    .name = parent->name,
					    .since = machine.now,
					    .covered = parent->covered };
		return (struct perf_record){ .kind = RECORD_FORK, .parent_tid = step->other };
	case ACT_TAKE:
		machine.holder = step->tid;
		machine.handovers++;
		return (struct perf_record){ .kind = RECORD_OTHER };
	case ACT_WRITE:
		task->transferred++;
		return (struct perf_record){ .kind = RECORD_OTHER };
	case ACT_WAKE:
		change_state(task, ACT_PREEMPT);
		return (struct perf_record){ .kind = RECORD_OTHER };
	case ACT_RUN:
	case ACT_PREEMPT:
	case ACT_BLOCK:
		change_state(task, step->act);
		task->function = step->text;
		return (struct perf_record){ .kind = !machine.with_switches &&
								     !task->has_own_switches
							     ? RECORD_OTHER
						     : step->act == ACT_RUN	? RECORD_SWITCH_IN
						     : step->act == ACT_PREEMPT ? RECORD_PREEMPTED
										: RECORD_BLOCKED };
	case ACT_SAMPLE:
	case ACT_LEAVE:
		return (struct perf_record){
			.kind = RECORD_SAMPLE,
			.capture = capture_in(step->text),
			.origin = { .period = machine.replay->settings.period,
				    .role = step->act == ACT_LEAVE ? PERF_SWITCH_OUT
								   : PERF_MAIN_TIMER },
		};
	case ACT_EXEC:
	case ACT_RENAME:
		task->name = name_from(step->text);
		task->execs += step->act == ACT_EXEC;
		return (struct perf_record){ .kind = step->act == ACT_EXEC ? RECORD_EXEC
									   : RECORD_RENAME,
					     .name = task->name };
	case ACT_LINGER:
	case ACT_EXIT:
		change_state(task, ACT_BLOCK);
		task->is_exiting = true;
		task->function = "exit";
		return (struct perf_record){ .kind = RECORD_EXIT };
	case ACT_OVERFLOW:
	case ACT_RECOVER:
		machine.overflowing = step->act == ACT_OVERFLOW;
		return (struct perf_record){ .kind = RECORD_LOST, .lost = 1 };
	}
	abort();
}

static void run_until(int64_t time)
{
	for (; machine.steps_done < arrlenu(machine.replay->script); machine.steps_done++) {
		const struct step *step = &machine.replay->script[machine.steps_done];
		if (BEGINNING + step->time > time)
			break;
		machine.now = BEGINNING + step->time;
		struct fake_task *task = &machine.tasks[step->tid];
		struct perf_record record = perform(step, task);
		record.time = machine.now;
		record.pid = task->pid;
		record.tid = step->tid;
		if (task->covered && !machine.overflowing)
			arrput(machine.records, record);
		if (step->act == ACT_EXIT)
			*task = (struct fake_task){ 0 };
	}
	machine.now = time;
}

static void read_definitions(const struct batch *batch)
{
	if (batch->new_epoch) {
		vec_clear(machine.sites);
		vec_clear(machine.stacks);
	}
	vec_each(site, batch->sites)
		snprintf(arraddnptr(machine.sites, 1)->text, sizeof(struct line), "%s",
			 site->symbol);
	const uint32_t *frames = batch->frames;
	vec_each(stack, batch->stacks) {
		char *text = arraddnptr(machine.stacks, 1)->text;
		for (size_t i = stack->depth; i--;)
			text = stpcpy(stpcpy(text, machine.sites[frames[i] - 1].text),
				      i ? ";" : "");
		frames += stack->depth;
	}
}

static void read_stalls(struct replay *replay, const struct batch *batch)
{
	vec_each(stall, batch->stalls) {
		struct replayed_stall read = {
			*stall, "", stall->wait ? batch->waits[stall->wait - 1].wait.owner : 0
		};
		memcpy(read.stack, &machine.stacks[stall->stack - 1], sizeof(read.stack));
		if (!stall->is_open || batch->stats.finished)
			arrput(replay->stalls, read);
	}
}

static void read_batches(struct replay *replay)
{
	for (struct batch batch; recorder_take(machine.recorder, &batch); batch_release(&batch)) {
		read_definitions(&batch);
		arrput(replay->ends, batch.stats.elapsed);
		replay->epochs += batch.new_epoch;
		replay->most_stacks = MAX(replay->most_stacks, arrlenu(machine.stacks));
		vec_each(thread, batch.threads) {
			while (arrlenu(replay->threads) < thread->status.thread)
				arrput(replay->threads, (struct thread_status){ 0 });
			replay->threads[thread->status.thread - 1] = thread->status;
		}
		vec_each(charge, batch.charges) {
			struct total total = { charge->thread, "", charge->weight, charge->span };
			memcpy(total.stack, &machine.stacks[charge->stack - 1],
			       sizeof(total.stack));
			arrput(replay->totals, total);
		}
		read_stalls(replay, &batch);
		replay->stats = batch.stats;
		stats_copy_strings(&replay->stats, &replay->strings);
	}
}

// The clock.

FAKE(int, clock_gettime, clockid_t clock, struct timespec *ret)
{
	*ret = clock_timespec(clock == CLOCK_THREAD_CPUTIME_ID ? 0 : machine.now);
	return 0;
}

FAKE(int, ppoll, UNUSED struct pollfd *fds, UNUSED nfds_t count, const struct timespec *timeout,
     UNUSED const sigset_t *mask)
{
	read_batches(machine.replay);
	run_until(machine.now + timeout->tv_sec * SECOND + timeout->tv_nsec);
	return 0;
}

FAKE(void, unwinder_forget_rules, UNUSED struct unwinder *unwinder)
{
}

// perf.

FAKE(struct error *, perf_stream_open, const struct perf_settings *settings,
     struct perf_stream **ret)
{
	if (machine.replay->perf_refused)
		return error_new(EACCES, "perf is refused");
	machine.replay->has_switches = machine.with_switches = settings->with_switches;
	*ret = (struct perf_stream *)&machine;
	return NULL;
}

FAKE(void, perf_stream_close, UNUSED struct perf_stream *stream)
{
	for (size_t tid = 0; tid < MAX_TID; tid++)
		machine.tasks[tid].covered = machine.tasks[tid].has_own_switches = false;
	perf_sets_release(&machine.sets);
}

FAKE(bool, perf_stream_cover, UNUSED struct perf_stream *stream, pid_t tid, UNUSED int64_t period,
     UNUSED struct perf_set **ret)
{
	errno = ESRCH;
	return machine.tasks[tid].covered = machine.tasks[tid].pid;
}

FAKE(struct perf_set *, perf_stream_add, UNUSED struct perf_stream *stream, pid_t tid,
     const struct perf_extra *extra)
{
	if (extra->role != PERF_SWITCHES)
		return NULL;
	machine.tasks[tid].has_own_switches = true;
	return perf_set_create(&machine.sets, extra->role);
}

FAKE(int64_t, perf_stream_least_period, UNUSED const struct perf_stream *stream,
     UNUSED bool small_copy)
{
	return 0;
}

FAKE(struct perf_limits, perf_stream_limits, UNUSED const struct perf_stream *stream)
{
	return (struct perf_limits){ 0 };
}

FAKE(bool, perf_stream_lacks_cpu, UNUSED const struct perf_stream *stream)
{
	return false;
}

FAKE(size_t, perf_stream_cost, UNUSED const struct perf_stream *stream)
{
	return 1;
}

FAKE(bool, perf_stream_hides_kernel, UNUSED const struct perf_stream *stream)
{
	return machine.replay->kernel_hidden;
}

FAKE(void, perf_stream_watch, UNUSED const struct perf_stream *stream, UNUSED int64_t timeout,
     UNUSED struct pollfd **fds)
{
}

FAKE(void, perf_stream_drain, UNUSED struct perf_stream *stream, int64_t horizon,
     perf_handler *handle, void *context)
{
	while (machine.records_read < arrlenu(machine.records) &&
	       machine.records[machine.records_read].time <= horizon)
		handle(context, &machine.records[machine.records_read++]);
}

// /proc.

FAKE(bool, task_read_stat, const struct task *task, struct task_stat *ret)
{
	const struct fake_task *fake = &machine.tasks[task->tid];
	*ret = (struct task_stat){ .name = fake->name,
				   .is_exiting = fake->is_exiting,
				   .state = fake->doing == ACT_BLOCK ? 'S' : 'R',
				   .system_time = counters_of(fake).running };
	errno = ESRCH;
	return fake->pid;
}

// With no count of transfers, no thread is moved to stops, which a replay cannot make.
FAKE(bool, task_read_transferred, const struct task *task, uint64_t *ret)
{
	*ret = machine.tasks[task->tid].transferred;
	return *ret;
}

FAKE(bool, task_read_schedstat, const struct task *task, struct schedstat *ret)
{
	*ret = counters_of(&machine.tasks[task->tid]);
	errno = ESRCH;
	return machine.tasks[task->tid].pid;
}

FAKE(uint64_t, task_count_waits, const struct task *task)
{
	return machine.tasks[task->tid].waits;
}

FAKE(struct error *, process_open, pid_t pid, struct catalog *catalog,
     UNUSED struct unwinder *unwinder, struct process **ret)
{
	*ret = XNEW(struct process);
	**ret = (struct process){ .proc = { .pid = pid, .tasks_fd = -1, .dir_fd = -1 },
				  .name = machine.tasks[pid].name,
				  .arch = arch_host(sizeof(long)),
				  .catalog = catalog,
				  .space = space_create(catalog, (struct space_source){ 0 }) };
	return NULL;
}

FAKE(struct process *, process_open_child, const struct process *parent, pid_t pid)
{
	struct process *child;
	fake_process_open(pid, parent->catalog, NULL, &child);
	return child;
}

FAKE(void, process_destroy, struct process *process)
{
	if (process)
		space_destroy(process->space);
	free(process);
}

FAKE(pid_t *, process_list_threads, const struct process *process)
{
	pid_t *tids = NULL;
	for (pid_t tid = 0; tid < MAX_TID; tid++) {
		if (machine.tasks[tid].pid == process->proc.pid)
			arrput(tids, tid);
	}
	return tids;
}

FAKE(size_t, process_count_threads, const struct process *process)
{
	pid_t *tids = fake_process_list_threads(process);
	size_t count = arrlenu(tids);
	arrfree(tids);
	return count;
}

FAKE(bool, process_has_exited, const struct process *process)
{
	return !fake_process_count_threads(process);
}

FAKE(void, process_refresh, struct process *process)
{
	const struct fake_task *leader = &machine.tasks[process->proc.pid];
	if (leader->execs > process->execs) {
		process->execs = leader->execs;
		process->name = leader->name;
	}
}

FAKE(bool, process_refresh_if_cheap, struct process *process)
{
	fake_process_refresh(process);
	return true;
}

// Like the real one, it sees the name of now, which may be that of a still later program.
FAKE(void, process_note_exec, struct process *process)
{
	process->execs++;
	process->name = machine.tasks[process->proc.pid].name;
}

FAKE(void, descendants_add, UNUSED struct descendants *descendants, UNUSED pid_t **pids)
{
}

// Captures.

FAKE(void, process_unwind, struct process *process, const struct capture *capture,
     UNUSED enum map_source source, struct trace *ret)
{
	struct link_range range = { { (uintptr_t)capture->context }, { UINT64_MAX } };
	struct frame frame = { .site = catalog_loose_site(process->catalog, SITE_GENERATED, "",
							  capture->context, range) };
	vec_clear(ret->frames);
	arrput(ret->frames, frame);
	ret->end = END_COMPLETE;
}

FAKE(enum peek_result, peek_take, struct peek *peek, struct process *process,
     const struct task *task, const struct schedstat *before, UNUSED const struct copy_plan *plan)
{
	const struct fake_task *fake = &machine.tasks[task->tid];
	*peek = (struct peek){ .process = process,
			       .task = task,
			       .slices = before->slices,
			       .call = { .running = fake->doing != ACT_BLOCK, .number = -1 },
			       .capture = capture_in(fake->function) };
	if (peek->call.running)
		return PEEK_RUNNING;
	unsigned execs = process->execs;
	fake_process_refresh(process);
	return execs == process->execs ? PEEK_CAPTURED : PEEK_TORN;
}

FAKE(bool, peek_unwind, struct peek *peek, UNUSED struct copy_plan *plan, struct trace *ret)
{
	fake_process_unwind(peek->process, &peek->capture, MAPS_POLLED, ret);
	return true;
}

FAKE(struct wait, wait_describe, UNUSED struct wait_reader *reader, UNUSED struct process *process,
     const struct task *task, UNUSED const struct task_syscall *call,
     UNUSED const struct trace *trace)
{
	const char *function = machine.tasks[task->tid].function;
	if (!string_has_word("lock gil", function))
		return (struct wait){ .kind = WAIT_OTHER, .syscall = function };
	return (struct wait){ .kind = strcmp(function, "gil") == 0 ? WAIT_GIL : WAIT_MUTEX,
			      .syscall = "futex",
			      .address = 1,
			      .owner = machine.holder,
			      .owner_state = machine.holder ? OWNER_THREAD : OWNER_NONE };
}

FAKE(struct runtime_wait, runtime_describe_wait, UNUSED struct runtime *runtime, UNUSED pid_t tid,
     UNUSED uint64_t address, UNUSED const struct trace *trace)
{
	run_until(machine.now + machine.replay->gil_read_time);
	return (struct runtime_wait){ .handovers = machine.handovers };
}

FAKE(bool, runtime_has_gil, UNUSED const struct runtime *runtime)
{
	return machine.replay->has_gil;
}

// A made-up thread must never be traced.
FAKE(void, tracer_stop, UNUSED struct tracer *tracer, UNUSED struct process *process,
     struct stop *stops, UNUSED struct wakeup wakeup, UNUSED int64_t deadline)
{
	vec_each(stop, stops)
		stop->result = STOP_DECLINED;
}

void replay_add(struct replay *replay, struct step step)
{
	assert_true(!replay->script || arrlast(replay->script).time <= step.time);
	arrput(replay->script, step);
}

void replay_run(struct replay *replay, int64_t duration)
{
	machine = (struct machine){ .replay = replay, .now = BEGINNING };
	machine.tasks[FIRST_PID] =
		(struct fake_task){ FIRST_PID, ACT_BLOCK, { "first" }, "idle", .stat.slices = 1 };
	if (!replay->settings.period)
		replay->settings.period = 10 * MILLISECOND;
	pid_t *pids = NULL;
	arrput(pids, FIRST_PID);
	struct record_request request = { .pids = pids,
					  .catalog = catalog_create(),
					  .settings = &replay->settings };
	assert_null(recorder_create(&request, &machine.recorder));
	assert_null(recorder_start(machine.recorder, duration));
	// The fake ppoll() ignores the request, so this only waits for the end.
	while (!recorder_stop(machine.recorder))
		poll(NULL, 0, 1);
	read_batches(replay);
	recorder_destroy(machine.recorder);
	catalog_destroy(request.catalog);
	arrfree(pids);
	arrfree(machine.records);
	arrfree(machine.sites);
	arrfree(machine.stacks);
}

int64_t replay_time(const struct replay *replay, const char *program, const char *stack)
{
	int64_t sum = 0;
	vec_each(total, replay->totals) {
		assert_in_range(total->thread, 1, arrlenu(replay->threads));
		const char *name = replay->threads[total->thread - 1].process_name.text;
		if ((!program || strcmp(name, program) == 0) &&
		    (!stack || strcmp(total->stack, stack) == 0))
			sum += total->weight.wall;
	}
	return sum;
}

int64_t replay_time_within(const struct replay *replay, const char *stack, struct span span)
{
	int64_t sum = 0;
	vec_each(total, replay->totals) {
		if (strcmp(total->stack, stack) == 0)
			sum += weight_within(total->weight, total->span, span).wall;
	}
	return sum;
}

void replay_release(struct replay *replay)
{
	arrfree(replay->ends);
	arrfree(replay->stalls);
	arrfree(replay->script);
	arrfree(replay->threads);
	arrfree(replay->totals);
	strings_release(&replay->strings);
}
