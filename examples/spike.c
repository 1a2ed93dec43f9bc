// A server with a latency spike: every second, its requests take 150 ms instead of microseconds.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 2
#define ENTRIES (1 << 16)
#define DISTINCT __attribute__((noinline))

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t cache[ENTRIES];

static double milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

DISTINCT static uint32_t handle_request(uint32_t key)
{
	pthread_mutex_lock(&cache_lock);
	uint32_t value = cache[key % ENTRIES]++;
	pthread_mutex_unlock(&cache_lock);
	return value;
}

static void *serve(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (uint32_t key = 1; usleep(2000) == 0; key++) {
		double start = milliseconds();
		key += handle_request(key);
		double latency = milliseconds() - start;
		if (latency > 50)
			fprintf(stderr, "spike: a request took %.0f ms\n", latency);
	}
	return NULL;
}

DISTINCT static void compact_cache(void)
{
	for (double end = milliseconds() + 150; milliseconds() < end;) {
		for (uint32_t i = 1; i < ENTRIES; i++)
			cache[i] = cache[cache[i - 1] % ENTRIES] / 3 + i;
	}
}

static void *tidy_up(void *name)
{
	pthread_setname_np(pthread_self(), name);
	while (usleep(850000) == 0) {
		pthread_mutex_lock(&cache_lock);
		compact_cache();
		pthread_mutex_unlock(&cache_lock);
	}
	return NULL;
}

int main(void)
{
	static char workers[WORKERS][16] = { "worker-1", "worker-2" };
	static char janitor[] = "janitor";
	pthread_t thread;
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&thread, NULL, serve, workers[i]);
	pthread_create(&thread, NULL, tidy_up, janitor);
	pthread_join(thread, NULL);
	return 1;
}
