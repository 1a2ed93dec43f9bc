#include "sampler/capture/watchdog.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "resolve/base/clock.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "resolve/base/strings.h"
#include "sampler/target/procfs.h"
#include "sampler/target/task.h"

#define PATIENCE (250 * MILLISECOND)
#define PROBE_SIGNAL SIGURG // It is ignored by default, and we have no socket that would raise it.

enum {
	WORKING,
	PROBED,
	GIVEN_UP
};

static _Thread_local struct watchdog *own;

// A pending signal is handled before anything else, once the thread is back from the kernel.
static void on_probe(int number)
{
	(void)number;
	int state = PROBED;
	if (own && !atomic_compare_exchange_strong(&own->state, &state, WORKING) &&
	    state == GIVEN_UP)
		syscall(SYS_exit, 0);
}

void watchdog_enter(struct watchdog *watchdog)
{
	own = watchdog;
	sigaction(PROBE_SIGNAL, &(struct sigaction){ .sa_handler = on_probe }, NULL);
	sigset_t probe;
	sigemptyset(&probe);
	sigaddset(&probe, PROBE_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &probe, NULL);
	if (watchdog)
		watchdog->tid = gettid();
}

void watchdog_interrupt(pthread_t thread)
{
	pthread_kill(thread, PROBE_SIGNAL);
}

// The process whose file the thread is blocked on, or 0.
static pid_t find_culprit(pid_t tid)
{
	struct task thread = task_at(AT_FDCWD, tid);
	struct task_syscall call;
	if (!task_read_syscall(&thread, &call) ||
	    (call.number != SYS_read && call.number != SYS_pread64 && call.number != SYS_openat &&
	     call.number != SYS_readlinkat))
		return 0;
	SCOPED(free_pointer)
	char *path = procfs_read_link(AT_FDCWD, descriptor_link((int)call.arguments[0]).path);
	if (!path || !string_starts_with(path, "/proc/"))
		return 0;
	pid_t id = (pid_t)strtol(path + strlen("/proc/"), NULL, 10);
	pid_t pid = id > 0 ? procfs_process_of(id) ?: id : 0;
	return pid == getpid() ? 0 : pid;
}

bool watchdog_check(struct watchdog *watchdog)
{
	clockid_t clock;
	if (!watchdog->tid || pthread_getcpuclockid(watchdog->thread, &clock) != 0)
		return false;
	int64_t cpu_time = clock_read(clock);
	int64_t now = clock_now();
	if (cpu_time != watchdog->cpu_time)
		watchdog->still_since = now;
	watchdog->cpu_time = cpu_time;
	if (now - watchdog->still_since < PATIENCE || !find_culprit(watchdog->tid))
		return false;
	// If it is blocked after the signal was sent, and has not handled that, it will do so next.
	watchdog->state = PROBED;
	watchdog_interrupt(watchdog->thread);
	watchdog->culprit = find_culprit(watchdog->tid);
	int state = PROBED;
	return watchdog->culprit &&
	       atomic_compare_exchange_strong(&watchdog->state, &state, GIVEN_UP);
}

bool watchdog_try_join(struct watchdog *watchdog)
{
	return pthread_tryjoin_np(watchdog->thread, NULL) == 0;
}
