// Runs for a moment, and crashes if it has an argument. Copies of it get other numbers in the
// name of the function and in the build ID, and so are different programs.
#include <signal.h>
#include <time.h>
#include <unistd.h>

static long thread_microseconds(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

__attribute__((noinline)) void work_00000(int crash)
{
	for (long end = thread_microseconds() + 1500; thread_microseconds() < end;) {
		for (volatile int i = 0; i < 20000; i++) {
		}
	}
	if (crash)
		raise(SIGABRT);
	_exit(0);
}

int main(int argc, char **argv)
{
	(void)argv;
	work_00000(argc > 1);
	return 1;
}
