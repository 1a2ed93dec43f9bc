#include "sampler/target/refusal.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"
#include "sampler/target/task.h"

// Before it, perf does not tell a preemption from a wait, and statx() may wait for a FUSE server.
#define OLDEST_KERNEL "4.17"
#define SECCOMP_REMEDY "in a container, add --cap-add SYS_PTRACE --cap-add "

static char *read_own_status(void)
{
	return procfs_read_all(AT_FDCWD, "/proc/self/status");
}

static uint64_t capabilities(const char *status, const char *set)
{
	return strtoull(procfs_status_field(status, set), NULL, 16);
}

static bool is_filtered(const char *status)
{
	return procfs_status_number(status, "Seccomp", 0) != 0;
}

static long yama_scope(void)
{
	return procfs_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
}

static long perf_paranoia(void)
{
	return procfs_read_number("/proc/sys/kernel/perf_event_paranoid", 0);
}

// Levels above 2 are a patch of Debian's and Ubuntu's, which ignores CAP_PERFMON.
static const char *perf_capability(void)
{
	return perf_paranoia() > 2 ? "SYS_ADMIN" : "PERFMON";
}

struct error *refusal_without_proc(void)
{
	if (access("/proc/stat", F_OK) == 0 || access("/proc/thread-self", F_OK) == 0)
		return NULL;
	return error_new(ENOENT, "/proc is not mounted; mount it with: mount -t proc proc /proc");
}

struct error *refusal_of_system(void)
{
	struct utsname system;
	if (uname(&system) == 0 && strverscmp(system.release, OLDEST_KERNEL) < 0)
		return error_new(ENOSYS,
				 "Linux %s is older than " OLDEST_KERNEL
				 ", which livestack needs; take a core file with gcore, and give "
				 "it to --dump --core",
				 system.release);
	// An ID would mean one process to /proc, and another to ptrace and perf.
	SCOPED(free_pointer) char *own = read_own_status();
	const char *ids = procfs_status_field(own, "NSpid");
	if (!own || ids[strcspn(ids, "\t\n")] == '\t')
		return error_new(EINVAL,
				 "/proc belongs to another PID namespace than livestack; give "
				 "nsenter both --pid and --mount, or unshare --mount-proc");
	return NULL;
}

struct error *refusal_no_process(pid_t pid)
{
	if (errno == EMFILE)
		return refusal_access(pid, EMFILE);
	if (kill(pid, 0) == 0 || errno == EPERM)
		return error_new(EACCES,
				 "process %d is hidden from you, since /proc is mounted with "
				 "hidepid; run livestack as its user or with sudo",
				 pid);
	return error_new(ESRCH, "no process has ID %d; find the right one with ps or pgrep", pid);
}

static bool has_our_ids(const char *status)
{
	for (unsigned i = 0; i < 3; i++) {
		if (procfs_status_number(status, "Uid", i) != geteuid() ||
		    procfs_status_number(status, "Gid", i) != getegid())
			return false;
	}
	return true;
}

static char *cause_without_capability(const char *own, const char *theirs, uid_t files_owner)
{
	long yama = yama_scope();
	const char *remedy = geteuid() ? "run livestack with sudo"
				       : "livestack lacks CAP_SYS_PTRACE; in a container, add "
					 "--cap-add SYS_PTRACE";
	if (!has_our_ids(theirs) && procfs_status_number(theirs, "Uid", 0) == geteuid() &&
	    procfs_status_number(theirs, "Gid", 0) == getegid())
		return xasprintf("it runs a set-uid or set-gid program; %s", remedy);
	if (!has_our_ids(theirs))
		return xasprintf("it belongs to another user or group (uid %ld); %s",
				 procfs_status_number(theirs, "Uid", 1), remedy);
	if (files_owner != geteuid())
		return xasprintf("it is not dumpable (it changed its user, or called prctl); %s",
				 remedy);
	if (capabilities(theirs, "CapPrm") & ~capabilities(own, "CapEff"))
		return xasprintf("it has capabilities that livestack has not; %s", remedy);
	if (yama == 1)
		return xasprintf("Yama's kernel.yama.ptrace_scope is 1; start it as 'livestack -- "
				 "PROG', or %s",
				 remedy);
	if (yama == 2)
		return xasprintf("Yama's kernel.yama.ptrace_scope is 2; %s", remedy);
	return NULL;
}

static char *cause_of_refusal(pid_t pid, int code)
{
	char path[40];
	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	SCOPED(free_pointer) char *own = read_own_status();
	SCOPED(free_pointer) char *theirs = procfs_read_all(AT_FDCWD, path);
	if (code == EMFILE || (!theirs && errno == EMFILE))
		return xstrdup(DESCRIPTORS_USED_UP);
	struct stat file;
	if (!theirs || stat(path, &file) < 0)
		return xstrdup(task_is_gone(errno)
				       ? "it has exited"
				       : "/proc is mounted with hidepid; run livestack with sudo");
	if (yama_scope() == 3)
		return xstrdup("Yama's kernel.yama.ptrace_scope is 3, which only a reboot undoes");
	char *cause = procfs_is_capable(CAP_SYS_PTRACE)
			      ? NULL
			      : cause_without_capability(own, theirs, file.st_uid);
	if (cause)
		return cause;
	if (code == EACCES && file.st_uid != geteuid() && !procfs_is_capable(CAP_DAC_READ_SEARCH) &&
	    !procfs_is_capable(CAP_DAC_OVERRIDE))
		return xstrdup("for another user's process, livestack needs CAP_DAC_READ_SEARCH as "
			       "well as CAP_SYS_PTRACE");
	long tracer = procfs_status_number(theirs, "TracerPid", 0);
	if (tracer)
		return xasprintf("process %ld is tracing it; end that, or take a dump or a profile "
				 "with --sampler=perf",
				 tracer);
	if (is_filtered(own))
		return xasprintf("a seccomp filter forbids ptrace; " SECCOMP_REMEDY "%s",
				 perf_capability());
	return xasprintf("%s; see whether SELinux or AppArmor logged a denial", strerror(code));
}

struct error *refusal_access(pid_t pid, int code)
{
	SCOPED(free_pointer) char *cause = cause_of_refusal(pid, code);
	return error_new(code, "cannot inspect process %d: %s", pid, cause);
}

struct error *refusal_perf_open(int code)
{
	SCOPED(free_pointer) char *own = read_own_status();
	long paranoid = perf_paranoia();
	// The sysctl gives EACCES; container runtimes' filters give EPERM or ENOSYS.
	if (code != EACCES && code != EMFILE && is_filtered(own))
		return error_new(code,
				 "a seccomp filter forbids perf_event_open; " SECCOMP_REMEDY "%s",
				 perf_capability());
	if (code == EACCES && paranoid > 2)
		return error_new(code,
				 "perf_event_open is refused, since kernel.perf_event_paranoid is "
				 "%ld; set it to 2, or run livestack with sudo or CAP_SYS_ADMIN "
				 "(CAP_PERFMON is not enough)",
				 paranoid);
	if (code == EMFILE)
		return error_new(code, "perf_event_open needs more open files; raise ulimit -n");
	return error_new(code,
			 "perf_event_open is refused (%s); see kernel.perf_event_paranoid, or "
			 "run livestack with sudo",
			 strerror(code));
}

struct error *refusal_perf_ring(int code)
{
	return error_new(code,
			 "perf's buffers exceed the limit on locked memory (%s); raise ulimit -l "
			 "or kernel.perf_event_mlock_kb",
			 strerror(code));
}
