/*
 * Makes calls without rest, and watches for a tracer. The tenth to come finds it in a vfork, which
 * no stop can interrupt. It then prints "ducked", and stays there until the end of its input.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>

#include "target.h"

#define VISITS 10

DISTINCT static bool is_traced(int status_fd)
{
	char text[1024] = "";
	return pread(status_fd, text, sizeof(text) - 1, 0) > 0 && !strstr(text, "TracerPid:\t0\n");
}

DISTINCT static int duck(void)
{
	char byte;
	if (vfork() == 0) // NOLINT: the wait before the exit is the point.
		_exit(write(1, "ducked\n", 7) < 0 || read(0, &byte, 1) < 0); // NOLINT
	return 0;
}

int main(void)
{
	int status_fd = open("/proc/self/status", O_RDONLY);
	announce_ready();
	for (int visit = 0; visit < VISITS; visit++) {
		while (is_traced(status_fd))
			;
		while (!is_traced(status_fd))
			;
	}
	int status = duck();
	NO_TAIL_CALL();
	return status;
}
