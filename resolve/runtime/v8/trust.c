#include "resolve/runtime/v8/trust.h"

#define TWINS_FEARED_FOR (60 * SECOND)
#define QUICKEST_TURNOVER (2 * MILLISECOND) // For a full collection, and a new script after it.
#define LASTING (100 * MILLISECOND) // A script that has run for this long is no passing one.
#define LONGEST_UNCHECKED (10 * SECOND)

static bool fears_twins(const struct v8 *v8)
{
	return v8->twin_seen_at && v8->read_at - v8->twin_seen_at < TWINS_FEARED_FOR;
}

bool v8_is_settled(struct v8 *v8, const struct v8_function *function, struct v8_age age)
{
	struct v8_script *script = function ? function->script : NULL;
	if (!script || !script->is_file || fears_twins(v8) || v8->sampled_at < age.loaded_at)
		return false;
	int64_t lasted = script->running_at - script->age.loaded_at;
	if (lasted < LASTING || v8->sampled_at - age.checked_at > MIN(lasted, LONGEST_UNCHECKED))
		return false;
	return (lasted >= SECOND && v8->sampled_at - script->age.checked_at < LASTING) ||
	       v8_script_is_unchanged(v8, script);
}

static bool came_after_sample(const struct v8 *v8, struct v8_age age)
{
	return age.loaded_at - v8->sampled_at > QUICKEST_TURNOVER;
}

bool v8_may_be_later_twin(struct v8 *v8, const struct v8_function *function, struct v8_age age)
{
	const struct v8_script *script = function->script;
	bool is_doubtful = (fears_twins(v8) && came_after_sample(v8, age)) ||
			   (script && !script->is_file && came_after_sample(v8, script->age));
	v8->relies_on_hold |= is_doubtful;
	return is_doubtful && !v8->is_held;
}

bool v8_may_be_dead_twin(const struct v8 *v8, const struct v8_function *function)
{
	const struct v8_script *script = function->script;
	int64_t unseen_for = v8->sampled_at - script->running_at;
	if (unseen_for <= QUICKEST_TURNOVER)
		return false;
	// It has run on for a while since the last script was made that could have been its twin.
	bool is_steady = script->running_at - v8->generated_at >= LASTING && unseen_for < SECOND;
	return fears_twins(v8) || !(script->is_file || is_steady);
}
