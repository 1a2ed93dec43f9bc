#include "sampler/follow/crash_snapshot.h"

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/choice.h"
#include "sampler/capture/peek.h"
#include "sampler/capture/ptrace.h"
#include "sampler/dump/runtime_state.h"
#include "sampler/follow/held.h"
#include "sampler/target/procfs.h"

struct held_thread {
	struct task task;
	struct task_stat stat;
	struct task_syscall call; // What it was in just before it was stopped.
};

static struct held_thread *find(struct held_thread *threads, size_t count, pid_t tid)
{
	for (size_t i = 0; i < count; i++) {
		if (threads[i].task.tid == tid)
			return &threads[i];
	}
	return NULL;
}

// Add the threads that are new to @threads, and stop them. Returns whether there were any.
static bool stop_more(const struct attachment *attachment, const struct followed_process *followed,
		      struct held_thread **threads, int64_t since)
{
	pid_t *tids = procfs_list(followed->tasks_fd, ".");
	pid_t *interrupted = NULL;
	size_t known = arrlenu(*threads);
	vec_each(tid, tids) {
		struct held_thread held = { task_at(followed->tasks_fd, *tid),
					    .call.running = true };
		if (find(*threads, known, *tid) || !task_read_stat(&held.task, &held.stat))
			continue;
		task_read_syscall(&held.task, &held.call);
		if (ptrace_call(PTRACE_INTERRUPT, *tid, 0, 0) == 0)
			arrput(interrupted, *tid);
		arrput(*threads, held);
	}
	vec_each(tid, interrupted)
		attachment_await_stop(attachment, task_at(followed->tasks_fd, *tid), since);
	arrfree(interrupted);
	arrfree(tids);
	return arrlenu(*threads) > known;
}

// For a thread in uninterruptible sleep, which does not stop.
static bool peek_at(struct process *process, const struct task *task, struct trace *ret)
{
	struct peek peek = { 0 };
	struct copy_plan plan = { 0 };
	struct schedstat before;
	bool captured = task_read_schedstat(task, &before) &&
			peek_take(&peek, process, task, &before, &plan) == PEEK_CAPTURED &&
			peek_unwind(&peek, &plan, ret);
	peek_release(&peek);
	return captured;
}

// Whether the stop found it still in its call. On aarch64 the kernel has by then stepped it back.
static bool has_stayed(const struct arch *arch, const struct held_thread *held)
{
	const struct task_syscall *then = &held->call;
	struct task_syscall now;
	return task_read_syscall(&held->task, &now) && now.sp == then->sp &&
	       (now.pc == then->pc || now.pc == then->pc - arch->syscall_instruction.size) &&
	       (now.number < 0 || now.arguments[0] == then->arguments[0]);
}

// False if the thread has exited meanwhile.
static bool capture(struct process *process, struct wait_reader *waits,
		    const struct held_thread *held, bool faulted, struct thread_snapshot *ret)
{
	const struct task *task = &held->task;
	*ret = (struct thread_snapshot){ .tid = task->tid,
					 .name = held->stat.name,
					 .state = held->stat.state };
	// A thread that waited for us would otherwise have been running.
	if (ret->state == 't' || held->call.running)
		ret->state = 'R';
	struct task_stat now;
	bool stopped = held_unwind(process, task->tid, faulted, &ret->trace);
	if (!stopped && (!task_read_stat(task, &now) || task_is_dead(&now))) {
		ret->state = 'Z';
		return task->tid == process->proc.pid;
	}
	ret->method = capture_choose(
		(struct capture_facts){ .purpose = FOR_CRASH, .stop_failed = !stopped });
	if (ret->method == CAPTURE_PEEK && !peek_at(process, task, &ret->trace)) {
		vec_clear(ret->trace.frames);
		ret->method = CAPTURE_NONE;
		ret->obstacle = STOP_TIMED_OUT_TEXT;
	}
	if (ret->state != 'R' && process->arch && has_stayed(process->arch, held))
		ret->wait = wait_describe(waits, process, task, &held->call, &ret->trace);
	return true;
}

static void capture_all(struct attachment *attachment, struct process *process,
			const struct held_thread *threads, pid_t crashed, struct snapshot *ret)
{
	struct wait_reader *waits = wait_reader_create(process->catalog);
	*ret = snapshot_begin(process, attachment->request->settings->with_commands);
	vec_each(held, threads) {
		pid_t tid = held->task.tid;
		const struct followed_thread *tracee = attachment_find(attachment, tid);
		bool faulted = tid == crashed || (tracee && tracee->handled_fault.info.si_signo);
		struct thread_snapshot thread;
		if (capture(process, waits, held, faulted, &thread))
			arrput(ret->threads, thread);
		if (tid != crashed && attachment_is_stopped(tid))
			attachment->doomed = tid;
	}
	ret->deadlocks = snapshot_find_deadlocks(ret, NULL);
	snapshot_read_runtime(ret, process->space, clock_now() + attachment->request->timeout,
			      NULL);
	wait_reader_destroy(waits);
}

bool crash_snapshot_take(struct attachment *attachment, struct followed_process *followed,
			 pid_t crashed, struct snapshot *ret)
{
	int64_t start = clock_now();
	int64_t deadline = start + attachment->request->timeout;
	struct held_thread *threads = NULL;
	while (stop_more(attachment, followed, &threads, start) && clock_now() < deadline)
		;
	followed_close(followed);
	struct process *process = followed_open(attachment, followed);
	if (process)
		capture_all(attachment, process, threads, crashed, ret);
	arrfree(threads);
	ret->longest_pause = clock_now() - start;
	const struct thread_snapshot *thread = snapshot_find_thread(ret, crashed);
	return thread && thread->method;
}

void crash_snapshot_keep_matching(struct snapshot *snapshot, const char *pattern)
{
	size_t kept = 0;
	// A cycle may run through threads that are left out.
	if (pattern)
		deadlocks_free(TAKE(snapshot->deadlocks));
	vec_each(thread, snapshot->threads) {
		if (thread->crash.signal || task_matches(pattern, thread->tid, thread->name.text))
			snapshot->threads[kept++] = *thread;
		else
			trace_release(&thread->trace);
	}
	arrsetlen(snapshot->threads, kept);
}
