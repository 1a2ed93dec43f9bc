#include "sampler/wait/timeout.h"

#include <linux/futex.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/strings.h"

#define MAX_OVERDUE MILLISECOND // An earlier deadline is by the clock of another time namespace.
#define RELATIVE ((clockid_t)-1)

static clockid_t clock_of_sleep(const uint64_t *arguments)
{
	return arguments[1] & TIMER_ABSTIME ? (clockid_t)arguments[0] : RELATIVE;
}

static clockid_t clock_of_futex(const uint64_t *arguments)
{
	if ((arguments[1] & (uint64_t)FUTEX_CMD_MASK) == FUTEX_WAIT)
		return RELATIVE;
	return arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static const struct timed_call {
	const char *names;
	unsigned argument;
	clockid_t (*clock)(const uint64_t *arguments); // NULL if the timeout is always relative.
} timed_calls[] = {
	{ "futex futex_time64", 3, clock_of_futex },
	{ "clock_nanosleep clock_nanosleep_time64", 2, clock_of_sleep },
	{ "nanosleep", 0, NULL },
	{ "ppoll ppoll_time64 rt_sigtimedwait rt_sigtimedwait_time64", 2, NULL },
	{ "epoll_pwait2", 3, NULL },
	{ "select _newselect pselect6 pselect6_time64", 4, NULL },
};

int64_t timeout_read(const struct process *process, const char *name, uint64_t address)
{
	const struct arch *arch = process->arch;
	bool is_wide = strstr(name, "_time64") || strcmp(name, "epoll_pwait2") == 0;
	unsigned size = is_wide ? 8 : arch->word_size;
	uint8_t bytes[16];
	if (!address ||
	    !space_read(process->space, (struct live_addr){ address }, bytes, 2 * (size_t)size))
		return NEVER;
	int64_t seconds = sign_extend(load_uint(bytes, size, arch->big_endian), 8 * size);
	// A 32-bit program leaves the upper half unset.
	int64_t fraction = (uint32_t)load_uint(bytes + size, size, arch->big_endian);
	if (string_has_word("select _newselect", name))
		fraction *= MICROSECOND;
	return seconds < 0 || seconds >= NEVER / SECOND || fraction >= SECOND
		       ? NEVER
		       : seconds * SECOND + fraction;
}

static const char *name_of(const struct process *process, const struct task_syscall *call)
{
	return process->arch ? arch_syscall_name(process->arch, call->number) : NULL;
}

static const struct timed_call *find_call(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(timed_calls); i++) {
		if (string_has_word(timed_calls[i].names, name))
			return &timed_calls[i];
	}
	return NULL;
}

bool timeout_is_given(const struct process *process, const struct task_syscall *call)
{
	const struct timed_call *timed = find_call(name_of(process, call));
	return timed && arch_wrap(process->arch, call->arguments[timed->argument]);
}

int64_t timeout_length(const struct process *process, const struct task_syscall *call, int64_t time)
{
	const char *name = name_of(process, call);
	const struct timed_call *timed = find_call(name);
	if (!timed)
		return NEVER;
	int64_t value = timeout_read(process, name,
				     arch_wrap(process->arch, call->arguments[timed->argument]));
	clockid_t clock = timed->clock ? timed->clock(call->arguments) : RELATIVE;
	if (value == NEVER || clock == RELATIVE)
		return value;
	if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME)
		return NEVER;
	int64_t left = value - clock_read(clock) + (clock_now() - time);
	// On average, that is half of it.
	return left < -MAX_OVERDUE || left > NEVER / 2 ? NEVER : 2 * MAX(left, 0);
}
