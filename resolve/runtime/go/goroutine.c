#include "resolve/runtime/go/goroutine.h"

#include "resolve/base/containers.h"

#define BEING_SCANNED 0x1000 // A flag in the status.

// The place where a goroutine will go on names the goroutine itself.
bool go_is_goroutine(struct go_program *program, uint64_t address)
{
	return address && memory_word(&program->runtime.memory,
				      address + program->layout.fields[GO_SELF].offset) == address;
}

bool goroutine_read(struct go_program *program, uint64_t address, struct goroutine *ret)
{
	struct memory *memory = &program->runtime.memory;
	const struct go_offset *layout = program->layout.fields;
	uint8_t bytes[GO_MAX_G_BYTES];
	*ret = (struct goroutine){ 0 };
	if (!address || !space_read(memory->space, (struct live_addr){ address }, bytes,
				    program->layout.g_bytes))
		return false;
	uint64_t *fields = ret->fields;
	for (enum go_field i = 0; i < GO_FIRST_THREAD_FIELD; i++) {
		if (layout[i].size)
			fields[i] = load_uint(bytes + layout[i].offset, layout[i].size,
					      memory->arch->big_endian);
	}
	fields[GO_STATUS] &= ~(uint64_t)BEING_SCANNED;
	memory_refresh(memory);
	for (enum go_field i = GO_FIRST_THREAD_FIELD; fields[GO_THREAD] && i < GO_FIELD_COUNT; i++)
		fields[i] =
			memory_uint(memory, fields[GO_THREAD] + layout[i].offset, layout[i].size);
	return fields[GO_SELF] == address && fields[GO_STATUS] <= GO_DEAD_EXTRA;
}

bool goroutine_is_unchanged(const struct goroutine *before, const struct goroutine *after)
{
	return memcmp(before, after, sizeof(*before)) == 0;
}

const char *goroutine_state(const struct goroutine *goroutine)
{
	static const char *const states[GO_DEAD_EXTRA + 1] = {
		[GO_RUNNABLE] = "runnable",	[GO_RUNNING] = "running",
		[GO_IN_SYSCALL] = "syscall",	[GO_WAITING] = "waiting",
		[GO_COPYING_STACK] = "running", [GO_PREEMPTED] = "runnable",
		[GO_LEAKED] = "leaked",
	};
	return states[goroutine->fields[GO_STATUS]];
}

bool goroutine_is_running(const struct goroutine *goroutine)
{
	// One that works for the collector poses as waiting, but keeps its thread.
	uint64_t status = goroutine->fields[GO_STATUS];
	return status == GO_RUNNING || status == GO_COPYING_STACK ||
	       (status == GO_WAITING && goroutine->fields[GO_THREAD]);
}
