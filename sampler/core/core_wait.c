#include "sampler/core/core_wait.h"

#include "resolve/base/containers.h"
#include "sampler/wait/futex.h"
#include "sampler/wait/runtime_wait.h"

static bool has_thread(const struct core *core, pid_t tid)
{
	vec_each(thread, core->notes.threads) {
		if (thread->tid == tid)
			return true;
	}
	return false;
}

struct wait core_wait_describe(const struct core_space *memory, struct libcs *libcs,
			       const struct core_thread *thread, long number,
			       const struct trace *trace)
{
	const struct core *core = memory->core;
	struct wait wait = { .syscall = arch_syscall_name(core->arch, number) };
	if (!wait.syscall)
		return wait;
	uint64_t arguments[SYSCALL_ARGUMENTS];
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		arguments[i] = thread->regs.value[core->arch->syscall_arguments[i]];
	if (thread->first_argument)
		arguments[0] = thread->first_argument;
	struct futex_call call = { core->arch,	 memory->catalog, memory->space,
				   wait.syscall, arguments,	  libcs_find_caller(libcs, trace) };
	if (futex_is_called(wait.syscall, call.caller.role))
		futex_describe(&call, &wait);
	wait_apply_runtime(&wait, memory->space, thread->tid, arguments[0], trace);
	// Any other owner may have exited, or be in another process: the core cannot tell.
	if (wait.owner && has_thread(core, wait.owner) && !futex_is_handed_over(&wait, thread->tid))
		wait.owner_state = OWNER_THREAD;
	else
		wait.owner = 0;
	return wait;
}
