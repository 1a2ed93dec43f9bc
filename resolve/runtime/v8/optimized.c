#include "resolve/runtime/v8/optimized.h"

#include "resolve/runtime/v8/heap.h"
#include "resolve/runtime/v8/translation.h"

#define INLINING_BYTES 16 // A position, an index into the literals, and padding.
#define MAX_INLINED 4096
#define WRAPPER_SHARED 8

// Indexes into the deoptimisation data. Two of them count from that of the inlined calls.
enum {
	TRANSLATIONS = 0,
	EXITS_AFTER_INLININGS = 1,
	RECORDS_AFTER_INLININGS = 4,
	RECORD_LENGTH = 3,
	RECORD_TRANSLATION = 1,
};

bool v8_optimized_read(struct v8 *v8, struct v8_optimized *optimized)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t data = optimized->data;
	uint64_t shared = v8_element(v8, data, layout->deoptimization.shared);
	int32_t type = v8_type(v8, shared);
	bool is_wrapped = type != layout->type.shared && type == layout->type.shared_wrapper;
	optimized->exits = (uint32_t)v8_smi(
		v8_element(v8, data, layout->deoptimization.inlinings + EXITS_AFTER_INLININGS));
	optimized->function =
		v8_function_find(v8, is_wrapped ? v8_field(v8, shared, WRAPPER_SHARED) : shared);
	return optimized->function;
}

bool v8_optimized_read_positions(struct v8 *v8, struct v8_optimized *optimized, uint64_t table)
{
	uint64_t array = v8_element(v8, optimized->data, v8->layout.deoptimization.inlinings);
	uint8_t *rows = v8_bytes(v8, array, V8_ARRAY_DATA);
	size_t count = arrlenu(rows) / INLINING_BYTES;
	bool sound = count <= MAX_INLINED && arrlenu(rows) % INLINING_BYTES == 0;
	vec_clear(optimized->inlined);
	for (size_t i = 0; sound && i < count; i++) {
		const uint8_t *row = rows + i * INLINING_BYTES;
		struct v8_inlined_call call = { (int32_t)load_uint(row + 8, 4, false), NULL,
						v8_position_unpack(load_uint(row, 8, false)) };
		sound = call.position.inlining < (int32_t)i;
		arrput(optimized->inlined, call);
	}
	arrfree(rows);
	arrfree(optimized->positions);
	optimized->positions = v8_positions_read(v8, table);
	v8->cached_bytes += arrcap(optimized->positions) * sizeof(*optimized->positions) +
			    arrcap(optimized->inlined) * sizeof(*optimized->inlined);
	return sound;
}

void v8_optimized_release(struct v8_optimized *optimized)
{
	vec_each(call, optimized->calls)
		arrfree(call->frames);
	arrfree(optimized->calls);
	arrfree(optimized->positions);
	arrfree(optimized->inlined);
	arrfree(optimized->translations);
}

struct v8_call *v8_optimized_call(const struct v8_optimized *optimized, uint64_t offset)
{
	struct v8_call *call = vec_floor(optimized->calls, offset);
	return call && call->returns_to == offset ? call : NULL;
}

static struct v8_translated_frame *translate(struct v8 *v8, struct v8_optimized *optimized,
					     int32_t record)
{
	if (record < 0 || record > v8_array_length(v8, optimized->data) / RECORD_LENGTH - 1)
		return NULL;
	if (!optimized->translations) {
		uint64_t array = v8_element(v8, optimized->data, TRANSLATIONS);
		optimized->translations = v8_bytes(v8, array, V8_ARRAY_DATA);
		v8->cached_bytes += arrlenu(optimized->translations);
	}
	int64_t index = v8->layout.deoptimization.inlinings + RECORDS_AFTER_INLININGS +
			(int64_t)record * RECORD_LENGTH + RECORD_TRANSLATION;
	struct bytes translations = { optimized->translations, arrlenu(optimized->translations) };
	return v8_translation_read(v8, translations,
				   (uint32_t)v8_smi(v8_element(v8, optimized->data, index)));
}

static const struct v8_function *find_literal(struct v8 *v8, const struct v8_optimized *optimized,
					      int32_t index)
{
	uint64_t literals = v8_element(v8, optimized->data, v8->layout.deoptimization.literals);
	return v8_function_find(v8, v8_element(v8, literals, index));
}

// A vector; NULL unless the record is whole, and its outermost frame is the code's own function.
static struct v8_source_frame *read_record(struct v8 *v8, struct v8_optimized *optimized,
					   int32_t record)
{
	struct v8_translated_frame *translated = translate(v8, optimized, record);
	struct v8_source_frame *frames = NULL;
	vec_each(frame, translated) {
		const struct v8_function *function = find_literal(v8, optimized, frame->literal);
		if (!function || (!frames && (function->name != optimized->function->name ||
					      function->start != optimized->function->start))) {
			arrfree(frames);
			break;
		}
		int32_t position = v8_function_position(function, frame->bytecode_offset);
		arrput(frames, ((struct v8_source_frame){ function, position }));
	}
	arrfree(translated);
	v8->cached_bytes += arrcap(frames) * sizeof(*frames);
	return frames;
}

bool v8_optimized_name_call(struct v8 *v8, struct v8_optimized *optimized, struct v8_call *call,
			    struct site ***ret)
{
	if (!call->frames)
		call->frames = read_record(v8, optimized, call->record);
	for (size_t i = arrlenu(call->frames); i--;) {
		const struct v8_source_frame *frame = &call->frames[i];
		if (frame->function->name[0])
			arrput(*ret, v8_function_site(v8, frame->function, frame->position));
	}
	return call->frames;
}

bool v8_optimized_name(struct v8 *v8, struct v8_optimized *optimized, uint32_t offset,
		       struct site ***ret)
{
	size_t before = arrlenu(*ret);
	struct v8_position position =
		v8_positions_find(optimized->positions, offset, optimized->function->start);
	if (!optimized->positions || (optimized->exits && offset >= optimized->exits))
		position = (struct v8_position){ -1, V8_NOT_INLINED };
	if (position.inlining >= arrlen(optimized->inlined))
		return false;
	while (position.inlining != V8_NOT_INLINED) {
		struct v8_inlined_call *call = &optimized->inlined[position.inlining];
		if (!call->callee)
			call->callee = call->literal == -1
					       ? optimized->function
					       : find_literal(v8, optimized, call->literal);
		if (!call->callee) {
			arrsetlen(*ret, before);
			return false;
		}
		arrput(*ret, v8_function_site(v8, call->callee, position.offset));
		position = call->position;
	}
	arrput(*ret, v8_function_site(v8, optimized->function, position.offset));
	return true;
}
