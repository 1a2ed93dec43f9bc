/*
 * ducking MILLISECONDS: makes calls without rest, and watches for a tracer. The tenth to come finds
 * it in a vfork, which no stop can interrupt. It prints "ducked", and "back" after that time.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

#define VISITS 10

DISTINCT static bool is_traced(int status_fd)
{
	char text[1024] = "";
	return pread(status_fd, text, sizeof(text) - 1, 0) > 0 && !strstr(text, "TracerPid:\t0\n");
}

DISTINCT static void duck(int milliseconds)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	if (vfork() == 0) // NOLINT: the wait before the exit is the point.
		_exit(write(1, "ducked\n", 7) < 0 || poll(&input, 1, milliseconds) < 0); // NOLINT
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 64;
	int status_fd = open("/proc/self/status", O_RDONLY);
	announce_ready();
	for (int visit = 0; visit < VISITS; visit++) {
		while (is_traced(status_fd))
			;
		while (!is_traced(status_fd))
			;
	}
	duck((int)strtol(argv[1], NULL, 10));
	dprintf(STDOUT_FILENO, "back\n");
	return pause();
}
