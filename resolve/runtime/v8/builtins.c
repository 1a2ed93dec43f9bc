#include "resolve/runtime/v8/builtins.h"

#include "resolve/base/clock.h"
#include "resolve/image/fdes.h"

#define FEWEST_BYTES (512 << 10)
#define SOUGHT_BYTES 1024
#define CHECKED_BYTES 32
#define MAX_COPIES 256
#define FREE_FAILURES 256
#define REST_AFTER_FAILURE (100 * MILLISECOND)

// No symbol that survives stripping says where they are.
bool v8_builtins_find(struct v8 *v8)
{
	v8->runtime.stepped_code = fdes_widest_gap(v8->runtime.memory.module->image);
	return v8->runtime.stepped_code.end.v - v8->runtime.stepped_code.start.v >= FEWEST_BYTES;
}

static bool holds(const struct v8 *v8, uint64_t address)
{
	return address >= v8->runtime.stepped_code.start.v &&
	       address < v8->runtime.stepped_code.end.v;
}

// A copy ends with its worker, and other code may take its place.
static bool is_copy_at(struct v8 *v8, uint64_t pc, uint64_t bias)
{
	struct memory *memory = &v8->runtime.memory;
	uint8_t found[CHECKED_BYTES], wanted[CHECKED_BYTES];
	uint64_t start = pc - pc % CHECKED_BYTES;
	return holds(v8, pc - bias) && memory_read(memory, start, found, sizeof(found)) &&
	       image_read(memory->module->image, (struct link_addr){ start - bias }, wanted,
			  sizeof(wanted)) &&
	       memcmp(found, wanted, sizeof(found)) == 0;
}

struct link_addr v8_builtins_locate(struct v8 *v8, const struct frame *frame)
{
	const struct module *module = frame->module;
	if (module) {
		struct link_addr address = module_link_addr(module, frame->pc);
		bool is_ours = module->image == v8->runtime.memory.module->image;
		return is_ours && holds(v8, address.v) ? address : (struct link_addr){ 0 };
	}
	vec_each(bias, v8->builtins.copies) {
		if (is_copy_at(v8, frame->pc.v, *bias))
			return (struct link_addr){ frame->pc.v - *bias };
	}
	return (struct link_addr){ 0 };
}

bool v8_builtins_seek_copy(struct v8 *v8, uint64_t pc)
{
	struct memory *memory = &v8->runtime.memory;
	struct link_range range = v8->runtime.stepped_code;
	struct bytes file = image_bytes_at(memory->module->image, range.start);
	uint8_t sought[SOUGHT_BYTES];
	uint64_t start = pc - pc % SOUGHT_BYTES;
	if (!file.data || v8->read_at < v8->builtins.resting_until ||
	    !memory_read(memory, start, sought, sizeof(sought)))
		return false;
	const uint8_t *end = file.data + MIN(file.size, range.end.v - range.start.v);
	const uint8_t *found = memmem(file.data, (size_t)(end - file.data), sought, sizeof(sought));
	if (!found || memmem(found + 1, (size_t)(end - found - 1), sought, sizeof(sought))) {
		// Dumps and cores have few frames, and no later chance.
		if (++v8->builtins.failures > FREE_FAILURES)
			v8->builtins.resting_until = v8->read_at + REST_AFTER_FAILURE;
		return false;
	}
	if (arrlen(v8->builtins.copies) == MAX_COPIES)
		vec_clear(v8->builtins.copies);
	arrput(v8->builtins.copies, start - range.start.v - (uint64_t)(found - file.data));
	return true;
}
