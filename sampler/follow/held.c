#include "sampler/follow/held.h"

#include <limits.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/capture/ptrace.h"
#include "sampler/capture/stack_copy.h"
#include "sampler/target/unwinding.h"

#define WINDOW_BYTES 8192
#define USUAL_PATH_BYTES 256

struct window {
	struct process *process;
	uint8_t bytes[WINDOW_BYTES];
};

static bool fetch(void *context, uint64_t address, struct stack_range *ret)
{
	struct window *window = context;
	// Registers are saved below the return address, which is asked for first.
	uint64_t start = address & ~(uint64_t)(WINDOW_BYTES / 2 - 1);
	size_t size = stack_copy_range(window->process, start, window->bytes, WINDOW_BYTES);
	*ret = (struct stack_range){ start, { window->bytes, size } };
	return size;
}

bool held_unwind(struct process *process, pid_t tid, bool faulted, struct trace *ret)
{
	struct regset regset;
	if (!regset_read(tid, &regset))
		return false;
	struct window window;
	window.process = process;
	int64_t start = clock_now();
	struct capture capture = { .arch = regset.arch,
				   .time = start,
				   .faulted = faulted,
				   .held_tid = tid,
				   .fetch = fetch,
				   .context = &window };
	arch_decode_regset(regset.arch, regset.bytes, &capture.regs);
	process_unwind(process, &capture, MAPS_POLLED, ret);
	if (ret->end == END_COMPLETE || ret->end == END_FRAME_LIMIT)
		return true;
	// The stack is still as it was, so the maps of now are the right ones for it.
	if (process->maps_read.ran_at < start && ret->end != END_NO_RULE)
		process_refresh(process);
	capture.time = clock_now();
	process_unwind(process, &capture, MAPS_POLLED, ret);
	return true;
}

char *held_read_text(struct process *process, uint64_t address)
{
	char text[PATH_MAX];
	struct live_addr start = { address };
	size_t size = proc_handle_read(&process->proc, start, text, USUAL_PATH_BYTES);
	if (!memchr(text, '\0', size))
		size = proc_handle_read(&process->proc, start, text, sizeof(text));
	return size ? xstrndup(text, size) : NULL;
}

bool held_read_numbers(struct process *process, uint64_t address, unsigned size, unsigned count,
		       uint64_t *ret)
{
	for (unsigned i = 0; i < count; i++, address += size) {
		uint8_t bytes[sizeof(*ret)];
		if (!space_read(process->space, (struct live_addr){ address }, bytes, size))
			return false;
		ret[i] = load_uint(bytes, size, process->arch->big_endian);
	}
	return true;
}
