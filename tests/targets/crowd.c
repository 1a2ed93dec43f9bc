/*
 * crowd THREADS: threads that wait, and take orders from lines of input. Each is answered.
 *
 *     run N    the youngest N compute from now on, below 40 KB of stack
 *     gap N    the same, but most of that is a buffer that is never touched
 *     turns N  the youngest N compute for a while, one after the other; the oldest is in
 * last_turn() exit N   the youngest N exit
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "target.h"

#define BUFFER_BYTES 40000
#define MAX_THREADS 4096

static struct member {
	pthread_t thread;
	sem_t go;
	char order;
} members[MAX_THREADS];
static sem_t done;

DISTINCT static void spin(const volatile char *buffer)
{
	sem_post(&done);
	for (;;)
		(void)*buffer;
}

DISTINCT static void under_buffer(size_t touched)
{
	char buffer[BUFFER_BYTES];
	memset(buffer, 1, touched);
	spin(buffer);
	NO_TAIL_CALL();
}

DISTINCT static void take_turn(long milliseconds)
{
	for (struct timespec used = { 0 };
	     used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds;) {
		for (int i = 0; i < 100000; i++)
			NO_TAIL_CALL();
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

DISTINCT static void last_turn(void)
{
	take_turn(800);
	NO_TAIL_CALL();
}

DISTINCT static void *obey(void *argument)
{
	struct member *member = argument;
	sem_post(&done);
	for (;;) {
		while (sem_wait(&member->go) != 0)
			;
		if (member->order == 'r' || member->order == 'g')
			under_buffer(member->order == 'r' ? BUFFER_BYTES : 1);
		if (member->order == 't')
			take_turn(100);
		if (member->order == 'l')
			last_turn();
		sem_post(&done);
		if (member->order == 'e')
			return NULL;
	}
}

static void await_done(void)
{
	while (sem_wait(&done) != 0)
		;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	sem_init(&done, 0, 0);
	for (long i = 0; i < count; i++) {
		if (i == MAX_THREADS || sem_init(&members[i].go, 0, 0) != 0 ||
		    pthread_create(&members[i].thread, &attributes, obey, &members[i]) != 0)
			return 1;
	}
	for (long i = 0; i < count; i++)
		await_done();
	announce_ready();
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		long first = count - strtol(line + strcspn(line, " "), NULL, 10);
		for (long i = count - 1; i >= first; i--) {
			members[i].order = (char)(line[0] == 't' && i == first ? 'l' : line[0]);
			sem_post(&members[i].go);
			await_done();
		}
		count = line[0] == 'e' ? first : count;
		puts("done");
		fflush(stdout);
	}
	return 0;
}
