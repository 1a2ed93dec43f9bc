/*
 * What the list of processes is tested on. Further arguments only go into the command line.
 *
 *     listed compute       computes in a second thread, from a line of input to the next
 *     listed copy          spends its time in memset()
 *     listed zeros         spends its time in the kernel
 *     listed mutex         a second thread waits for a mutex that the first holds
 *     listed vfork         is in uninterruptible sleep, below a child and a zombie
 *     listed map FILE      after a line of input, keeps its memory map locked while FILE's FUSE
 *                          server does not answer
 *     listed swap A B      runs the library B, but has A at its address whenever it sleeps
 *     listed as PID PROGRAM...   runs the program with that ID
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "target.h"

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool told;
static char buffer[1 << 22];

DISTINCT static void await_order(void)
{
	char byte;
	if (read(STDIN_FILENO, &byte, 1) != 1)
		exit(0);
}

DISTINCT static void *hot_loop(void *unused)
{
	while (!told) {
	}
	return unused;
}

DISTINCT static void wipe(void)
{
	for (int round = 0;; round++) {
		memset(buffer, round, sizeof(buffer));
		NO_TAIL_CALL();
	}
}

DISTINCT static void read_zeros(void)
{
	int fd = open("/dev/zero", O_RDONLY);
	while (read(fd, buffer, sizeof(buffer)) > 0) {
	}
}

DISTINCT static void *post_entry(void *unused)
{
	pthread_mutex_lock(&ledger_lock);
	NO_TAIL_CALL();
	return unused;
}

DISTINCT static void await_child(void)
{
	if (fork() == 0)
		_exit(0);
	waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	if (vfork() == 0) {
		announce_ready();
		pause();
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	NO_TAIL_CALL();
}

// FUSE writes a shared mapping back as it is closed, which replacing it does under the lock.
static void lock_map(const char *path)
{
	char *mapped = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
	if (mlock(mapped, 1) < 0)
		exit(1);
	announce_ready();
	await_order();
	*(volatile char *)mapped = 1;
	if (mmap(mapped, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
	    MAP_FAILED)
		exit(1);
}

static void swap_libraries(const char *resting, const char *working)
{
	for (;;) {
		void *library = dlopen(working, RTLD_NOW);
		((void (*)(void))dlsym(library, "in_library"))();
		dlclose(library);
		library = dlopen(resting, RTLD_NOW);
		usleep(3000);
		dlclose(library);
	}
}

static void run_as(pid_t pid, char **command)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (unsigned long)&pid,
					.set_tid_size = 1 };
	if (syscall(SYS_clone3, &arguments, sizeof(arguments)) == 0)
		execv(command[0], command);
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;
	if (strcmp(mode, "as") == 0 && argc > 3) {
		run_as((pid_t)strtol(argv[2], NULL, 10), argv + 3);
		return 0;
	}
	if (strcmp(mode, "map") == 0 && argc > 2)
		lock_map(argv[2]);
	else if (strcmp(mode, "vfork") == 0)
		await_child();
	else
		announce_ready();
	if (strcmp(mode, "compute") == 0) {
		await_order();
		pthread_create(&thread, NULL, hot_loop, NULL);
		await_order();
		told = 1;
	} else if (strcmp(mode, "mutex") == 0) {
		pthread_mutex_lock(&ledger_lock);
		pthread_create(&thread, NULL, post_entry, NULL);
	} else if (strcmp(mode, "swap") == 0 && argc > 3) {
		swap_libraries(argv[2], argv[3]);
	} else if (strcmp(mode, "copy") == 0) {
		wipe();
	} else if (strcmp(mode, "zeros") == 0) {
		read_zeros();
	}
	for (;;)
		await_order();
}
