#include "sampler/capture/peek.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/target/unwinding.h"

#define LATER_READ_BYTES (UINT64_C(32) << 10)

bool peek_is_current(const struct peek *peek)
{
	struct schedstat now;
	return task_read_schedstat(peek->task, &now) && now.slices == peek->slices;
}

static bool read_later(void *context, uint64_t address, struct stack_range *ret)
{
	struct peek *peek = context;
	arrsetcap(peek->later_buffer, LATER_READ_BYTES);
	size_t size =
		stack_copy_range(peek->process, address, peek->later_buffer, LATER_READ_BYTES);
	*ret = (struct stack_range){ address, { peek->later_buffer, size } };
	return size && peek_is_current(peek);
}

static void seed_registers(const struct arch *arch, const struct task_syscall *call,
			   struct regs *regs)
{
	*regs = (struct regs){ .pc = call->pc };
	regs_set(regs, arch->sp, call->sp);
	// vfork keeps its return address in one of them, and on i386 the last is the frame pointer.
	for (unsigned i = 0; call->number >= 0 && i < SYSCALL_ARGUMENTS; i++)
		regs_set(regs, arch->syscall_arguments[i], arch_wrap(arch, call->arguments[i]));
}

bool peek_begin(const struct task *task, const struct schedstat *before, struct peek_start *ret)
{
	ret->slices = before->slices;
	if (!task_read_syscall(task, &ret->call))
		return false;
	ret->time = clock_now();
	return true;
}

enum peek_result peek_finish(struct peek *peek, struct process *process, const struct task *task,
			     const struct peek_start *start, const struct copy_plan *plan)
{
	peek->process = process;
	peek->task = task;
	peek->slices = start->slices;
	peek->call = start->call;
	if (peek->call.running)
		return PEEK_RUNNING;
	// An exited thread has no registers, nor has one that the kernel made for io_uring.
	if (!peek->call.sp && !peek->call.pc)
		return PEEK_GONE;
	if (!process->arch)
		return PEEK_TORN;
	peek->capture = (struct capture){ .arch = process->arch,
					  .time = start->time,
					  .held_tid = task->tid,
					  .fetch = read_later,
					  .context = peek };
	seed_registers(process->arch, &peek->call, &peek->capture.regs);
	stack_copy(process, plan, &peek->capture, &peek->buffer);
	if (process->proc.mem_stale) {
		process_refresh(process);
		return PEEK_TORN;
	}
	return peek_is_current(peek) ? PEEK_CAPTURED : PEEK_TORN;
}

enum peek_result peek_take(struct peek *peek, struct process *process, const struct task *task,
			   const struct schedstat *before, const struct copy_plan *plan)
{
	struct peek_start start;
	if (!peek_begin(task, before, &start))
		return task_is_gone(errno) ? PEEK_GONE : PEEK_REFUSED;
	return peek_finish(peek, process, task, &start, plan);
}

bool peek_unwind(struct peek *peek, struct copy_plan *plan, struct trace *ret)
{
	struct process *process = peek->process;
	process_unwind(process, &peek->capture, MAPS_POLLED, ret);
	if (ret->end != END_MAPS_CHANGED && ret->end != END_STACK_MISSING &&
	    ret->end != END_NOT_CODE)
		return (!ret->state && !ret->relies_on_hold &&
			!runtime_has_heap_frames(space_runtime(process->space))) ||
		       peek_is_current(peek);
	if (!peek_is_current(peek)) {
		if (ret->end == END_STACK_MISSING)
			copy_plan_extend(plan, process, &peek->capture, ret);
		return false;
	}
	// The stack is still as it was, so the maps of now are the right ones for it.
	if (ret->end == END_NOT_CODE && process->maps_read.ran_at < peek->capture.time)
		process_refresh(process);
	int64_t taken_at = peek->capture.time;
	peek->capture.time = clock_now();
	process_unwind(process, &peek->capture, MAPS_POLLED, ret);
	peek->capture.time = taken_at;
	return peek_is_current(peek);
}

void peek_release(struct peek *peek)
{
	arrfree(peek->buffer);
	arrfree(peek->later_buffer);
}
