#include "resolve/runtime/v8/code.h"

#include "resolve/runtime/v8/search.h"
#include "resolve/runtime/v8/trust.h"
#include "resolve/runtime/v8/unoptimized.h"

#define CODE_ALIGNMENT 32 // Of the first instruction.
#define MAX_CODE_BYTES (1 << 20)
#define SEARCH_CHUNK 4096
#define STREAM_CODE 8 // In an InstructionStream.
#define KIND_MASK 15

struct v8_code_range {
	uint64_t start;
	struct v8_code *code;
};

static void code_destroy(struct v8_code *code)
{
	arrfree(code->positions);
	v8_optimized_release(&code->optimized);
	free(code);
}

void v8_forget_codes(struct v8 *v8)
{
	vec_each(range, v8->codes)
		code_destroy(range->code);
	arrfree(v8->codes);
}

static enum v8_code_kind classify(const struct v8 *v8, uint32_t kind)
{
	uint32_t baseline = (uint32_t)v8->layout.code.baseline_kind;
	return kind > baseline				       ? V8_CODE_OPTIMIZED
	       : kind == baseline			       ? V8_CODE_BASELINE
	       : kind == (uint32_t)v8->layout.code.regexp_kind ? V8_CODE_REGEXP
							       : V8_CODE_OTHER;
}

// Of the code whose first instruction is at @start, and whose header begins with @words. Its size
// is 0 if there is none.
static struct v8_code_identity identify(struct v8 *v8, uint64_t start, const uint8_t *words)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t object = layout->code.entry ? load_uint(words + STREAM_CODE, V8_WORD, false)
					     : start - (uint64_t)layout->code.header + 1;
	if (v8_map_type(v8, load_uint(words, V8_WORD, false)) != layout->type.instruction_stream ||
	    v8_type(v8, object) != layout->type.code ||
	    (layout->code.entry && v8_field(v8, object, layout->code.entry) != start))
		return (struct v8_code_identity){ 0 };
	struct v8_code_identity identity = {
		.object = object,
		.data = v8_field(v8, object, layout->code.data),
		.positions = v8_field(v8, object, layout->code.positions),
		.size = v8_field32(v8, object, layout->code.size),
		.kind = v8_field32(v8, object, layout->code.flags) & KIND_MASK,
	};
	if (classify(v8, identity.kind) == V8_CODE_OPTIMIZED)
		identity.id = v8_element(v8, identity.data, layout->deoptimization.id);
	return identity;
}

// V8 10.2 empties the data of code that it has deoptimised, as soon as no frame runs that.
static bool is_emptied(struct v8 *v8, const struct v8_code *code, uint64_t data)
{
	return code->kind == V8_CODE_OPTIMIZED && v8_type(v8, data) != V8_NO_TYPE &&
	       !v8_field(v8, data, V8_ARRAY_LENGTH);
}

// The data that it had is garbage then, but stays intact until the next full collection.
static bool has_lost_data(struct v8 *v8, const struct v8_code *code, uint64_t data)
{
	const struct v8_code_identity *old = &code->identity;
	return data != old->data && is_emptied(v8, code, data) &&
	       v8_element(v8, old->data, v8->layout.deoptimization.id) == old->id;
}

// What was read through a pointer is true if the pointer is still the same afterwards.
static bool still_has_tables(struct v8 *v8, const struct v8_code *code)
{
	const struct v8_code_identity *identity = &code->identity;
	memory_refresh(&v8->runtime.memory);
	uint64_t data = v8_field(v8, identity->object, v8->layout.code.data);
	return v8_type(v8, identity->object) == v8->layout.type.code &&
	       (data == identity->data || has_lost_data(v8, code, data)) &&
	       v8_field(v8, identity->object, v8->layout.code.positions) == identity->positions;
}

static bool is_unchanged(struct v8 *v8, struct v8_code *code)
{
	if (code->age.checked_at >= v8->sampled_at)
		return true;
	uint8_t words[2 * V8_WORD];
	memory_read(&v8->runtime.memory, code->start - (uint64_t)v8->layout.code.header, words,
		    sizeof(words));
	struct v8_code_identity identity = identify(v8, code->start, words);
	if (has_lost_data(v8, code, identity.data)) {
		identity.data = code->identity.data;
		identity.id = code->identity.id;
	}
	if (memcmp(&identity, &code->identity, sizeof(identity)) != 0)
		return false;
	code->age.checked_at = v8->read_at;
	return true;
}

