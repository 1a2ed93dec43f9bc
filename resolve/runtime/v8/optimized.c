#include "resolve/runtime/v8/optimized.h"

#include "resolve/runtime/v8/heap.h"

#define INLINING_BYTES 16 // A position, an index into the literals, and padding.
#define MAX_INLINED 4096
#define WRAPPER_SHARED 8

static bool read_inlined(struct v8 *v8, uint64_t data, struct v8_optimized *ret)
{
	const typeof(v8->layout.deoptimization) *layout = &v8->layout.deoptimization;
	uint64_t literals = v8_element(v8, data, layout->literals);
	uint8_t *table = v8_bytes(v8, v8_element(v8, data, layout->inlinings), V8_ARRAY_DATA);
	size_t count = arrlenu(table) / INLINING_BYTES;
	bool sound = count <= MAX_INLINED && arrlenu(table) % INLINING_BYTES == 0;
	for (size_t i = 0; sound && i < count; i++) {
		const uint8_t *row = table + i * INLINING_BYTES;
		struct v8_inlined_call call = { ret->function,
						v8_position_unpack(load_uint(row, 8, false)) };
		int32_t literal = (int32_t)load_uint(row + 8, 4, false); // -1 for recursion.
		sound = call.position.inlining < (int32_t)i &&
			(literal == -1 ||
			 v8_function_read(v8, v8_element(v8, literals, literal), &call.callee));
		arrput(ret->inlined, call);
	}
	arrfree(table);
	return sound;
}

bool v8_optimized_read(struct v8 *v8, uint64_t data, struct v8_optimized *ret)
{
	const struct v8_layout *layout = &v8->layout;
	ret->shared = v8_element(v8, data, layout->deoptimization.shared);
	int32_t type = v8_type(v8, ret->shared);
	if (type != layout->type.shared && type == layout->type.shared_wrapper)
		ret->shared = v8_field(v8, ret->shared, WRAPPER_SHARED);
	ret->exits = (uint32_t)v8_smi(v8_element(v8, data, layout->deoptimization.inlinings + 1));
	return v8_function_read(v8, ret->shared, &ret->function) && read_inlined(v8, data, ret);
}

void v8_optimized_release(struct v8_optimized *optimized)
{
	arrfree(optimized->inlined);
	arrfree(optimized->calls);
}

const struct v8_call *v8_optimized_call(const struct v8_optimized *optimized, uint64_t offset)
{
	const struct v8_call *call = vec_floor(optimized->calls, offset);
	return call && call->returns_to == offset ? call : NULL;
}

void v8_optimized_name(struct v8 *v8, const struct v8_optimized *optimized,
		       const struct v8_position_row *positions, uint32_t offset, struct site ***ret)
{
	struct v8_position position =
		v8_positions_find(positions, offset, optimized->function.start);
	if (!positions || (optimized->exits && offset >= optimized->exits) ||
	    position.inlining >= arrlen(optimized->inlined))
		position = (struct v8_position){ -1, V8_NOT_INLINED };
	while (position.inlining != V8_NOT_INLINED) {
		const struct v8_inlined_call *call = &optimized->inlined[position.inlining];
		arrput(*ret, v8_function_site(v8, &call->callee, position.offset));
		position = call->position;
	}
	arrput(*ret, v8_function_site(v8, &optimized->function, position.offset));
}
