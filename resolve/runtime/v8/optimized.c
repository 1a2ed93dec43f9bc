#include "resolve/runtime/v8/optimized.h"

#include "resolve/runtime/v8/translation.h"
#include "resolve/runtime/v8/unoptimized.h"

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

bool v8_optimized_read(struct v8 *v8, struct v8_optimized *optimized)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t data = optimized->data;
	uint64_t shared = v8_element(v8, data, layout->deoptimization.shared);
	int32_t type = v8_type(v8, shared);
	bool is_wrapped = type != layout->type.shared && type == layout->type.shared_wrapper;
	optimized->shared = is_wrapped ? v8_field(v8, shared, WRAPPER_SHARED) : shared;
	optimized->exits = (uint32_t)v8_smi(
		v8_element(v8, data, layout->deoptimization.inlinings + EXITS_AFTER_INLININGS));
	return v8_function_read(v8, optimized->shared, &optimized->function) &&
	       read_inlined(v8, data, optimized);
}

void v8_optimized_release(struct v8_optimized *optimized)
{
	vec_each(call, optimized->calls)
		arrfree(call->frames);
	arrfree(optimized->calls);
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

// A vector; NULL unless the record is whole, and its outermost frame is the code's own function.
static struct v8_source_frame *read_record(struct v8 *v8, struct v8_optimized *optimized,
					   int32_t record)
{
	struct v8_translated_frame *translated = translate(v8, optimized, record);
	uint64_t literals = v8_element(v8, optimized->data, v8->layout.deoptimization.literals);
	struct v8_source_frame *frames = NULL;
	vec_each(frame, translated) {
		if (!v8_shared_frame(v8, v8_element(v8, literals, frame->literal),
				     frame->bytecode_offset, arraddnptr(frames, 1)) ||
		    frames->function.name != optimized->function.name ||
		    frames->function.start != optimized->function.start) {
			arrfree(frames);
			break;
		}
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
		if (frame->function.name[0])
			arrput(*ret, v8_function_site(v8, &frame->function, frame->position));
	}
	return call->frames;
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
