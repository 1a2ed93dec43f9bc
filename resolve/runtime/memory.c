#include "resolve/runtime/memory.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define BLOCK_BYTES 1024 // It divides every page size, so a block is all there or not at all.
#define BLOCK_BITS 6

struct memory_block {
	uint64_t start, reading;
	int64_t read_after; // 0 unless it may be shared.
	uint8_t bytes[BLOCK_BYTES];
};

void memory_begin(struct memory *memory)
{
	if (!memory->blocks)
		memory->blocks = XCNEWVEC(struct memory_block, 1 << BLOCK_BITS);
	memory_refresh(memory);
	memory->begun_in = memory->reading;
}

void memory_refresh(struct memory *memory)
{
	memory->reading++;
	memory->failed = false;
	memory->shared_since = memory->shared_now = 0;
}

void memory_share_since(struct memory *memory, int64_t time)
{
	memory->shared_since = time;
	memory->shared_now = clock_now();
}

void memory_release(struct memory *memory)
{
	free(memory->blocks);
}

static bool read_directly(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	struct live_addr start = { address };
	if (space_read(memory->space, start, buffer, size))
		return true;
	// A core lacks what is constant.
	const struct module *module = space_find_data(memory->space, start);
	const struct segment *segment =
		module ? image_segment_at(module->image, module_link_addr(module, start)) : NULL;
	return segment && !segment->writable &&
	       image_read(module->image, module_link_addr(module, start), buffer, size);
}

static const struct memory_block *find_block(struct memory *memory, uint64_t start)
{
	struct memory_block *block =
		&memory->blocks[start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BLOCK_BITS)];
	if (block->start == start &&
	    (block->reading == memory->reading ||
	     (memory->shared_since && block->read_after > memory->shared_since)))
		return block;
	bool read = start && space_read(memory->space, (struct live_addr){ start }, block->bytes,
					BLOCK_BYTES);
	block->start = start;
	block->reading = read ? memory->reading : 0;
	block->read_after = read ? memory->shared_now : 0;
	return read ? block : NULL;
}

static bool read_blocks(struct memory *memory, uint64_t address, uint8_t *buffer, size_t size)
{
	while (size) {
		size_t offset = address % BLOCK_BYTES;
		size_t part = MIN(size, BLOCK_BYTES - offset);
		const struct memory_block *block = find_block(memory, address - offset);
		if (!block)
			return false;
		memcpy(buffer, block->bytes + offset, part);
		address += part;
		buffer += part;
		size -= part;
	}
	return true;
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	if ((size <= BLOCK_BYTES && read_blocks(memory, address, buffer, size)) ||
	    (address >= BLOCK_BYTES && read_directly(memory, address, buffer, size)))
		return true;
	memset(buffer, 0, size);
	memory->failed = true;
	return false;
}

uint64_t memory_uint(struct memory *memory, uint64_t address, unsigned size)
{
	uint8_t bytes[8];
	memory_read(memory, address, bytes, size);
	return load_uint(bytes, size, memory->arch->big_endian);
}

char *memory_string(struct memory *memory, uint64_t address, char *buffer, size_t size)
{
	size_t length = 0;
	while (length + 1 < size &&
	       (buffer[length] = (char)memory_uint(memory, address + length, 1)))
		length++;
	buffer[length] = '\0';
	return buffer;
}
