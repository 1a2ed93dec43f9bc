#include "resolve/runtime/v8/search.h"

#include "resolve/runtime/v8/functions.h"

#define SCRIPT_FUNCTIONS 88
#define MAX_CALLERS 12
#define MAX_SLOTS 20000 // That one search looks at. Most are empty, and they lie together.
#define MAX_PROBES 64 // Of functions, in one script.
#define NEIGHBOURS 4

void v8_search_note(struct v8 *v8, struct v8_script *script)
{
	if (!script)
		return;
	script->running_at = MAX(script->running_at, v8->sampled_at);
	size_t at = 0;
	while (at + 1 < ARRAY_SIZE(v8->recent_scripts) && v8->recent_scripts[at] != script)
		at++;
	for (; at; at--)
		v8->recent_scripts[at] = v8->recent_scripts[at - 1];
	v8->recent_scripts[0] = script;
}

bool v8_search_covers(const struct v8 *v8, const struct v8_script *script)
{
	for (size_t i = 0; script && i < ARRAY_SIZE(v8->recent_scripts); i++) {
		if (v8->recent_scripts[i] == script)
			return true;
	}
	return false;
}

static void note_callers(struct v8 *v8, struct v8_frame frame)
{
	for (int i = 0; i < MAX_CALLERS && frame.fp; i++) {
		frame.sp = frame.fp + V8_WORD;
		frame.fp = v8_slot(&frame, 0);
		uint64_t shared = v8_frame_shared(v8, &frame);
		uint64_t bytecode = v8_slot(&frame, v8->layout.frame.bytecode);
		if (frame.fp < frame.sp)
			return;
		if (bytecode && v8_function_bytecode(v8, shared) == bytecode)
			v8_search_note(v8, v8_script_find(v8, v8_function_script(v8, shared)));
	}
}

struct search {
	struct v8 *v8;
	uint64_t functions; // A weak array, with a slot for each function of the script.
	unsigned slots, probes;
};

// The first function from @index on, in the direction of @step and before @end; or 0.
static uint64_t next_function(struct search *search, int32_t *index, int step, int32_t end)
{
	struct v8 *v8 = search->v8;
	for (uint64_t previous = 0; *index != end && ++search->slots < MAX_SLOTS; *index += step) {
		uint64_t element = v8_element(v8, search->functions, *index);
		if (element != previous && v8_type(v8, element) == v8->layout.type.shared)
			return ++search->probes < MAX_PROBES ? element : 0;
		previous = element;
	}
	return 0;
}

// The slots are in the order of the source, but for functions that the parser makes up.
static uint64_t search_script(struct v8 *v8, uint64_t script, uint64_t bytecode, int32_t start)
{
	struct search search = { v8, .functions = v8_field(v8, script, SCRIPT_FUNCTIONS) };
	int32_t count = MAX(v8_array_length(v8, search.functions), 0);
	int32_t low = 0;
	for (int32_t high = count; low < high;) {
		int32_t middle = low + (high - low) / 2, index = middle;
		uint64_t shared = next_function(&search, &index, 1, high);
		if (shared && v8_function_start(v8, shared) < start)
			low = index + 1;
		else
			high = middle;
	}
	for (int step = 1; step >= -1; step -= 2) {
		int32_t index = step > 0 ? low : low - 1;
		for (int i = 0; i < NEIGHBOURS; i++, index += step) {
			uint64_t shared =
				next_function(&search, &index, step, step > 0 ? count : -1);
			if (!shared)
				break;
			if (v8_function_bytecode(v8, shared) == bytecode)
				return shared;
		}
	}
	return 0;
}

uint64_t v8_search_function(struct v8 *v8, const struct v8_frame *frame, uint64_t bytecode)
{
	struct v8_miss *miss = &v8->misses[bytecode % ARRAY_SIZE(v8->misses)];
	if (v8_is_recent_miss(v8, miss, bytecode) ||
	    v8_type(v8, bytecode) != v8->layout.type.bytecode)
		return 0;
	struct v8_position_row *rows =
		v8_positions_read(v8, v8_field(v8, bytecode, v8->layout.bytecode.positions));
	int32_t start = rows ? rows[0].position.offset : 0;
	arrfree(rows);
	note_callers(v8, *frame);
	uint64_t shared = 0;
	for (size_t i = 0; !shared && i < ARRAY_SIZE(v8->recent_scripts); i++) {
		struct v8_script *script = v8->recent_scripts[i];
		if (script && v8_script_is_unchanged(v8, script))
			shared = search_script(v8, script->address, bytecode, start);
	}
	if (!shared)
		*miss = (struct v8_miss){ bytecode, v8->read_at };
	return shared;
}
