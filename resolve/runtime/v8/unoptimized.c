// Bytecode does not point to its function, so a frame must have something that leads to both.
#include "resolve/runtime/v8/unoptimized.h"

#include "resolve/runtime/v8/positions.h"
#include "resolve/runtime/v8/scripts.h"
#include "resolve/runtime/v8/search.h"

#define FEEDBACK_SHARED 24 // In a FeedbackVector.
#define VOUCHED_FOR SECOND // How long one frame's proof serves others whose closures have moved.

struct function_identity {
	uint64_t bytecode, name, script_id, positions;
};

struct v8_known_function {
	uint64_t key; // Its bytecode; for a built-in function, @shared.
	uint64_t shared;
	struct function_identity identity;
	struct v8_age age;
	int64_t proved_at;
	uint64_t closure, feedback; // Those that last led to it.
	struct v8_function function;
	struct v8_position_row *positions; // A vector.
	UT_hash_handle hh;
};

static void known_destroy(struct v8_known_function *known)
{
	arrfree(known->positions);
	free(known);
}

void v8_forget_functions(struct v8 *v8)
{
	hash_release(v8->functions, known_destroy);
}

static struct function_identity read_identity(struct v8 *v8, uint64_t shared)
{
	uint64_t bytecode = v8_function_bytecode(v8, shared);
	return (struct function_identity){ bytecode, v8_field(v8, shared, v8->layout.shared.name),
					   v8_script_id(v8, v8_function_script(v8, shared)),
					   v8_field(v8, bytecode, v8->layout.bytecode.positions) };
}

static bool is_unchanged(struct v8 *v8, struct v8_known_function *known)
{
	if (known->age.checked_at >= v8->sampled_at)
		return true;
	struct function_identity identity = read_identity(v8, known->shared);
	if (memcmp(&identity, &known->identity, sizeof(identity)) != 0)
		return false;
	known->age.checked_at = v8->read_at;
	return true;
}

static struct v8_known_function *find(const struct v8 *v8, uint64_t key)
{
	struct v8_known_function *known;
	HASH_FIND(hh, v8->functions, &key, sizeof(key), known);
	return known;
}

// NULL unless @shared has @bytecode, which is 0 for a built-in function.
static struct v8_known_function *load(struct v8 *v8, uint64_t shared, uint64_t bytecode)
{
	if (v8_function_bytecode(v8, shared) != bytecode)
		return NULL;
	struct v8_known_function *known = XNEW(struct v8_known_function);
	*known = (struct v8_known_function){ .key = bytecode ?: shared,
					     .shared = shared,
					     .identity = read_identity(v8, shared),
					     .age = { clock_now(), INT64_MIN } };
	known->positions = v8_positions_read(v8, known->identity.positions);
	if (!v8_function_read(v8, shared, &known->function) || !is_unchanged(v8, known) ||
	    !known->function.script != !bytecode) {
		known_destroy(known);
		return NULL;
	}
	struct v8_known_function *replaced;
	HASH_REPLACE(hh, v8->functions, key, sizeof(known->key), known, replaced);
	if (replaced && replaced->identity.script_id != known->identity.script_id && bytecode &&
	    replaced->function.start == known->function.start &&
	    strcmp(replaced->function.name, known->function.name) != 0)
		v8->twin_seen_at = v8->read_at;
	if (replaced)
		known_destroy(replaced);
	v8->cached_bytes += sizeof(*known) + arrcap(known->positions) * sizeof(*known->positions);
	return known;
}

static struct v8_known_function *prove(struct v8 *v8, uint64_t shared, uint64_t bytecode)
{
	struct v8_known_function *known = find(v8, bytecode ?: shared);
	if (!known || known->shared != shared || !is_unchanged(v8, known))
		known = load(v8, shared, bytecode);
	if (known)
		known->proved_at = v8->read_at;
	return known;
}

static const struct v8_known_function *find_running(struct v8 *v8, const struct v8_frame *frame,
						    uint64_t bytecode)
{
	// Unlike a closure, a feedback vector is never young. Only warm functions have one.
	uint64_t feedback = v8_slot(frame, v8->layout.frame.feedback);
	uint64_t closure = v8_frame_closure(v8, frame);
	struct v8_known_function *known = find(v8, bytecode);
	if (known && v8_is_settled(v8, known->age) &&
	    ((closure && closure == known->closure) || (feedback && feedback == known->feedback)))
		return known;
	known = prove(v8, v8_field(v8, feedback, FEEDBACK_SHARED), bytecode);
	if (known)
		known->feedback = feedback;
	else if ((known = prove(v8, v8_frame_shared(v8, frame), bytecode)))
		known->closure = closure;
	if (known) {
		v8_search_note(v8, known->shared);
		return known;
	}
	// A dead function may still point to the place that a twin's bytecode now has.
	if (v8_fears_twins(v8))
		return NULL;
	known = find(v8, bytecode);
	if (known && known->age.loaded_at <= v8->sampled_at &&
	    v8->sampled_at - known->proved_at < VOUCHED_FOR && is_unchanged(v8, known))
		return known;
	return prove(v8, v8_search_function(v8, frame, bytecode), bytecode);
}

static int32_t position_of(const struct v8_known_function *known, int32_t offset)
{
	return known->positions && offset >= -1
		       ? v8_positions_find(known->positions, offset, known->function.start).offset
		       : -1;
}

struct site *v8_bytecode_site(struct v8 *v8, const struct v8_frame *frame, uint64_t bytecode,
			      int32_t offset)
{
	const struct v8_known_function *known =
		v8_is_pointer(bytecode) ? find_running(v8, frame, bytecode) : NULL;
	if (!known || v8_may_be_twin(v8, known->age))
		return NULL;
	return v8_function_site(v8, &known->function, position_of(known, offset));
}

bool v8_shared_frame(struct v8 *v8, uint64_t shared, int32_t offset, struct v8_source_frame *ret)
{
	const struct v8_known_function *known = prove(v8, shared, v8_function_bytecode(v8, shared));
	if (known)
		*ret = (struct v8_source_frame){ known->function, position_of(known, offset) };
	return known;
}

struct site *v8_builtin_site(struct v8 *v8, const struct v8_frame *frame)
{
	const struct v8_known_function *known = prove(v8, v8_frame_shared(v8, frame), 0);
	return known && known->function.name[0] ? v8_function_site(v8, &known->function, -1) : NULL;
}
