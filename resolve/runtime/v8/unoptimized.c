// Bytecode does not point to its function, so a frame must have something that leads to both.
#include "resolve/runtime/v8/unoptimized.h"

#include "resolve/runtime/v8/search.h"
#include "resolve/runtime/v8/trust.h"

#define FEEDBACK_SHARED 24 // In a FeedbackVector.

// For a frame that leads to no function, as its closure has moved.
static const struct v8_function *find_by_bytecode(struct v8 *v8, const struct v8_frame *frame,
						  uint64_t bytecode)
{
	const struct v8_function *known = v8_function_recall(v8, bytecode);
	// Samples that are read late have the same callers. A search for each would make the next
	// ones later still.
	bool needs_no_search = known && (known->age.loaded_at <= v8->sampled_at ||
					 v8_search_covers(v8, known->script));
	const struct v8_function *function =
		needs_no_search && v8_function_bytecode(v8, known->shared) == bytecode
			? v8_function_find_with(v8, known->shared, bytecode)
			: NULL;
	if (function && function == known && !v8_may_be_dead_twin(v8, function))
		return function;
	function = v8_function_find_with(v8, v8_search_function(v8, frame, bytecode), bytecode);
	return function && !v8_may_be_dead_twin(v8, function) ? function : NULL;
}

static const struct v8_function *find_running(struct v8 *v8, const struct v8_frame *frame,
					      uint64_t bytecode, const struct v8_function *last)
{
	// Unlike a closure, a feedback vector is never young. Only warm functions have one.
	uint64_t feedback = v8_slot(frame, v8->layout.frame.feedback);
	uint64_t closure = v8_frame_closure(v8, frame);
	last = last ?: v8_function_recall(v8, bytecode);
	if (last &&
	    ((closure && closure == last->closure) || (feedback && feedback == last->feedback)) &&
	    v8_is_settled(v8, last, last->age))
		return last;
	struct v8_function *function =
		v8_function_find_with(v8, v8_field(v8, feedback, FEEDBACK_SHARED), bytecode);
	if (function)
		function->feedback = feedback;
	else if ((function = v8_function_find_with(v8, v8_frame_shared(v8, frame), bytecode)))
		function->closure = closure;
	if (!function)
		return find_by_bytecode(v8, frame, bytecode);
	v8_search_note(v8, function->script);
	return function;
}

const struct v8_function *v8_running_function(struct v8 *v8, const struct v8_frame *frame,
					      uint64_t bytecode, const struct v8_function *last)
{
	const struct v8_function *function =
		v8_is_pointer(bytecode) ? find_running(v8, frame, bytecode, last) : NULL;
	return function && !v8_may_be_later_twin(v8, function, function->age) ? function : NULL;
}

struct site *v8_bytecode_site(struct v8 *v8, const struct v8_function *function, int32_t offset)
{
	return v8_function_site(v8, function, v8_function_position(function, offset));
}

struct site *v8_builtin_site(struct v8 *v8, const struct v8_frame *frame)
{
	const struct v8_function *function =
		v8_function_find_with(v8, v8_frame_shared(v8, frame), 0);
	return function && function->name[0] ? v8_function_site(v8, function, -1) : NULL;
}