// The nearest start of code at or below @address, or 0. Each header begins with two pointers.
static uint64_t search_start(struct v8 *v8, uint64_t address, struct v8_code_identity *ret)
{
	uint64_t header = (uint64_t)v8->layout.code.header;
	uint64_t at = address - address % CODE_ALIGNMENT - header;
	for (unsigned i = 0; i < MAX_CODE_BYTES / SEARCH_CHUNK; i++) {
		uint8_t chunk[SEARCH_CHUNK];
		uint64_t base = at - at % SEARCH_CHUNK;
		if (!memory_read(&v8->runtime.memory, base, chunk, sizeof(chunk)))
			break;
		for (; at - base < SEARCH_CHUNK; at -= CODE_ALIGNMENT) {
			const uint8_t *words = chunk + (at - base);
			if (v8_is_pointer(load_uint(words, V8_WORD, false)) &&
			    v8_is_pointer(load_uint(words + V8_WORD, V8_WORD, false)) &&
			    (*ret = identify(v8, at + header, words)).size)
				return at + header;
		}
	}
	return 0;
}

static bool read_tables(struct v8 *v8, struct v8_code *code)
{
	const struct v8_code_identity *identity = &code->identity;
	if (code->kind == V8_CODE_BASELINE) {
		code->bytecode = v8_baseline_bytecode(v8, identity->object);
		code->positions =
			v8_positions_read_baseline(v8, identity->positions, code->bytecode);
	} else if (code->kind == V8_CODE_OPTIMIZED) {
		bool is_maglev = identity->kind == (uint32_t)v8->layout.code.baseline_kind + 1;
		code->optimized.calls = v8_calls_read(v8, code->start, identity->size, is_maglev);
		code->optimized.data = identity->data;
		return is_emptied(v8, code, identity->data) ||
		       v8_optimized_read(v8, &code->optimized);
	}
	return true;
}

static struct v8_code *load(struct v8 *v8, uint64_t address)
{
	struct v8_code_identity identity = { 0 };
	uint64_t start = search_start(v8, address, &identity);
	if (address - start >= identity.size)
		return NULL;
	struct v8_code *code = XNEW(struct v8_code);
	*code = (struct v8_code){ start, identity, classify(v8, identity.kind),
				  .age = { clock_now(), v8->read_at } };
	if (!read_tables(v8, code) || !still_has_tables(v8, code)) {
		code_destroy(code);
		return NULL;
	}
	v8->cached_bytes += sizeof(*code) + arrcap(code->positions) * sizeof(*code->positions) +
			    arrcap(code->optimized.calls) * sizeof(*code->optimized.calls);
	return code;
}

static size_t rank_of(const struct v8 *v8, uint64_t address)
{
	return sorted_rank(v8->codes, arrlenu(v8->codes), sizeof(*v8->codes), address);
}

// It takes the place of any that it overlaps.
static void add(struct v8 *v8, struct v8_code *code)
{
	size_t rank = rank_of(v8, code->start + code->identity.size - 1);
	for (; rank; rank--) {
		struct v8_code *old = v8->codes[rank - 1].code;
		if (old->start + old->identity.size <= code->start)
			break;
		code_destroy(old);
		arrdel(v8->codes, rank - 1);
	}
	size_t later = arrlenu(v8->codes) - rank;
	(void)arraddnptr(v8->codes, 1);
	memmove(v8->codes + rank + 1, v8->codes + rank, later * sizeof(*v8->codes));
	v8->codes[rank] = (struct v8_code_range){ code->start, code };
}

static struct v8_call *find_call(const struct v8_code *code, const struct v8_frame *frame)
{
	return frame->exact ? NULL : v8_optimized_call(&code->optimized, frame->pc - code->start);
}

// Whether the stack alone shows what it would if @frame ran this code.
static bool is_borne_out(const struct v8 *v8, const struct v8_code *code,
			 const struct v8_frame *frame)
{
	const struct v8_call *call = find_call(code, frame);
	if (call)
		return call->frame_size == frame->fp - frame->sp &&
		       (call->caller == v8_slot(frame, V8_WORD) ||
			code->closure == v8_frame_closure(v8, frame));
	return !frame->exact && code->bytecode &&
	       v8_slot(frame, v8->layout.frame.bytecode) == code->bytecode;
}

