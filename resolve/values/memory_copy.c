#include "resolve/values/memory_copy.h"

#include "resolve/base/containers.h"

#define MAX_POINTEES 1024
#define MAX_SCANNED_BYTES (UINT64_C(64) << 10)
#define STRING_WORDS 3 // The pointer of a std::string or a &str is among its first words.
#define MAX_SEGMENTS 4 // Between a file's data and its code.
#define LOWEST_POINTER 4096

struct copied_block {
	uint64_t start;
	size_t offset, size;
};

void memory_copy_add(struct memory_copy *copy, uint64_t start, struct bytes bytes)
{
	if (!bytes.size)
		return;
	arrput(copy->blocks, ((struct copied_block){ start, arrlenu(copy->bytes), bytes.size }));
	memcpy(arraddnptr(copy->bytes, bytes.size), bytes.data, bytes.size);
}

static struct bytes bytes_of(const struct memory_copy *copy, const struct copied_block *block)
{
	return (struct bytes){ copy->bytes + block->offset, block->size };
}

void memory_copy_add_all(struct memory_copy *copy, const struct memory_copy *other)
{
	vec_each(block, other->blocks)
		memory_copy_add(copy, block->start, bytes_of(other, block));
}

// To read a device may have effects, and a file of data may be far from memory.
static bool is_harmless(const struct maptree *maps, const struct mapping *mapping)
{
	if (!mapping || !mapping->readable)
		return false;
	if (!mapping->inode)
		return !string_starts_with(mapping->path, "[v");
	if (string_starts_with(mapping->path, "/dev/"))
		return false;
	const struct mapping *near = mapping;
	for (unsigned i = 0; near && i < MAX_SEGMENTS; i++) {
		if (near->executable && mapping_same_file(near, mapping))
			return true;
		near = maptree_last_below(maps, near->start);
	}
	near = maptree_find(maps, mapping->end);
	return near && near->executable && mapping_same_file(near, mapping);
}

static void add_pointee(struct memory_copy *copy, const struct space *space, uint64_t address)
{
	if (address < LOWEST_POINTER || arrlen(copy->blocks) >= MAX_POINTEES)
		return;
	const struct maptree *maps = space_maps(space);
	const struct mapping *mapping = maptree_find(maps, (struct live_addr){ address });
	if (!is_harmless(maps, mapping))
		return;
	vec_each(block, copy->blocks) {
		if (block->start == address)
			return;
	}
	uint8_t buffer[POINTEE_BYTES];
	size_t size = MIN(sizeof(buffer), mapping->end.v - address);
	if (space_read(space, (struct live_addr){ address }, buffer, size))
		memory_copy_add(copy, address, (struct bytes){ buffer, size });
}

void memory_copy_add_pointees(struct memory_copy *copy, const struct space *space,
			      const struct capture *capture, struct bytes stack)
{
	const struct arch *arch = capture->arch;
	unsigned word = arch->word_size;
	for (unsigned reg = 0; reg < REG_GENERAL_COUNT; reg++) {
		if (regs_known(&capture->regs, reg))
			add_pointee(copy, space, capture->regs.value[reg]);
	}
	for (size_t at = 0; at + word <= MIN(stack.size, MAX_SCANNED_BYTES); at += word)
		add_pointee(copy, space, load_uint(stack.data + at, word, arch->big_endian));
	// A reference to a string is two steps from its text.
	for (size_t i = 0, count = arrlenu(copy->blocks); i < count; i++) {
		struct copied_block block = copy->blocks[i];
		for (size_t at = 0; at + word <= MIN(block.size, (size_t)STRING_WORDS * word);
		     at += word)
			add_pointee(
				copy, space,
				load_uint(copy->bytes + block.offset + at, word, arch->big_endian));
	}
}

struct bytes memory_copy_find(const struct memory_copy *copy, uint64_t address)
{
	vec_each(block, copy->blocks) {
		uint64_t skipped = address - block->start;
		if (skipped < block->size)
			return (struct bytes){ copy->bytes + block->offset + skipped,
					       block->size - skipped };
	}
	return (struct bytes){ 0 };
}

void memory_copy_release(struct memory_copy *copy)
{
	arrfree(copy->blocks);
	arrfree(copy->bytes);
}
