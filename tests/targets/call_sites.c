// Calls getppid from 70,000 places, while another thread waits in one call throughout.
#include <pthread.h>
#include <unistd.h>

#include "target.h"

static int ends[2];

DISTINCT static void *wait_throughout(void *unused)
{
	char byte;
	return read(ends[0], &byte, 1) == 1 ? unused : ends;
}

DISTINCT static void call_from_everywhere(void)
{
	__asm__ volatile(".rept 70000\n"
			 "mov $110, %%eax\n"
			 "syscall\n"
			 ".endr" ::
				 : "rax", "rcx", "r11");
}

int main(void)
{
	pthread_t thread;
	if (pipe(ends) < 0 || pthread_create(&thread, NULL, wait_throughout, NULL) != 0)
		return 1;
	call_from_everywhere();
	return write(ends[1], "", 1) != 1 || pthread_join(thread, NULL) != 0;
}
