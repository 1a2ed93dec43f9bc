// mired FILE: after a line of input, its memory map stays locked for as long as FILE's filesystem
// does not answer. One thread faults a page of the file in with the lock held, and another asks for
// it.
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "target.h"

#define SIZE 4096

static void *change_maps(void *unused)
{
	for (;;) {
		munmap(mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), SIZE);
		usleep(1000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
	char *file = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	int word = 0;
	pthread_t thread;
	char byte;
	if (file == MAP_FAILED || pthread_create(&thread, NULL, change_maps, NULL) != 0)
		return 1;
	announce_ready();
	if (read(STDIN_FILENO, &byte, 1) != 1)
		return 1;
	// Unlike a plain fault, this one does not let go of the lock while it waits.
	return syscall(SYS_futex, &word, FUTEX_WAKE_OP_PRIVATE, 1, 1, file, 0) < 0;
}
