/*
 * overdue recv|io_getevents: keeps a thread inside that call after its timeout has woken it.
 * Run it on one CPU. After a line of input, the main thread computes, and then makes the call.
 * A real-time thread takes the CPU, prints "overdue" once the timeout is over, and holds on until
 * the next line. The main thread then prints whether the call ended "on time" or "late".
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "target.h"

#define TIMEOUT_MS 300L
#define WORK_MS 400

static int64_t now_ms(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000) + time.tv_nsec / 1000000;
}

// A clock that stands still while the thread waits for a CPU.
static int64_t own_time_ms(void)
{
	char text[80] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);
	if (read(fd, text, sizeof(text) - 1) <= 0)
		exit(1);
	close(fd);
	return now_ms() - strtoll(strchrnul(text, ' '), NULL, 10) / 1000000;
}

DISTINCT static void compute(int64_t milliseconds)
{
	for (int64_t end = now_ms() + milliseconds; now_ms() < end;)
		;
}

static void *hog(void *unused)
{
	pthread_setname_np(pthread_self(), "hog");
	usleep(TIMEOUT_MS / 2 * 1000);
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }))
		exit(1);
	compute(TIMEOUT_MS);
	dprintf(STDOUT_FILENO, "overdue\n");
	while (!poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0))
		;
	return unused;
}

static bool time_out_in_recv(void)
{
	int ends[2];
	struct timeval timeout = { .tv_usec = TIMEOUT_MS * 1000 };
	return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
	       setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
	       recv(ends[0], (char[1]){ 0 }, 1, 0) < 0 && errno == EAGAIN;
}

static bool time_out_in_io_getevents(void)
{
	unsigned long context = 0;
	return syscall(SYS_io_setup, 1, &context) == 0 &&
	       syscall(SYS_io_getevents, context, 1L, 1L, (uint64_t[4]){ 0 },
		       (long[]){ 0, TIMEOUT_MS * 1000000 }) == 0;
}

int main(int argc, char **argv)
{
	announce_ready();
	if (argc != 2 || read(STDIN_FILENO, (char[1]){ 0 }, 1) != 1)
		return 64;
	compute(WORK_MS);
	pthread_t thread;
	if (pthread_create(&thread, NULL, hog, NULL))
		return 1;
	int64_t start = own_time_ms();
	bool timed_out =
		strcmp(argv[1], "recv") == 0 ? time_out_in_recv() : time_out_in_io_getevents();
	bool late = own_time_ms() - start > TIMEOUT_MS * 3 / 2;
	dprintf(STDOUT_FILENO, !timed_out ? "failed\n" : late ? "late\n" : "on time\n");
	pause();
	return 0;
}
