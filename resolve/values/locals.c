#include "resolve/values/locals.h"

#include <dwarf.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/values/scope_variables.h"

// Newer than the oldest libdw that we build with.
#define LANGUAGE_CXX17 0x2a
#define LANGUAGE_CXX20 0x2b
#define LANGUAGE_C17 0x2c

// Others, such as Go, keep no register across a call, or lay their values out in other ways.
static bool is_known_language(Dwarf_Die *function)
{
	Dwarf_Die unit;
	switch (dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANGUAGE_C17:
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case LANGUAGE_CXX17:
	case LANGUAGE_CXX20:
	case DW_LANG_Rust:
		return true;
	default:
		return false;
	}
}

static void activate(struct activation *activation, const struct frame *frame, struct namer *namer)
{
	const struct site *site = frame->site;
	struct source *source =
		site->image && frame->module ? namer_idle_source(namer, site->image) : NULL;
	struct source_function function;
	if (!source || !source_find_function(source, site->address, &function) ||
	    !is_known_language(&function.die))
		return;
	uint64_t dwarf_bias = source_reader(source)->dwarf_bias;
	activation->source = source;
	activation->function = function.die;
	activation->bias = frame->module->bias + dwarf_bias;
	activation->pc = site->address.v - dwarf_bias;
	activation->exact = frame->exact;
}

// The number of states if @frame has none, from @index on.
static size_t find_state(const struct thread_state *state, const struct frame *frame, size_t index)
{
	while (index < arrlenu(state->frames) && (state->frames[index].site != frame->site ||
						  state->frames[index].stated_cfa != frame->cfa))
		index++;
	return index;
}

bool locals_read(const struct trace *trace, struct namer *namer, int64_t deadline)
{
	struct thread_state *state = trace->state;
	if (!state)
		return true;
	struct frame *frames[MAX_FRAMES_WITH_VALUES];
	struct activation activations[MAX_FRAMES_WITH_VALUES];
	size_t count = 0;
	size_t next = 0;
	vec_each(frame, trace->frames) {
		size_t index = find_state(state, frame, next);
		if (index == arrlenu(state->frames))
			continue;
		struct activation *activation = &activations[count];
		*activation = (struct activation){ .thread = state,
						   .deadline = deadline,
						   .frame = &state->frames[index] };
		activate(activation, frame, namer);
		if (count && index == next && activation->source && !frame->exact)
			activations[count - 1].caller = activation;
		frames[count++] = frame;
		next = index + 1;
	}
	for (size_t i = 0; i < count; i++) {
		struct source *source = activations[i].source;
		if (!source)
			continue;
		if (clock_now() > deadline)
			return false;
		const struct variable *variables = scope_variables_read(
			&activations[i], frames[i]->site->address, &state->store);
		if (reader_intact(source_reader(source)))
			frames[i]->variables = variables;
	}
	return true;
}
