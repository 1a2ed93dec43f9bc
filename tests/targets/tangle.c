// Processes that wait for each other. The first argument says how; see main().
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char flood[1 << 20];
static unsigned first_word, second_word;
static const char *twist = "";

static void check(int good)
{
	if (!good)
		abort();
}

static int has_twist(const char *name)
{
	return strcmp(twist, name) == 0;
}

static void ready(void)
{
	check(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

static pid_t spawn(void)
{
	pid_t child = fork();
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

static void *idle(void *unused)
{
	while (!unused)
		pause();
	return NULL;
}

static void start(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	check(pthread_create(&thread, NULL, run, argument) == 0);
}

static void ignore(int signal)
{
	(void)signal;
}

static void add_twist(void)
{
	if (has_twist("thread"))
		start(idle, NULL);
	if (has_twist("alarm")) {
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
		alarm(1000);
	}
}

static void fill_pipe(void)
{
	int ends[2];
	check(pipe(ends) == 0);
	pid_t child = spawn();
	if (!child) {
		close(ends[0]);
		_exit(write(ends[1], flood, sizeof(flood)) < 0);
	}
	close(ends[1]);
	if (has_twist("reader") && !spawn())
		idle(NULL);
	add_twist();
	ready();
	if (has_twist("slow"))
		sleep(1000);
	waitpid(child, NULL, 0);
}

static void lock_file(int fd)
{
	check((has_twist("posix") ? lockf(fd, F_LOCK, 0) : flock(fd, LOCK_EX)) == 0);
}

static void hold_file(void)
{
	int fd = open("lock", O_RDWR | O_CREAT, 0600);
	lock_file(fd);
	pid_t child = spawn();
	if (!child) {
		close(fd);
		lock_file(open("lock", O_RDWR));
		_exit(0);
	}
	// It shares the lock, and could undo it.
	if (has_twist("sharer") && !spawn())
		idle(NULL);
	add_twist();
	ready();
	waitpid(child, NULL, 0);
}

static void cross_mutexes(void)
{
	pthread_mutex_t *locks = mmap(NULL, 2 * sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t shared;
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&locks[0], &shared);
	pthread_mutex_init(&locks[1], &shared);
	int ends[2];
	check(pipe(ends) == 0);
	pthread_mutex_lock(&locks[0]);
	if (!spawn()) {
		pthread_mutex_lock(&locks[1]);
		check(write(ends[1], "", 1) == 1);
		pthread_mutex_lock(&locks[0]);
	}
	check(read(ends[0], flood, 1) == 1);
	add_twist();
	ready();
	if (has_twist("timed"))
		pthread_mutex_timedlock(&locks[1],
					&(struct timespec){ .tv_sec = time(NULL) + 1000 });
	pthread_mutex_lock(&locks[1]);
}

static void share_socket(void)
{
	int ends[2];
	check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	int is_child = !spawn();
	close(ends[is_child]);
	if (!is_child)
		ready();
	check(read(ends[!is_child], flood, 1) == 1);
}

static void *wait_on(void *word)
{
	int is_last = word == &second_word;
	syscall(SYS_futex, word, is_last && has_twist("shared") ? FUTEX_WAIT : FUTEX_WAIT_PRIVATE,
		0, is_last && has_twist("timed") ? &(struct timespec){ .tv_sec = 1000 } : NULL);
	return NULL;
}

static void wait_on_futexes(void)
{
	start(wait_on, &first_word);
	start(wait_on, &second_word);
	add_twist();
	ready();
	wait_on(&first_word);
}

int main(int argc, char **argv)
{
	twist = argc > 2 ? argv[2] : "";
	if (strcmp(argv[1], "pipe") == 0)
		fill_pipe();
	else if (strcmp(argv[1], "file") == 0)
		hold_file();
	else if (strcmp(argv[1], "mutex") == 0)
		cross_mutexes();
	else if (strcmp(argv[1], "socket") == 0)
		share_socket();
	else
		wait_on_futexes();
}
