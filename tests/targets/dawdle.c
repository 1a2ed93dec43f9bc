/*
 * Preloaded into livestack, this widens the moments that are otherwise microseconds long.
 * DAWDLE=seize waits before each interrupt, and DAWDLE=hold before each detach. DAWDLE=die is
 * like the first, but livestack is then killed as soon as it looks at the stopped thread.
 * DAWDLE=read also waits before each read of the target's memory.
 */
#include <linux/ptrace.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

long ptrace(int request, pid_t tid, void *address, void *data)
{
	const char *mode = getenv("DAWDLE");
	bool holds = mode && strcmp(mode, "hold") == 0;
	if (request == (holds ? PTRACE_DETACH : PTRACE_INTERRUPT))
		usleep(2000);
	if (request == PTRACE_GETREGSET && mode && strcmp(mode, "die") == 0)
		raise(SIGKILL);
	return syscall(SYS_ptrace, request, tid, address, data);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	const char *mode = getenv("DAWDLE");
	if (mode && strcmp(mode, "read") == 0)
		usleep(20);
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
