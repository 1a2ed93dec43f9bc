#include "sampler/follow/detach_policy.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "resolve/base/scoped.h"
#include "resolve/image/sections.h"
#include "sampler/capture/ptrace.h"
#include "sampler/follow/held.h"
#include "sampler/target/procfs.h"

#define SET_ID_REMEDY "run livestack with sudo"

// Whether the program at @path would gain privileges, which the kernel withholds from our tracees.
static bool would_lose_privileges(const char *path)
{
	struct stat file;
	struct statvfs filesystem;
	if (procfs_is_capable(CAP_SYS_PTRACE) || stat(path, &file) < 0 || !S_ISREG(file.st_mode) ||
	    statvfs(path, &filesystem) < 0 || filesystem.f_flag & ST_NOSUID)
		return false;
	return (file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
	       (file.st_mode & S_ISGID && file.st_gid != getegid()) ||
	       getxattr(path, "security.capability", NULL, 0) > 0;
}

static void start_detaching(struct attachment *attachment, struct followed_process *followed,
			    pid_t caller)
{
	followed->leaving = true;
	hash_each(tracee, attachment->tracees) {
		if (tracee->owner == followed && tracee->tid != caller &&
		    ptrace_call(PTRACE_INTERRUPT, tracee->tid, 0, 0) == 0)
			arrput(attachment->parting, tracee->tid);
	}
}

static void detach_if_set_id(struct attachment *attachment, struct followed_thread *tracee,
			     uint64_t address)
{
	struct process *process =
		procfs_is_capable(CAP_SYS_PTRACE) ? NULL : followed_open(attachment, tracee->owner);
	SCOPED(free_pointer) char *path = process ? held_read_text(process, address) : NULL;
	if (!path)
		return;
	SCOPED(free_pointer)
	char *ours = xasprintf("/proc/%d/%s/%s", tracee->tid, *path == '/' ? "root" : "cwd", path);
	if (!would_lose_privileges(ours))
		return;
	findings_put_notice(attachment->request->findings,
			    error_new(EPERM,
				      "%s is set-uid or has capabilities, so it runs "
				      "unwatched; " SET_ID_REMEDY,
				      path));
	start_detaching(attachment, tracee->owner, tracee->tid);
}

// The process that the call is about to have traced by another, or NULL.
static struct followed_process *find_wanted(const struct attachment *attachment,
					    struct followed_thread *tracee,
					    const struct call_stop *stop)
{
	const uint64_t *arguments = stop->origin.arguments;
	// LeakSanitizer's helper, which then attaches to every thread.
	if (call_stop_enters(stop, "clone"))
		return arguments[0] & CLONE_UNTRACED ? tracee->owner : NULL;
	if (!call_stop_enters(stop, "ptrace"))
		return NULL;
	if (arguments[0] == PTRACE_TRACEME)
		return tracee->owner;
	const struct followed_thread *other = attachment_find(attachment, (pid_t)arguments[1]);
	return other && (arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE)
		       ? other->owner
		       : NULL;
}

void detach_policy_note_call(struct attachment *attachment, struct followed_thread *tracee,
			     const struct call_stop *stop)
{
	struct followed_process *followed = tracee->owner;
	if (followed->calls_to_watch && followed->calls_to_watch != WATCH_FOREVER)
		followed->calls_to_watch--;
	if (followed->leaving)
		return;
	if (call_stop_enters(stop, "execve"))
		detach_if_set_id(attachment, tracee, stop->origin.arguments[0]);
	struct followed_process *wanted = find_wanted(attachment, tracee, stop);
	if (!wanted || wanted->leaving)
		return;
	// LeakSanitizer runs as a program ends, when there is no crash left to miss.
	if (attachment->request->calls || call_stop_enters(stop, "ptrace"))
		findings_put_notice(attachment->request->findings,
				    error_new(EBUSY,
					      "let go of process %d, since another tracer wants it",
					      wanted->pid));
	start_detaching(attachment, wanted, tracee->tid);
}

static bool has_leak_sanitizer(const char *program)
{
	static const char *const signs[] = { "__asan_init", "__lsan_", "liblsan.so" };
	SCOPED(close_fd) int fd = file_open_regular(AT_FDCWD, program);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const Elf_Data *names = elf ? elf_getdata(section_find(elf, ".dynstr", NULL), NULL) : NULL;
	bool found = false;
	for (size_t i = 0; names && i < ARRAY_SIZE(signs) && !found; i++)
		found = memmem(names->d_buf, names->d_size, signs[i], strlen(signs[i]));
	elf_end(elf);
	return found;
}

void detach_policy_note_program(const struct attachment *attachment,
				struct followed_process *followed, bool saw_exec)
{
	SCOPED(free_pointer) char *program = xasprintf("/proc/%d/exe", followed->pid);
	bool watch = !attachment->request->calls && has_leak_sanitizer(program);
	followed->calls_to_watch = watch ? WATCH_FOREVER : 0;
	if (saw_exec && would_lose_privileges(program))
		findings_put_notice(attachment->request->findings,
				    error_new(EPERM,
					      "process %d runs a set-uid program without its "
					      "privileges, as under any debugger; " SET_ID_REMEDY,
					      followed->pid));
}
