// The layout is that of mstats in Go's runtime, from last_gc_unix on. It has no type data.
#include "resolve/runtime/go/collections.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/runtime/go/variables.h"

#define KEPT UINT64_C(256)
#define YEAR (SECOND * 86400 * 365)
#define LONGEST_PAUSE SECOND // Between a stamp and the end of the collection that it names.

// Byte offsets.
enum {
	ENDS = 16 + 8 * KEPT,
	COUNT = ENDS + 8 * KEPT,
	LAST_MONOTONIC = COUNT + 16
};

static uint64_t last_monotonic_offset(const struct go_program *program)
{
	// Before it, Go 1.18 has a word of flags, a table of 68 classes of size, and padding.
	uint64_t word = program->runtime.memory.arch->word_size;
	return LAST_MONOTONIC + (program->minor == 18 ? 2 * word + 68 * (word + 16) : 0);
}

static uint64_t end_of(struct memory *memory, uint64_t last_gc, uint64_t number)
{
	return memory_uint(memory, last_gc + ENDS + 8 * (number % KEPT), 8);
}

// The time of the last collection is also in the ring of all their ends.
static bool is_last_gc(struct go_program *program, uint64_t address, const uint8_t *head)
{
	struct memory *memory = &program->runtime.memory;
	uint64_t time = load_uint(head, 8, memory->arch->big_endian);
	return time > 40 * YEAR && time < 200 * YEAR &&
	       end_of(memory, address, memory_uint(memory, address + COUNT, 4) - 1) == time;
}

static void read_collections(struct go_program *program, bool from_core, struct go_collections *ret)
{
	struct memory *memory = &program->runtime.memory;
	uint64_t address = program->last_gc =
		program->last_gc ?: go_find_numbers(program, is_last_gc);
	int64_t real_now = clock_read(CLOCK_REALTIME);
	memory_refresh(memory);
	uint64_t last = memory_uint(memory, address, 8);
	uint64_t count = memory_uint(memory, address + COUNT, 4);
	uint64_t last_monotonic = memory_uint(memory, address + last_monotonic_offset(program), 8);
	// The ring has the time of day. Its oldest entry is the next to be overwritten.
	for (uint64_t i = count - MIN(count, KEPT - 1); i < count; i++)
		arrput(ret->ends, end_of(memory, address, i) - last + last_monotonic);
	vec_sort(ret->ends, compare_leading_key);
	bool agrees = end_of(memory, address, count - 1) == last && memory_check(memory);
	memory_refresh(memory);
	if (!address || !agrees || memory_uint(memory, address, 8) != last || last > 200 * YEAR ||
	    last_monotonic > 200 * YEAR)
		return;
	// The time of day may have been set forward, and our monotonic clock may be of another
	// namespace, so the earlier of the two counts.
	int64_t by_day = real_now - (int64_t)last + (int64_t)last_monotonic;
	ret->now = MAX((int64_t)last_monotonic, from_core ? 0 : MIN(by_day, clock_now()));
}

void go_time_wait(struct go_program *program, struct go_collections *collections, bool from_core,
		  uint64_t since, struct runtime_task *task)
{
	if (!collections->is_read)
		read_collections(program, from_core, collections);
	collections->is_read = true;
	const uint64_t *ends = collections->ends;
	uint64_t now = (uint64_t)collections->now;
	// The first end after the stamp is the one that it names, unless that has left the ring.
	size_t named = sorted_rank(ends, arrlenu(ends), sizeof(*ends), since - 1);
	if (since >= now || named + 1 >= arrlenu(ends) || ends[named + 1] >= now ||
	    (named && ends[named] - since > LONGEST_PAUSE))
		return;
	task->waited = (int64_t)(now - ends[named + 1]);
	task->waited_by_runtime = (int64_t)(now - since);
}

void go_collections_release(struct go_collections *collections)
{
	arrfree(collections->ends);
}
