// The layouts are those of g, m and gobuf in Go's runtime, on 64-bit machines.
#include "resolve/unwind/go_thread.h"

#include "resolve/base/containers.h"

#define LOWEST_ADDRESS 4096

// Indexes of words.
enum {
	G_STACK_START = 0,
	G_STACK_END = 1,
	G_M = 6,
	G_SP = 7,
	G_PC = 8,
	M_G0 = 0
};

// A layout fits if its word of the thread leads to a goroutine that points back to the thread.
static const struct {
	unsigned m_goroutine, g_lr;
} layouts[] = {
	{ 24, 12 }, // Up to Go 1.24.
	{ 23, 11 },
};

// 0 on failure.
static uint64_t word(struct stack_reader *reader, uint64_t object, unsigned index)
{
	uint64_t value = 0;
	if (object >= LOWEST_ADDRESS && object % 8 == 0)
		stack_read(reader, object + UINT64_C(8) * index, 8, &value);
	return value;
}

bool go_thread_read(struct stack_reader *reader, uint64_t g, struct go_thread *ret)
{
	reader->failed = false;
	*ret = (struct go_thread){ 0 };
	uint64_t m = word(reader, g, G_M);
	uint64_t g0 = word(reader, m, M_G0);
	if (!m || word(reader, g0, G_M) != m)
		return false;
	ret->g0 = g0;
	ret->system_sp = word(reader, g0, G_SP);
	for (size_t i = 0; i < ARRAY_SIZE(layouts) && !reader->failed && !ret->g; i++) {
		uint64_t current = word(reader, m, layouts[i].m_goroutine);
		uint64_t stack_start = word(reader, current, G_STACK_START);
		if (word(reader, current, G_M) != m)
			continue;
		ret->g = current;
		ret->stack_start = stack_start;
		ret->stack_end = word(reader, current, G_STACK_END);
		ret->suspended = (struct go_context){ word(reader, current, G_SP),
						      word(reader, current, G_PC),
						      word(reader, current, layouts[i].g_lr) };
	}
	return !reader->failed && (g == g0 || g == ret->g);
}
