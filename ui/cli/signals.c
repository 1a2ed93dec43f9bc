#include "ui/cli/signals.h"

#include <sys/signalfd.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/output.h"

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static bool is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void add_unless_ignored(sigset_t *set, int number)
{
	if (!is_ignored(number))
		sigaddset(set, number);
}

static sigset_t terminal_stops(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGTTIN);
	sigaddset(&set, SIGTTOU);
	return set;
}

// A signal that was ignored when we started, as under nohup, stays ignored. SIGINT does not:
// scripts send it to end a recording that they began in the background, where shells ignore it.
static sigset_t handled_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		add_unless_ignored(&set, ending_signals[i]);
	add_unless_ignored(&set, SIGTSTP);
	add_unless_ignored(&set, SIGWINCH);
	return set;
}

static void abandon_and_die(int number)
{
	output_abandon();
	raise(number);
}

void signals_protect_output(void)
{
	struct sigaction action = { .sa_handler = abandon_and_die, .sa_flags = (int)SA_RESETHAND };
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++) {
		if (!is_ignored(ending_signals[i]))
			sigaction(ending_signals[i], &action, NULL);
	}
	signal(SIGXFSZ, SIG_IGN);
}

int signals_block(void)
{
	sigset_t set = handled_signals();
	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	// The tracer waits for SIGCHLD. SIGPIPE and SIGXFSZ become write errors.
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigaddset(&set, SIGTTIN);
	sigaddset(&set, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return fd;
}

void signals_take_terminal_stops(int fd)
{
	sigset_t set = handled_signals();
	add_unless_ignored(&set, SIGTTIN);
	add_unless_ignored(&set, SIGTTOU);
	signalfd(fd, &set, 0);
}

struct caught_signal signals_take(int fd)
{
	struct signalfd_siginfo info;
	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return (struct caught_signal){ 0 };
	// A terminal tells of a hang-up only the leader of its session.
	bool to_us_alone = info.ssi_signo == SIGHUP && getsid(0) == getpid();
	return (struct caught_signal){ (int)info.ssi_signo,
				       info.ssi_code == SI_KERNEL && !to_us_alone };
}

bool signal_ends_run(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++) {
		if (ending_signals[i] == number)
			return true;
	}
	return false;
}

bool signal_suspends(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

void signal_raise_default(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	struct sigaction before;
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	sigaction(number, &before, NULL);
}

void signals_on_terminal_stop(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
	action.sa_mask = terminal_stops();
	for (int number = SIGTTIN; number <= SIGTTOU; number++) {
		if (!is_ignored(number))
			sigaction(number, &action, NULL);
	}
	pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void signals_block_terminal_stops(void)
{
	sigset_t set = terminal_stops();
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void signals_unblock(void)
{
	sigset_t set = handled_signals();
	sigaddset(&set, SIGTTIN);
	sigaddset(&set, SIGTTOU);
	sigaddset(&set, SIGPIPE);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
