// locks SCENE [KIND]: threads that wait for each other. A thread's name says what it waits for.
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "blocking.h"

#define FUTEX_WAIT_PRIVATE 128 // musl has no <linux/futex.h>.
#define UNKNOWN_MUTEX_KIND 0x400
#define WORKERS 197
#define STUCK_WORKERS 40
#define CONTENDERS 16

static pthread_mutex_t normal_lock, recursive_lock, checking_lock, robust_lock, inherit_lock,
	orphan_lock, first_lock, second_lock, queue_lock, woken_lock;
static struct {
	char before[64];
	pthread_mutex_t lock;
} table;
static pthread_mutex_t *heap_lock;
static pthread_rwlock_t written_lock, read_lock, first_rwlock, second_rwlock;
static pthread_cond_t work_ready, woken;
static sem_t tickets;
static pthread_barrier_t finish_line, both_hold;
static int impostor[10];
static const struct timespec far_off = { .tv_sec = 0x7fff0000 };

static void init_mutex(pthread_mutex_t *mutex, const char *kind)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	if (strcmp(kind, "recursive") == 0)
		pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	if (strcmp(kind, "checking") == 0)
		pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	if (strcmp(kind, "shared") == 0)
		pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	if (strstr(kind, "robust"))
		pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	if (strcmp(kind, "inherit") == 0)
		pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(mutex, &attributes) != 0)
		abort();
}

static void lock(void *mutex)
{
	BLOCK(pthread_mutex_lock(mutex));
}

static void lock_timed(void *mutex)
{
	BLOCK(pthread_mutex_timedlock(mutex, &far_off));
}

static void lock_to_read(void *rwlock)
{
	BLOCK(pthread_rwlock_rdlock(rwlock));
}

static void lock_to_write(void *rwlock)
{
	BLOCK(pthread_rwlock_wrlock(rwlock));
}

static void await_work(NO_ARGUMENT)
{
	pthread_mutex_lock(&queue_lock);
	BLOCK(pthread_cond_wait(&work_ready, &queue_lock));
}

static void await_waking(NO_ARGUMENT)
{
	pthread_mutex_lock(&woken_lock);
	BLOCK(pthread_cond_wait(&woken, &woken_lock));
}

static void take_ticket(NO_ARGUMENT)
{
	BLOCK(sem_wait(&tickets));
}

static void take_ticket_in_time(void *unused)
{
	(void)unused;
	BLOCK(sem_timedwait(&tickets, &far_off));
}

static void finish(NO_ARGUMENT)
{
	BLOCK(pthread_barrier_wait(&finish_line));
}

static void join(void *thread)
{
	BLOCK(pthread_join(*(pthread_t *)thread, NULL));
}

static void write_error(NO_ARGUMENT)
{
	BLOCK(fputs("never", stderr));
}

// In every byte like a mutex that this thread holds, with or without 64-bit pointers.
static void imitate(NO_ARGUMENT)
{
	impostor[0] = 2;
	impostor[2] = (int)syscall(SYS_gettid);
	impostor[sizeof(long) == 8 ? 3 : 4] = 1;
	BLOCK(syscall(SYS_futex, impostor, FUTEX_WAIT_PRIVATE, 2, NULL));
}

static void hold(NO_ARGUMENT)
{
	pthread_mutex_t *mutexes[] = { &normal_lock,   &recursive_lock, &recursive_lock,
				       &checking_lock, &robust_lock,	&inherit_lock,
				       &table.lock,    heap_lock,	&woken_lock };
	for (size_t i = 0; i < sizeof(mutexes) / sizeof(mutexes[0]); i++)
		pthread_mutex_lock(mutexes[i]);
	pthread_cond_signal(&woken);
	pthread_rwlock_wrlock(&written_lock);
	pthread_rwlock_rdlock(&read_lock);
	flockfile(stderr);
	BLOCK(pause());
}

static void *lock_and_exit(void *tid)
{
	*(long *)tid = syscall(SYS_gettid);
	pthread_mutex_lock(&orphan_lock);
	return NULL;
}

static void make_orphan(void)
{
	pthread_t thread;
	long tid;
	pthread_create(&thread, NULL, lock_and_exit, &tid);
	pthread_join(thread, NULL);
	while (syscall(SYS_tgkill, getpid(), tid, 0) == 0)
		usleep(200);
}

static void show_all(void)
{
	init_mutex(&recursive_lock, "recursive");
	init_mutex(&checking_lock, "checking");
	init_mutex(&robust_lock, "robust");
	init_mutex(&inherit_lock, "inherit");
	heap_lock = calloc(1, sizeof(pthread_mutex_t));
	sem_init(&tickets, 0, 0);
	pthread_barrier_init(&finish_line, NULL, 2);
	make_orphan();
	start("woken", await_waking, NULL);
	await_blockers();
	static pthread_t holder;
	holder = start("holder", hold, NULL);
	await_blockers();
	blockers_asleep = 0; // The first has been woken, and must fall asleep again.
	start("normal", lock, &normal_lock);
	start("recursive", lock, &recursive_lock);
	start("checking", lock, &checking_lock);
	start("robust", lock, &robust_lock);
	start("inherit", lock, &inherit_lock);
	start("member", lock, &table.lock);
	start("heap", lock, heap_lock);
	start("orphan", lock, &orphan_lock);
	start("timed", lock_timed, &normal_lock);
	start("reader", lock_to_read, &written_lock);
	start("writer", lock_to_write, &written_lock);
	start("after-readers", lock_to_write, &read_lock);
	start("condition", await_work, NULL);
	start("semaphore", take_ticket, NULL);
	start("timed-ticket", take_ticket_in_time, NULL);
	start("barrier", finish, NULL);
	start("join", join, &holder);
	start("stdio", write_error, NULL);
	start("impostor", imitate, NULL);
}

