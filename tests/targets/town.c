/*
 * Processes for the tests of --all and --cgroup.
 *
 *     town idle N     N children that sleep in sit_idle()
 *     town busy       computes in stay_busy()
 *     town errands    at each line of input starts a child that computes for 100 ms in
 *                     run_errand(), and then prints "done"
 *     town naps       at each line of input computes for 100 ms in after_nap(), then the same
 *     town many N     at each line of input starts N children in turn, which call themselves
 *                     "mayfly" and end at once, then the same
 *     town storm      two threads that hand over to each other without pause
 *     town locked     at each line of input, waits 300 ms for a mutex that a thread holds
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "burn.h"

static sem_t ping, pong;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static void sit_idle(int started_fd)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	close(started_fd);
	for (;;)
		pause();
}

static void start_idlers(int count)
{
	int ends[2];
	if (pipe(ends) < 0)
		abort();
	while (count--) {
		if (!fork())
			sit_idle(ends[1]);
	}
	close(ends[1]);
	if (read(ends[0], &count, 1) != 0)
		abort();
}

DISTINCT static void stay_busy(void)
{
	for (;;)
		BURN(1000);
}

DISTINCT static void run_errand(void)
{
	BURN(100);
}

DISTINCT static void after_nap(void)
{
	BURN(100);
}

static void be_mayfly(void)
{
	prctl(PR_SET_NAME, "mayfly", 0, 0, 0);
}

static void run_children(int count, void (*body)(void))
{
	while (count--) {
		if (!fork()) {
			body();
			_exit(0);
		}
		wait(NULL);
		usleep(300); // Or it might switch so often that perf is started anew.
	}
}

static void *answer(void *unused)
{
	while (sem_wait(&ping) == 0)
		sem_post(&pong);
	return unused;
}

// On one CPU, every handover is a switch.
static void storm(void)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	pthread_t thread;
	pthread_create(&thread, NULL, answer, NULL);
	do
		sem_post(&ping);
	while (sem_wait(&pong) == 0);
}

DISTINCT static void *hold_gate(void *unused)
{
	pthread_mutex_lock(&gate);
	sem_post(&ping);
	usleep(300000);
	pthread_mutex_unlock(&gate);
	return unused;
}

DISTINCT static void pass_gate(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, hold_gate, NULL);
	sem_wait(&ping);
	pthread_mutex_lock(&gate);
	pthread_mutex_unlock(&gate);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	const char *role = argv[1];
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	sem_init(&ping, 0, 0);
	sem_init(&pong, 0, 0);
	if (strcmp(role, "idle") == 0)
		start_idlers(count);
	announce_ready();
	if (strcmp(role, "busy") == 0)
		stay_busy();
	if (strcmp(role, "storm") == 0)
		storm();
	for (char line[16]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		if (strcmp(role, "errands") == 0)
			run_children(1, run_errand);
		else if (strcmp(role, "many") == 0)
			run_children(count, be_mayfly);
		else if (strcmp(role, "locked") == 0)
			pass_gate();
		else
			after_nap();
		puts("done");
	}
	// The idle children end with their parent.
	while (strcmp(role, "idle") == 0)
		pause();
	return 0;
}
