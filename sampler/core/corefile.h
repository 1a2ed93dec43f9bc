// A core file: its notes, and the memory that it holds. The memory stays on disk.
#pragma once

#include <time.h>

#include "resolve/base/error.h"
#include "sampler/core/notes.h"

// A PT_LOAD.
struct core_segment {
	struct live_addr start, end;
	uint64_t offset;
	uint64_t held; // How many of its first bytes the file has.
	bool readable, executable, writable;
};

struct core {
	int fd;
	const struct arch *arch;
	time_t written_at;
	uint64_t size, full_size; // The first is less if the file is truncated.
	struct core_segment *segments; // A vector, by address.
	struct core_notes notes; // With at least one thread.
};

// Takes @fd. @path is for messages. Close @ret even on failure.
struct error *core_open(int fd, const char *path, struct core *ret);
void core_close(struct core *core);

static inline bool core_is_truncated(const struct core *core)
{
	return core->size < core->full_size;
}

// NULL if there is none.
const struct core_segment *core_segment_at(const struct core *core, struct live_addr address);

// Returns how many bytes the core has there, up to @size.
size_t core_read(const struct core *core, struct live_addr address, void *buffer, size_t size);

// The word @index words after @address, or 0 if the core lacks it.
uint64_t core_read_word(const struct core *core, struct live_addr address, uint64_t index);