static const char *kind = "normal";

static void cross(pthread_mutex_t *own, pthread_mutex_t *other)
{
	pthread_mutex_lock(own);
	pthread_barrier_wait(&both_hold);
	// If both ask for a priority-inheriting mutex at once, the kernel may refuse both.
	if (own == &second_lock)
		await_asleep(this_blocker - 1);
	(strcmp(kind, "timed") == 0 && own == &first_lock ? lock_timed : lock)(other);
}

DISTINCT static void go_forwards(NO_ARGUMENT)
{
	pthread_rwlock_wrlock(&first_rwlock);
	if (strcmp(kind, "rwlock") != 0)
		cross(&first_lock, &second_lock);
	pthread_barrier_wait(&both_hold);
	lock_to_read(&second_rwlock);
}

DISTINCT static void go_backwards(void *forwards)
{
	pthread_rwlock_wrlock(&second_rwlock);
	if (strcmp(kind, "rwlock") == 0) {
		pthread_barrier_wait(&both_hold);
		lock_to_write(&first_rwlock);
	} else if (strstr(kind, "join")) {
		pthread_mutex_lock(&second_lock);
		pthread_barrier_wait(&both_hold);
		join(forwards);
	}
	cross(&second_lock, &first_lock);
}

static void make_cycle(void)
{
	static pthread_t forwards;
	init_mutex(&first_lock, kind);
	init_mutex(&second_lock, kind);
	pthread_barrier_init(&both_hold, NULL, 2);
	forwards = start("forwards", go_forwards, NULL);
	start("backwards", go_backwards, &forwards);
	await_blockers();
}

static void relock(NO_ARGUMENT)
{
	init_mutex(&first_lock, kind);
	pthread_mutex_lock(&first_lock);
	lock(&first_lock);
}

static void spoil_layouts(NO_ARGUMENT)
{
	pthread_mutex_lock(&first_lock);
#ifdef __GLIBC__
	first_lock.__data.__kind |= UNKNOWN_MUTEX_KIND;
	long *robust_list;
	size_t size;
	syscall(SYS_get_robust_list, 0, &robust_list, &size);
	robust_list[1] = 0; // The offset that marks a thread's descriptor.
#else
	*(int *)&first_lock |= UNKNOWN_MUTEX_KIND;
	*(void **)pthread_self() = &first_lock; // Its address, from which it finds itself.
#endif
	BLOCK(syscall(SYS_futex, impostor, FUTEX_WAIT_PRIVATE, 0, NULL));
}

// As if by a release of the C library that is yet to come.
static void show_unknown_layouts(void)
{
	static pthread_t holder;
	holder = start("holder", spoil_layouts, NULL);
	await_blockers();
	start("normal", lock, &first_lock);
	start("join", join, &holder);
}

static void start_workers(int first, int last, void (*run)(void *))
{
	for (int i = first; i <= last; i++) {
		char name[24];
		snprintf(name, sizeof(name), "worker-%d", i);
		start(name, run, &first_lock);
		await_blockers();
	}
}

// Always in the same order, so it never deadlocks.
static void *contend(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&first_lock);
		pthread_mutex_lock(&second_lock);
		pthread_mutex_unlock(&first_lock);
		sched_yield();
		pthread_mutex_unlock(&second_lock);
	}
	return unused;
}

static void start_contenders(void)
{
	init_mutex(&first_lock, kind);
	init_mutex(&second_lock, kind);
	pthread_t thread;
	for (int i = 0; i < CONTENDERS; i++)
		pthread_create(&thread, NULL, contend, NULL);
}

// Only the child returns. It waits for a mutex that its parent holds, or for a copy of one.
static void fork_with_lock(void)
{
	pthread_mutex_t *mutex =
		strcmp(kind, "shared") == 0
			? mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0)
			: &first_lock;
	init_mutex(mutex, kind);
	pthread_mutex_lock(mutex);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	if (fork() != 0) {
		for (;;)
			pause();
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	start("child", lock, mutex);
}

static void wait_for_childs_lock(void)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	init_mutex(mutex, "shared");
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
		pthread_mutex_lock(mutex);
		raise(SIGSTOP);
	}
	waitpid(-1, NULL, WUNTRACED);
	start("parent", lock, mutex);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "all";
	kind = argc > 2 ? argv[2] : kind;
	if (strcmp(scene, "all") == 0) {
		show_all();
	} else if (strcmp(scene, "cycle") == 0) {
		make_cycle();
	} else if (strcmp(scene, "child-holds") == 0) {
		wait_for_childs_lock();
	} else if (strcmp(scene, "self") == 0) {
		start("selfish", relock, NULL);
	} else if (strcmp(scene, "unknown") == 0) {
		show_unknown_layouts();
	} else if (strcmp(scene, "server") == 0) {
		start_workers(1, WORKERS - STUCK_WORKERS, await_work);
		make_cycle();
		start_workers(WORKERS - STUCK_WORKERS + 1, WORKERS, lock);
	} else if (strcmp(scene, "contend") == 0) {
		start_contenders();
	} else if (strcmp(scene, "fork") == 0) {
		fork_with_lock();
	} else {
		return 64;
	}
	return announce_blockers();
}
