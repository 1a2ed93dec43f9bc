/*
 * stalling KIND:MILLISECONDS...: a loop of short sleeps that stalls once for each argument.
 * It writes each stall, as it has timed it, to the file $TRUTH or "truth": the kind, and then the
 * start by CLOCK_REALTIME and the length, in microseconds.
 *
 * A read is of the file "slow". The last two kinds need the right to real-time scheduling.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>

#include "target.h"

#define TICKS 20 // Before each stall.
#define NAP 3000

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t taken;
static long long length;
static _Atomic long long began;

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_REALTIME, &time);
	return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

DISTINCT static void spin(long long time)
{
	for (long long end = now() + time; now() < end;)
		for (volatile int i = 0; i < 2000; i++) {
		}
}

DISTINCT static void *hold_mutex(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_mutex_lock(&table_lock);
	sem_post(&taken);
	while (!began)
		sched_yield();
	spin(length);
	pthread_mutex_unlock(&table_lock);
	return NULL;
}

DISTINCT static void *hold_rwlock(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_rwlock_wrlock(&index_lock);
	sem_post(&taken);
	usleep((useconds_t)length); // Under the rwlock.
	pthread_rwlock_unlock(&index_lock);
	return NULL;
}

static pthread_t holder;

static void start_holder(void *(*hold)(void *))
{
	static char name[] = "holder";
	pthread_create(&holder, NULL, hold, name);
	pthread_detach(holder);
	sem_wait(&taken);
}

DISTINCT static void take_mutex(void)
{
	start_holder(hold_mutex);
	began = now();
	pthread_mutex_lock(&table_lock); // The wait for the mutex.
	pthread_mutex_unlock(&table_lock);
	NO_TAIL_CALL();
}

DISTINCT static void take_rwlock(void)
{
	start_holder(hold_rwlock);
	began = now();
	pthread_rwlock_rdlock(&index_lock);
	pthread_rwlock_unlock(&index_lock);
	NO_TAIL_CALL();
}

DISTINCT static void take_flock(void)
{
	int ends[2];
	char byte = 0;
	if (pipe(ends) < 0)
		exit(1);
	if (!fork()) {
		int fd = open("locked", O_CREAT | O_RDWR, 0600);
		if (flock(fd, LOCK_EX) == 0 && write(ends[1], &byte, 1) == 1)
			usleep((useconds_t)length);
		flock(fd, LOCK_UN);
		_exit(0);
	}
	if (read(ends[0], &byte, 1) != 1)
		exit(1);
	int fd = open("locked", O_RDWR);
	began = now();
	flock(fd, LOCK_EX);
	close(fd);
	NO_TAIL_CALL();
}

// The filesystem of the test takes a millisecond for each 4,000 bytes.
DISTINCT static void read_slowly(void)
{
	static char buffer[1 << 20] __attribute__((aligned(4096)));
	static int fd;
	if (!fd)
		fd = open("slow", O_RDONLY | O_DIRECT);
	began = now();
	if (pread(fd, buffer, (size_t)length * 4, 0) <= 0)
		exit(1);
}

DISTINCT static void compute(void)
{
	usleep(NAP);
	began = now();
	spin(length);
	NO_TAIL_CALL();
}

// A stop of this thread would give its victim the CPU, so tests leave it out with --thread.
static void *hog(void *unused)
{
	pthread_setname_np(pthread_self(), "hog");
	usleep(NAP / 3);
	spin(length);
	return unused;
}

// It takes the caller's CPU in a moment, and keeps it.
static void start_hog(void)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET((size_t)sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
	pthread_attr_setschedparam(&attributes, &(struct sched_param){ .sched_priority = 1 });
	if (pthread_create(&holder, &attributes, hog, NULL))
		exit(77);
	pthread_detach(holder);
}

DISTINCT static void be_preempted(void)
{
	began = now();
	start_hog();
	for (long long time = now(); time - began < length / 2; time = now())
		began = time;
}

DISTINCT static void wake_late(void)
{
	length += NAP - NAP / 3;
	start_hog();
	began = now() + NAP;
	usleep(NAP);
	NO_TAIL_CALL();
}

static const struct kind {
	const char *name;
	void (*stall)(void);
} kinds[] = { { "mutex", take_mutex }, { "rwlock", take_rwlock },
	      { "flock", take_flock }, { "read", read_slowly },
	      { "busy", compute },     { "preempted", be_preempted },
	      { "woken", wake_late },  { NULL, NULL } };

int main(int argc, char **argv)
{
	FILE *truth = fopen(getenv("TRUTH") ?: "truth", "w");
	cpu_set_t cpus;
	sched_getaffinity(0, sizeof(cpus), &cpus);
	sem_init(&taken, 0, 0);
	for (int i = 1; i < argc; i++) {
		const struct kind *kind = kinds;
		const char *name = strsep(&argv[i], ":");
		while (kind->name && strcmp(kind->name, name) != 0)
			kind++;
		if (!kind->name || !argv[i])
			return 64;
		for (int tick = 0; tick < TICKS; tick++)
			usleep(NAP / 2);
		length = strtol(argv[i], NULL, 10) * 1000LL;
		began = 0;
		kind->stall();
		fprintf(truth, "%s %lld %lld\n", name, began, now() - began);
		usleep(NAP);
		sched_setaffinity(0, sizeof(cpus), &cpus);
		waitpid(-1, NULL, WNOHANG);
	}
	usleep(10 * NAP);
	return fclose(truth);
}
