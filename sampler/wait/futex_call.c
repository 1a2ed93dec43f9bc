#include "sampler/wait/futex_call.h"

#define MAX_TID (1 << 22) // The kernel's PID_MAX_LIMIT.

struct futex_fields futex_read_fields(const struct futex *futex, uint64_t address, size_t count)
{
	struct futex_fields fields = { 0 };
	if (!space_read(futex->call->space, (struct live_addr){ address }, fields.at, 4 * count))
		return (struct futex_fields){ 0 };
	for (size_t i = 0; i < count; i++)
		fields.at[i] = (uint32_t)load_uint(&fields.at[i], 4, futex->call->arch->big_endian);
	return fields;
}

uint64_t futex_read_pointer(const struct futex *futex, uint64_t address)
{
	const struct arch *arch = futex->call->arch;
	uint8_t bytes[8];
	if (!space_read(futex->call->space, (struct live_addr){ address }, bytes, arch->word_size))
		return 0;
	return load_uint(bytes, arch->word_size, arch->big_endian);
}

void futex_set_owner(struct wait *wait, uint32_t tid)
{
	wait->owner = tid < MAX_TID ? (pid_t)tid : 0;
}
