#include "resolve/space/jit_list.h"

#include "tests/fuzz/fuzz.h"

// The input is the process's memory, from address 0. Addresses wrap, so that most are valid.
static size_t read_input(void *context, struct live_addr address, void *buffer, size_t size)
{
	const struct bytes *memory = context;
	size_t offset = address.v % (memory->size + 1);
	size = MIN(size, memory->size - offset);
	if (size)
		memcpy(buffer, memory->data + offset, size);
	return size;
}

FUZZ(input)
{
	const struct arch *arch = take_arch(input);
	struct bytes memory = take_rest(input);
	struct jit_list list = { .memory = { arch, read_input, &memory } };
	arrput(list.descriptors, (struct live_addr){ 0 });
	jit_list_read(&list, false);
	assert(!jit_list_read(&list, false));
	hash_each(entry, list.entries) {
		vec_each(code, entry->summary.code)
			assert(jit_list_find(&list, (struct live_addr){ code->start.v }));
		if (entry->size <= memory.size)
			image_destroy(jit_list_open(&list, entry));
	}
	jit_list_clear(&list);
}