struct v8_code *v8_code_find(struct v8 *v8, const struct v8_frame *frame)
{
	uint64_t address = frame->pc - !frame->exact;
	const struct v8_code_range *range = vec_floor(v8->codes, address);
	if (range && address - range->start < range->code->identity.size &&
	    ((is_borne_out(v8, range->code, frame) &&
	      v8_is_settled(v8, range->code->function, range->code->age)) ||
	     is_unchanged(v8, range->code)))
		return range->code;
	struct v8_miss *miss = &v8->misses[address % ARRAY_SIZE(v8->misses)];
	if (v8_is_recent_miss(v8, miss, address))
		return NULL;
	struct v8_code *code = load(v8, address);
	if (code)
		add(v8, code);
	else
		*miss = (struct v8_miss){ address, v8->read_at };
	return code;
}

// The frame must lead to a function that has the code's bytecode, which proves the code too.
static bool name_baseline(struct v8 *v8, struct v8_code *code, const struct v8_frame *frame,
			  struct site ***ret)
{
	uint64_t bytecode = v8_slot(frame, v8->layout.frame.bytecode);
	if (bytecode ? bytecode != code->bytecode
		     : code->age.loaded_at > v8->sampled_at &&
			       v8_function_bytecode(v8, v8_frame_shared(v8, frame)) !=
				       code->bytecode)
		return false;
	const struct v8_function *function =
		v8_running_function(v8, frame, code->bytecode, code->function);
	if (!function || v8_may_be_later_twin(v8, function, code->age))
		return false;
	code->function = function;
	uint32_t offset = (uint32_t)(frame->pc - code->start) - !frame->exact;
	arrput(*ret, v8_bytecode_site(
			     v8, function,
			     code->positions ? v8_positions_find(code->positions, offset, -1).offset
					     : V8_NO_OFFSET));
	return true;
}

static bool read_positions(struct v8 *v8, struct v8_code *code)
{
	struct v8_optimized *optimized = &code->optimized;
	if (!optimized->has_positions)
		optimized->has_positions =
			v8_optimized_read_positions(v8, optimized, code->identity.positions) &&
			still_has_tables(v8, code);
	return optimized->has_positions;
}

// Code without data has its positions still, which begin at the start of its function.
static const struct v8_function *adopt_function(struct v8 *v8, struct v8_code *code,
						const struct v8_frame *frame)
{
	const struct v8_function *function = v8_function_find(v8, v8_frame_shared(v8, frame));
	struct v8_optimized *optimized = &code->optimized;
	if (function && function->script && read_positions(v8, code) && optimized->positions &&
	    optimized->positions->position.offset == function->start)
		optimized->function = function;
	return optimized->function;
}

// Code that was first seen after the sample may have taken the place of other code since. Such code
// would hardly have a call that ends at the pc, or be without a frame just where the stack has
// none.
static bool name_optimized(struct v8 *v8, struct v8_code *code, const struct v8_frame *frame,
			   struct site ***ret)
{
	struct v8_optimized *optimized = &code->optimized;
	const struct v8_function *function = optimized->function ?: adopt_function(v8, code, frame);
	struct v8_call *call = find_call(code, frame);
	if (!function || v8_may_be_later_twin(v8, function, code->age) ||
	    (code->age.loaded_at > v8->sampled_at && !call && frame->fp &&
	     v8_frame_shared(v8, frame) != function->shared))
		return false;
	if (code->age.checked_at >= v8->sampled_at)
		v8_search_note(v8, function->script);
	if (call) {
		call->frame_size = frame->fp - frame->sp;
		call->caller = v8_slot(frame, V8_WORD);
		code->function = function;
		code->closure = v8_frame_closure(v8, frame);
	}
	uint32_t offset = (call ? call->end : (uint32_t)(frame->pc - code->start)) - !frame->exact;
	return (call && v8_optimized_name_call(v8, optimized, call, ret)) ||
	       (read_positions(v8, code) && v8_optimized_name(v8, optimized, offset, ret));
}

bool v8_code_name(struct v8 *v8, struct v8_code *code, const struct v8_frame *frame,
		  struct site ***ret)
{
	return code->kind == V8_CODE_BASELINE ? name_baseline(v8, code, frame, ret)
					      : name_optimized(v8, code, frame, ret);
}
