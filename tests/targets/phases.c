/*
 * phases SECONDS [OPTION...] KIND:MICROSECONDS...: repeats a round of phases, and times each.
 *
 *     random       each length varies from half to one and a half times that given
 *     periodic     phases end at fixed times, so that the rounds do not drift
 *     short        each round runs in a new thread
 *     one-cpu      all threads share one CPU
 *
 * Phase N runs in phase_N(). At the end, a line for each function gives its name, whether it
 * blocks, the microseconds that it took, and how many of those it spent on a run queue.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAX_PHASES 6
#define GAP 8000 // Nanoseconds between two readings of the clock that suggest a lost CPU.
#define FAULTED_BYTES (1 << 20)
#define POPULATED_BYTES (8 << 20)
#define DISTINCT __attribute__((noipa, optimize("no-optimize-sibling-calls")))

struct account {
	int64_t elapsed, queued;
};

// One for each thread. It makes no system call unless the thread seems to have lost its CPU.
struct stopwatch {
	int schedstat_fd;
	int64_t now, queued;
	struct account *account;
};

struct kind {
	const char *name;
	void (*run)(struct stopwatch *watch, int64_t end);
	bool blocks;
};

static struct phase {
	const struct kind *kind;
	int64_t length;
	struct account account;
} phases[MAX_PHASES];
static int phase_count;
static bool random_lengths, periodic, short_threads, one_cpu;
static int64_t deadline, schedule;
static struct account spawning, starting, partner_waiting, partner_working;

static bool has_partner, partner_yields;
static sem_t asked, answered, finished;
static atomic_bool partners_turn;
static int64_t partners_length; // Negative to end it.

static int64_t read_clock(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t read_queued(const struct stopwatch *watch)
{
	char text[80] = "";
	if (pread(watch->schedstat_fd, text, sizeof(text) - 1, 0) <= 0)
		abort();
	return strtoll(strchr(text, ' '), NULL, 10);
}

static struct stopwatch start_watch(void)
{
	struct stopwatch watch = { .schedstat_fd = open("/proc/thread-self/schedstat", O_RDONLY) };
	watch.queued = read_queued(&watch);
	watch.now = read_clock(CLOCK_MONOTONIC);
	return watch;
}

static int64_t lap(struct stopwatch *watch)
{
	for (;;) {
		int64_t gap = read_clock(CLOCK_MONOTONIC) - watch->now;
		watch->now += gap;
		watch->account->elapsed += gap;
		if (gap < GAP)
			return watch->now;
		int64_t queued = read_queued(watch) - watch->queued;
		watch->queued += queued;
		watch->account->queued += queued;
		if (!queued)
			return watch->now;
	}
}

static void crunch(int steps)
{
	for (int i = 0; i < steps; i++)
		__asm__ volatile("");
}

static void compute(struct stopwatch *watch, int64_t end)
{
	do
		crunch(200);
	while (lap(watch) < end);
}

// This call also has the scheduler look at whether the thread's slice is used up.
static void compute_then_call(struct stopwatch *watch, int64_t end)
{
	compute(watch, end);
	read_clock(CLOCK_THREAD_CPUTIME_ID);
	lap(watch);
}

static void call(struct stopwatch *watch, int64_t end)
{
	do {
		for (int i = 0; i < 4; i++)
			syscall(SYS_getppid);
	} while (lap(watch) < end);
}

static void fault(struct stopwatch *watch, int64_t end)
{
	static volatile char *pages;
	static long next;
	if (!pages)
		pages = mmap(NULL, FAULTED_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	do {
		pages[next] = 1;
		next = (next + getpagesize()) % FAULTED_BYTES;
		if (!next)
			madvise((void *)pages, FAULTED_BYTES, MADV_DONTNEED);
	} while (lap(watch) < end);
}

// Each of these calls takes a millisecond or more.
static void call_at_length(struct stopwatch *watch, int64_t end)
{
	do
		munmap(mmap(NULL, POPULATED_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
		       POPULATED_BYTES);
	while (lap(watch) < end);
}

static void yield(struct stopwatch *watch, int64_t end)
{
	do
		sched_yield();
	while (lap(watch) < end);
}

static void sleep_until(struct stopwatch *watch, int64_t end)
{
	struct timespec time = { end / 1000000000, end % 1000000000 };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	lap(watch);
}

static void time_out_on_lock(struct stopwatch *watch, int64_t end)
{
	static sem_t never_posted;
	struct timespec time = { end / 1000000000, end % 1000000000 };
	sem_clockwait(&never_posted, CLOCK_MONOTONIC, &time);
	lap(watch);
}

static void time_out_in_poll(struct stopwatch *watch, int64_t end)
{
	int64_t length = end > watch->now ? end - watch->now : 0;
	ppoll(NULL, 0, &(struct timespec){ length / 1000000000, length % 1000000000 }, NULL);
	lap(watch);
}

// As on a busy machine, where a thread often wakes on another CPU than it left.
static void migrate(struct stopwatch *watch, int64_t end)
{
	static cpu_set_t allowed;
	if (!CPU_COUNT(&allowed))
		sched_getaffinity(0, sizeof(allowed), &allowed);
	cpu_set_t others = allowed;
	CPU_CLR((size_t)sched_getcpu(), &others);
	sched_setaffinity(0, sizeof(others), &others);
	compute(watch, end);
}

static void pass_turn(bool to_partner)
{
	if (partner_yields)
		partners_turn = to_partner;
	else
		sem_post(to_partner ? &asked : &answered);
}

static void await_turn(struct stopwatch *watch, bool as_partner)
{
	if (!partner_yields)
		sem_wait(as_partner ? &asked : &answered);
	while (partner_yields && partners_turn != as_partner) {
		sched_yield();
		lap(watch);
	}
	lap(watch);
}

static void hand_over(struct stopwatch *watch, int64_t end)
{
	partners_length = end > watch->now ? end - watch->now : 0;
	pass_turn(true);
	await_turn(watch, false);
}

static const struct kind kinds[] = {
	{ "compute", compute, false },
	{ "compute-call", compute_then_call, false },
	{ "calls", call, false },
	{ "faults", fault, false },
	{ "yields", yield, false },
	{ "sleep", sleep_until, true },
	{ "timed-wait", time_out_on_lock, true },
	{ "poll", time_out_in_poll, true },
	{ "long-calls", call_at_length, false },
	{ "hand-over", hand_over, true },
	{ "migrate", migrate, true },
	{ "yield-to", hand_over, false },
};

DISTINCT static void partner_wait(struct stopwatch *watch)
{
	watch->account = &partner_waiting;
	await_turn(watch, true);
}

DISTINCT static void partner_work(struct stopwatch *watch)
{
	watch->account = &partner_working;
	compute(watch, watch->now + partners_length);
	pass_turn(false);
	lap(watch);
}

static void *partner(void *unused)
{
	struct stopwatch watch = start_watch();
	for (partner_wait(&watch); partners_length >= 0; partner_wait(&watch))
		partner_work(&watch);
	return unused;
}

static inline __attribute__((always_inline)) void run_phase(struct stopwatch *watch,
							    struct phase *phase)
{
	static uint32_t random_state = 1;
	int64_t length = phase->length;
	random_state = random_state * 1664525 + 1013904223;
	if (random_lengths)
		length = length / 2 + length * (random_state >> 22) / 1024;
	schedule = (periodic ? schedule : watch->now) + length;
	watch->account = &phase->account;
	phase->kind->run(watch, schedule);
}

#define PHASE(n)                                                                                   \
	DISTINCT static void phase_##n(struct stopwatch *watch)                                    \
	{                                                                                          \
		run_phase(watch, &phases[n]);                                                      \
	}
PHASE(0)
PHASE(1)
PHASE(2)
PHASE(3)
PHASE(4)
PHASE(5)

static void *work(void *unused);

DISTINCT static void spawn(struct stopwatch *watch)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, work, NULL) != 0)
		abort();
	pthread_detach(thread);
	if (watch)
		lap(watch);
}

static void *work(void *unused)
{
	static void (*const functions[])(struct stopwatch *) = { phase_0, phase_1, phase_2,
								 phase_3, phase_4, phase_5 };
	static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
	struct stopwatch watch = start_watch();
	starting.elapsed += watch.queued;
	starting.queued += watch.queued;
	do {
		for (int i = 0; i < phase_count; i++)
			functions[i](&watch);
	} while (!short_threads && watch.now < deadline);
	if (watch.now < deadline) {
		// The next thread may be running before this one has finished.
		struct account account = { 0 };
		watch.account = &account;
		spawn(&watch);
		pthread_mutex_lock(&accounts_lock);
		spawning.elapsed += account.elapsed;
		spawning.queued += account.queued;
		pthread_mutex_unlock(&accounts_lock);
	} else {
		sem_post(&finished);
	}
	close(watch.schedstat_fd);
	return unused;
}

static bool parse(const char *word)
{
	random_lengths |= strcmp(word, "random") == 0;
	periodic |= strcmp(word, "periodic") == 0;
	short_threads |= strcmp(word, "short") == 0;
	one_cpu |= strcmp(word, "one-cpu") == 0;
	const char *colon = strchr(word, ':');
	if (!colon)
		return true;
	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]) && phase_count < MAX_PHASES; i++) {
		const struct kind *kind = &kinds[i];
		if (strncmp(word, kind->name, (size_t)(colon - word)) != 0)
			continue;
		phases[phase_count++] =
			(struct phase){ .kind = kind,
					.length = 1000 * strtol(colon + 1, NULL, 10) };
		has_partner |= kind->run == hand_over;
		partner_yields |= kind->run == hand_over && !kind->blocks;
		return true;
	}
	return false;
}

static void report(const char *name, bool blocks, struct account account)
{
	if (account.elapsed)
		printf("%s %d %lld %lld\n", name, blocks, (long long)account.elapsed / 1000,
		       (long long)account.queued / 1000);
}

int main(int argc, char **argv)
{
	bool understood = argc > 2;
	for (int i = 2; i < argc; i++)
		understood &= parse(argv[i]);
	if (!understood) {
		fputs("usage: phases SECONDS [OPTION...] KIND:MICROSECONDS...\n", stderr);
		return 64;
	}
	if (one_cpu) {
		cpu_set_t set;
		CPU_ZERO(&set);
		CPU_SET((size_t)sched_getcpu(), &set);
		sched_setaffinity(0, sizeof(set), &set);
	}
	sem_init(&asked, 0, 0);
	sem_init(&answered, 0, 0);
	sem_init(&finished, 0, 0);
	schedule = read_clock(CLOCK_MONOTONIC);
	deadline = schedule + (int64_t)(1e9 * strtod(argv[1], NULL));
	pthread_t other;
	bool partnered = has_partner && pthread_create(&other, NULL, partner, NULL) == 0;
	spawn(NULL);
	sem_wait(&finished);
	if (partnered) {
		partners_length = -1;
		pass_turn(true);
		pthread_join(other, NULL);
	}
	for (int i = 0; i < phase_count; i++) {
		char name[] = "phase_N";
		name[strlen("phase_")] = (char)('0' + i);
		report(name, phases[i].kind->blocks, phases[i].account);
	}
	report("partner_wait", !partner_yields, partner_waiting);
	report("partner_work", false, partner_working);
	report("spawn", false, spawning);
	report("start", false, starting);
	return 0;
}
