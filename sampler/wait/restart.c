#include "sampler/wait/restart.h"

#include <errno.h>
#include <sys/socket.h>

#include "resolve/base/containers.h"
#include "resolve/base/strings.h"

enum call_class {
	CALL_RESTARTS,
	CALL_READS, // Depends on the descriptor.
	CALL_WRITES,
	CALL_INTERRUPTED,
	CALL_TIMES_OUT_FIRST, // Interrupted too, but once woken it checks its timeout before
			      // signals.
};

// From signal(7), and measured. Never add close: its descriptor is gone even after EINTR.
static const struct known_call {
	enum call_class class;
	struct call_timeout timeout;
	const char *names;
} known_calls[] = {
	{ CALL_RESTARTS,
	  .names = "futex futex_time64 nanosleep clock_nanosleep clock_nanosleep_time64 poll ppoll "
		   "ppoll_time64 select _newselect pselect6 pselect6_time64 pause rt_sigsuspend "
		   "wait4 "
		   "waitid waitpid flock restart_syscall" },
	{ CALL_READS, .names = "read readv" },
	{ CALL_WRITES, .names = "write writev" },
	{ CALL_TIMES_OUT_FIRST, { TIMEOUT_MILLISECONDS, 3, 0 }, "epoll_wait epoll_pwait" },
	{ CALL_TIMES_OUT_FIRST, { TIMEOUT_TIMESPEC64, 3, 0 }, "epoll_pwait2" },
	{ CALL_INTERRUPTED, { TIMEOUT_TIMESPEC, 4, 0 }, "io_getevents io_pgetevents" },
	{ CALL_INTERRUPTED, { TIMEOUT_TIMESPEC64, 4, 0 }, "io_pgetevents_time64" },
	{ CALL_TIMES_OUT_FIRST, { TIMEOUT_TIMESPEC, 2, EAGAIN }, "rt_sigtimedwait" },
	{ CALL_TIMES_OUT_FIRST, { TIMEOUT_TIMESPEC64, 2, EAGAIN }, "rt_sigtimedwait_time64" },
	{ CALL_TIMES_OUT_FIRST, { TIMEOUT_TIMESPEC, 3, EAGAIN }, "semtimedop" },
	{ CALL_TIMES_OUT_FIRST, { TIMEOUT_TIMESPEC64, 3, EAGAIN }, "semtimedop_time64" },
	{ CALL_INTERRUPTED, { TIMEOUT_NEVER, 0, 0 }, "semop" },
	// On i386 and PowerPC, the socket and System V calls can go through the last two.
	{ CALL_INTERRUPTED,
	  .names =
		  "io_uring_enter accept accept4 connect recv recvfrom recvmsg send sendto sendmsg "
		  "sendmmsg recvmmsg recvmmsg_time64 socketcall ipc" },
};

static const struct known_call *find_call(const struct arch *arch, long number)
{
	const char *name = arch_syscall_name(arch, number);
	for (size_t i = 0; name && i < ARRAY_SIZE(known_calls); i++) {
		if (string_has_word(known_calls[i].names, name))
			return &known_calls[i];
	}
	return NULL;
}

struct call_timeout restart_timeout(const struct arch *arch, long number)
{
	const struct known_call *known = find_call(arch, number);
	return known ? known->timeout : (struct call_timeout){ 0 };
}

bool timeout_is_endless(struct call_timeout timeout, uint64_t value)
{
	if (timeout.form == TIMEOUT_HIDDEN || timeout.form == TIMEOUT_NEVER)
		return timeout.form == TIMEOUT_NEVER;
	return timeout.form == TIMEOUT_MILLISECONDS ? (int32_t)value < 0 : !value;
}

static enum stop_effect transfer_effect(const struct task *task, int fd, enum call_class class)
{
	char object[32];
	task_read_fd(task, fd, object, sizeof(object));
	// Nothing tells us whether a socket has a timeout.
	if (string_starts_with(object, "socket:"))
		return EFFECT_TIMEOUT_RESTARTS;
	bool all_or_nothing =
		string_starts_with(object, "pipe:") || strcmp(object, "anon_inode:[eventfd]") == 0;
	return class == CALL_READS && all_or_nothing ? EFFECT_NONE : EFFECT_VISIBLE;
}

static enum stop_effect effect_with_repair(const struct arch *arch, const struct task *task,
					   const struct task_syscall *call)
{
	if (call->number < 0)
		return EFFECT_NONE;
	const struct known_call *known = find_call(arch, call->number);
	if (!known)
		return EFFECT_VISIBLE;
	if (known->class == CALL_RESTARTS)
		return EFFECT_NONE;
	if (known->class == CALL_READS || known->class == CALL_WRITES)
		return transfer_effect(task, (int)call->arguments[0], known->class);
	bool endless = timeout_is_endless(known->timeout, call->arguments[known->timeout.argument]);
	return endless ? EFFECT_REPAIRED : EFFECT_TIMEOUT_RESTARTS;
}

enum stop_effect restart_effect(const struct arch *arch, const struct task *task,
				const struct task_syscall *call)
{
	enum stop_effect effect = effect_with_repair(arch, task, call);
	bool needs_repair = effect == EFFECT_REPAIRED || effect == EFFECT_TIMEOUT_RESTARTS;
	return needs_repair && !arch->undo_eintr ? EFFECT_FAILS : effect;
}

bool restart_hides_timeout(const struct arch *arch, const struct task *task,
			   const struct task_syscall *call)
{
	const struct known_call *known = find_call(arch, call->number);
	return known && known->class != CALL_TIMES_OUT_FIRST &&
	       effect_with_repair(arch, task, call) == EFFECT_TIMEOUT_RESTARTS;
}

bool restart_is_safe(const struct arch *arch, long number)
{
	const struct known_call *known = find_call(arch, number);
	return known && known->class != CALL_RESTARTS;
}

bool restart_may_have_shortened(const struct arch *arch, const struct task *task, long number,
				const struct regs *regs)
{
	const struct known_call *known = find_call(arch, number);
	if (!known)
		return false;
	const uint8_t *arguments = arch->syscall_arguments;
	const char *name = arch_syscall_name(arch, number);
	if (string_has_word("recv recvfrom", name))
		return regs->value[arguments[3]] & MSG_WAITALL;
	bool sends = string_has_word("send sendto", name);
	if (regs->value[arguments[2]] <= LARGE_TRANSFER ||
	    !(sends || known->class == CALL_READS || known->class == CALL_WRITES))
		return false;
	// On PowerPC the result has replaced the descriptor, which is then most likely unknown.
	char object[32];
	task_read_fd(task, (int)regs->value[arguments[0]], object, sizeof(object));
	if (!object[0] ||
	    (string_starts_with(object, "/dev/") && !string_starts_with(object, "/dev/shm/")))
		return true;
	// Only a fatal signal interrupts I/O on a file, and a pipe or socket gives what it has.
	return object[0] != '/' && known->class != CALL_READS;
}
