#include "sampler/follow/crash_snapshot.h"

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/peek.h"
#include "sampler/capture/ptrace.h"
#include "sampler/follow/held.h"
#include "sampler/target/procfs.h"

struct sitter {
	struct task task;
	struct task_stat stat;
	struct task_syscall call; // What it was in just before it was stopped.
};

static struct sitter *find(struct sitter *sitters, size_t count, pid_t tid)
{
	for (size_t i = 0; i < count; i++) {
		if (sitters[i].task.tid == tid)
			return &sitters[i];
	}
	return NULL;
}

// Add the threads that are new to @sitters, and stop them. Returns whether there were any.
static bool stop_more(const struct attachment *attachment, const struct followed *followed,
		      struct sitter **sitters, int64_t since)
{
	pid_t *tids = procfs_list(followed->tasks_fd, ".");
	pid_t *interrupted = NULL;
	size_t known = arrlenu(*sitters);
	vec_each(tid, tids) {
		struct sitter sitter = { task_at(followed->tasks_fd, *tid), .call.running = true };
		if (find(*sitters, known, *tid) || !task_read_stat(&sitter.task, &sitter.stat))
			continue;
		task_read_syscall(&sitter.task, &sitter.call);
		if (ptrace_call(PTRACE_INTERRUPT, *tid, 0, 0) == 0)
			arrput(interrupted, *tid);
		arrput(*sitters, sitter);
	}
	vec_each(tid, interrupted)
		attachment_await_stop(attachment, task_at(followed->tasks_fd, *tid), since);
	arrfree(interrupted);
	arrfree(tids);
	return arrlenu(*sitters) > known;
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
static bool has_stayed(const struct sitter *sitter)
{
	const struct task_syscall *then = &sitter->call;
	struct task_syscall now;
	return task_read_syscall(&sitter->task, &now) && now.sp == then->sp &&
	       (now.pc == then->pc || now.pc == then->pc - sizeof(uint32_t)) &&
	       (now.number < 0 || now.arguments[0] == then->arguments[0]);
}

// False if the thread has exited meanwhile.
static bool capture(struct process *process, struct wait_reader *waits, const struct sitter *sitter,
		    bool faulted, struct thread_snapshot *ret)
{
	const struct task *task = &sitter->task;
	*ret = (struct thread_snapshot){ .tid = task->tid,
					 .name = sitter->stat.name,
					 .state = sitter->stat.state };
	// A thread that waited for us would otherwise have been running.
	if (ret->state == 't' || sitter->call.running)
		ret->state = 'R';
	struct task_stat now;
	if (held_unwind(process, task->tid, faulted, &ret->trace)) {
		ret->method = CAPTURE_PTRACE;
	} else if (!task_read_stat(task, &now) || task_is_dead(&now)) {
		ret->state = 'Z';
		return task->tid == process->proc.pid;
	} else if (peek_at(process, task, &ret->trace)) {
		ret->method = CAPTURE_PEEK;
	} else {
		vec_clear(ret->trace.frames);
		ret->obstacle = "it did not stop in time, being busy in the kernel or without a "
				"CPU; raise --timeout";
	}
	if (ret->state != 'R' && has_stayed(sitter))
		ret->wait = wait_describe(waits, process, task, &sitter->call, &ret->trace);
	return true;
}

static void capture_all(struct attachment *attachment, struct process *process,
			const struct sitter *sitters, pid_t crashed, struct snapshot *ret)
{
	struct wait_reader *waits = wait_reader_create(process->catalog);
	*ret = snapshot_begin(process);
	vec_each(sitter, sitters) {
		pid_t tid = sitter->task.tid;
		const struct tracee *tracee = attachment_find(attachment, tid);
		bool faulted = tid == crashed || (tracee && tracee->handled_fault.info.si_signo);
		struct thread_snapshot thread;
		if (capture(process, waits, sitter, faulted, &thread))
			arrput(ret->threads, thread);
		if (tid != crashed && attachment_is_stopped(tid))
			attachment->doomed = tid;
	}
	ret->deadlocks = snapshot_find_cycles(ret);
	wait_reader_destroy(waits);
}

bool crash_snapshot_take(struct attachment *attachment, struct followed *followed, pid_t crashed,
			 struct snapshot *ret)
{
	int64_t start = clock_now();
	int64_t deadline = start + attachment->request->timeout;
	struct sitter *sitters = NULL;
	while (stop_more(attachment, followed, &sitters, start) && clock_now() < deadline)
		;
	followed_close(followed);
	struct process *process = followed_open(attachment, followed);
	if (process)
		capture_all(attachment, process, sitters, crashed, ret);
	arrfree(sitters);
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
