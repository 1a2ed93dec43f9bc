#include "resolve/runtime/v8/builtins.h"

#include "resolve/image/fdes.h"

#define FEWEST_BYTES (512 << 10)
#define PADDING_BYTES (64 << 10) // The most by which their size and that of a copy can differ.
#define COMPARED_BYTES 256

// No symbol that survives stripping says where they are.
bool v8_builtins_find(struct v8 *v8)
{
	v8->builtins = fdes_widest_gap(v8->runtime.memory.module->image);
	return v8->builtins.end.v - v8->builtins.start.v >= FEWEST_BYTES;
}

// V8 maps the builtins again beside its generated code. If it cannot open its file, it copies them.
static bool find_copy(struct v8 *v8, struct live_addr pc)
{
	struct memory *memory = &v8->runtime.memory;
	const struct mapping *mapping = maptree_find(space_maps(memory->space), pc);
	uint64_t size = v8->builtins.end.v - v8->builtins.start.v;
	if (!mapping ||
	    mapping->end.v - mapping->start.v - size + PADDING_BYTES > 2 * PADDING_BYTES)
		return false;
	if (mapping->start.v == v8->builtins_copy.start)
		return true;
	uint8_t first[COMPARED_BYTES];
	struct bytes file = image_bytes_at(memory->module->image, v8->builtins.start);
	const uint8_t *found =
		file.data && memory_read(memory, mapping->start.v, first, sizeof(first))
			? memmem(file.data, MIN(file.size, PADDING_BYTES), first, sizeof(first))
			: NULL;
	if (!found)
		return false;
	v8->builtins_copy.start = mapping->start.v;
	v8->builtins_copy.bias =
		mapping->start.v - v8->builtins.start.v - (uint64_t)(found - file.data);
	return true;
}

struct link_addr v8_builtins_locate(struct v8 *v8, const struct frame *frame)
{
	const struct module *module = frame->module;
	struct link_addr address = { 0 };
	if (module && module->image == v8->runtime.memory.module->image)
		address = module_link_addr(module, frame->pc);
	else if (!module && find_copy(v8, frame->pc))
		address.v = frame->pc.v - v8->builtins_copy.bias;
	return address.v >= v8->builtins.start.v && address.v < v8->builtins.end.v
		       ? address
		       : (struct link_addr){ 0 };
}
