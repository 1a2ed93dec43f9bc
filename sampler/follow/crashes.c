#include "sampler/follow/crashes.h"

#include <limits.h>
#include <poll.h>
#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/ptrace.h"
#include "sampler/dump/crash_reason.h"
#include "sampler/follow/crash_origin.h"
#include "sampler/follow/crash_snapshot.h"
#include "sampler/target/procfs.h"

#define DEATH_PATIENCE SECOND

// The kernel has already restored the default action for a fault that was blocked or ignored.
static bool is_fatal(const struct followed_thread *tracee, const siginfo_t *info)
{
	struct task task = followed_thread_task(tracee);
	SCOPED(free_pointer) char *status = task_read_file(&task, "status");
	unsigned bit = (unsigned)info->si_signo - 1;
	if (!status || procfs_status_bit(status, "SigCgt", bit) ||
	    procfs_status_bit(status, "SigIgn", bit))
		return false;
	// A PID namespace's first process dies only of faults, which is how its abort() ends.
	return procfs_status_number(status, "NStgid", UINT_MAX) != 1 ||
	       (info->si_code > 0 && info->si_signo != SIGQUIT) ||
	       (info->si_signo == SIGABRT && info->si_code == SI_TKILL);
}

static bool read_position(pid_t tid, struct fault *fault)
{
	struct regset regset;
	struct regs regs;
	if (!regset_read(tid, &regset))
		return false;
	arch_decode_regset(regset.arch, regset.bytes, &regs);
	fault->pc = regs.pc;
	fault->sp = regs.value[regset.arch->sp];
	return true;
}

static void report(struct attachment *attachment, struct followed_process *followed, pid_t tid,
		   const struct fault *fault)
{
	struct findings *findings = attachment->request->findings;
	struct finding *finding = finding_create(FINDING_CRASH);
	struct snapshot *snapshot = &finding->crash.snapshot;
	struct catalog *catalog = attachment->request->catalog;
	size_t opened_before = catalog_images(catalog)->opened_count;
	followed->leaving = true;
	if (crash_snapshot_take(attachment, followed, tid, snapshot)) {
		crash_find_origin(attachment, followed->process, tid, fault, snapshot);
		snapshot_explain_crash(snapshot, followed->process->space, catalog);
		crash_snapshot_keep_matching(snapshot,
					     attachment->request->settings->thread_pattern);
		finding->crash.process = TAKE(followed->process);
		finding->epoch = epoch_hold(catalog_epoch(catalog));
		// The process's own descriptors are about as many as a file's.
		finding->files_opened = catalog_images(catalog)->opened_count - opened_before + 1;
		findings_put(findings, finding);
		return;
	}
	finding_destroy(finding);
	findings_put_notice(findings,
			    error_new(0, "process %d crashed with %s, but there is no dump: %s",
				      followed->pid, crash_of_signal(fault->info.si_signo).signal,
				      followed->refusal ? followed->refusal->message
							: "it was killed meanwhile"));
}

// Without --children, all that shows of a child's crash is the signal to its parent.
static void note_child_exit(struct attachment *attachment, pid_t tid)
{
	siginfo_t info;
	if (attachment->request->settings->children || attachment->missed_crash ||
	    ptrace_call(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&info) < 0)
		return;
	// A shell passes on its own child's death as 128 and the signal.
	int signal = info.si_code == CLD_EXITED ? info.si_status - 128 : info.si_status;
	if (info.si_code < CLD_EXITED || info.si_code > CLD_DUMPED || signal <= 0 ||
	    !crash_dumps_core(signal))
		return;
	attachment->missed_crash = true;
	findings_put_notice(attachment->request->findings,
			    error_new(0,
				      "the status of child %d shows a crash with %s; add "
				      "--children to get its dump",
				      info.si_pid, crash_of_signal(signal).signal));
}

bool crashes_note_signal(struct attachment *attachment, struct followed_thread *tracee, int signal)
{
	if (signal == SIGCHLD)
		note_child_exit(attachment, tracee->tid);
	struct fault fault = { 0 };
	if (!crash_dumps_core(signal) || tracee->owner->leaving ||
	    ptrace_call(PTRACE_GETSIGINFO, tracee->tid, 0, (uintptr_t)&fault.info) < 0)
		return false;
	read_position(tracee->tid, &fault);
	if (is_fatal(tracee, &fault.info)) {
		report(attachment, tracee->owner, tracee->tid, &fault);
		return true;
	}
	// A handler's own abort() may be handled too, but it is the first fault that matters.
	if (fault.info.si_code > 0)
		tracee->handled_fault = fault;
	return false;
}

static pid_t find_core_dumper(const struct followed_process *followed)
{
	pid_t *tids = procfs_list(followed->tasks_fd, ".");
	pid_t dumper = 0;
	vec_each(tid, tids) {
		struct task_stat stat;
		if (task_read_stat_at(followed->tasks_fd, *tid, &stat) && stat.dumps_core)
			dumper = *tid;
	}
	arrfree(tids);
	return dumper;
}

void crashes_note_exit(struct attachment *attachment, struct followed_thread *tracee)
{
	unsigned long message = 0;
	ptrace_call(PTRACE_GETEVENTMSG, tracee->tid, 0, (uintptr_t)&message);
	int status = (int)message;
	if (tracee->owner->leaving || !WIFSIGNALED(status) || !crash_dumps_core(WTERMSIG(status)))
		return;
	pid_t dumper = find_core_dumper(tracee->owner);
	if (!dumper)
		return;
	report(attachment, tracee->owner, dumper,
	       &(struct fault){ .info.si_signo = WTERMSIG(status), .unseen = true });
	attachment->doomed = 0;
}

void crashes_await_death(struct attachment *attachment)
{
	if (!attachment->doomed)
		return;
	int64_t deadline = clock_now() + DEATH_PATIENCE;
	while (attachment_is_stopped(attachment->doomed) && clock_now() < deadline)
		poll(NULL, 0, 1);
	attachment->doomed = 0;
}
