#include "resolve/runtime/go/walk.h"

#include "resolve/base/containers.h"
#include "resolve/unwind/capture.h"

#define COPY_BYTES 4096

struct walker {
	struct go_places *places;
	const struct memory *memory;
	uint64_t sp, stack_end;
	uint64_t lr; // 0 unless the newest frame may still have its caller there.
	struct stack_range copied;
	uint8_t *buffer; // Of COPY_BYTES.
	bool failed;
};

// It fails for what lies outside the stack. Most stacks are read in one piece.
static uint64_t read_slot(struct walker *walker, uint64_t address)
{
	const struct arch *arch = walker->memory->arch;
	struct stack_range *copied = &walker->copied;
	if (!stack_range_holds(copied, address, arch->word_size)) {
		uint64_t size = MIN(walker->stack_end - address, COPY_BYTES);
		walker->failed |= address >= walker->stack_end || size < arch->word_size ||
				  !space_read(walker->memory->space, (struct live_addr){ address },
					      walker->buffer, size);
		*copied = (struct stack_range){ address, { walker->buffer, size } };
	}
	return walker->failed ? 0
			      : load_uint(walker->buffer + (address - copied->start),
					  arch->word_size, arch->big_endian);
}

static const struct go_place *step(struct walker *walker, const struct go_place *place)
{
	const struct arch *arch = walker->memory->arch;
	uint64_t pushed = (uint64_t)arch_call_pushes(arch);
	uint64_t size = (uint64_t)place->frame_size;
	uint64_t pc = pushed ? read_slot(walker, walker->sp + size)
		      : size ? read_slot(walker, walker->sp)
			     : walker->lr;
	walker->sp += size + pushed;
	walker->lr = 0;
	if (place->is_injected && !pushed) {
		walker->lr = read_slot(walker, walker->sp);
		walker->sp += arch->go.injected_frame;
	}
	return go_places_find(walker->places, pc, place->is_injected);
}

static enum trace_end walk_from(struct walker *walker, const struct go_place *place,
				struct go_walk *ret)
{
	for (;;) {
		if (!place->frame.site)
			return END_NOT_CODE;
		if (arrlenu(ret->places) >= walker->places->program->runtime.max_frames)
			return END_FRAME_LIMIT;
		arrput(ret->places, place);
		if (place->is_outermost)
			return END_COMPLETE;
		if (place->frame_size < 0)
			return END_NO_RULE;
		place = step(walker, place);
		if (walker->failed)
			return END_STACK_MISSING;
		if (place->frame.site && !place->frame.exact && !place->can_be_returned_to)
			return END_NOT_RETURN;
	}
}

void go_walk_stack(struct go_places *places, const struct goroutine *goroutine, struct go_walk *ret)
{
	const uint64_t *g = goroutine->fields;
	bool in_syscall = g[GO_SYSCALL_SP];
	uint8_t buffer[COPY_BYTES];
	struct walker walker = { places,
				 &places->program->runtime.memory,
				 g[in_syscall ? GO_SYSCALL_SP : GO_SP],
				 g[GO_STACK_END],
				 in_syscall ? 0 : g[GO_LR],
				 .buffer = buffer };
	uint64_t pc = g[in_syscall ? GO_SYSCALL_PC : GO_PC];
	vec_clear(ret->places);
	// One that has not begun is at its function's entry, and any other has made a call.
	ret->end =
		walker.sp < g[GO_STACK_START] || walker.sp > walker.stack_end
			? END_STACK_MISSING
			: walk_from(&walker, go_places_find(places, pc, pc == g[GO_START_PC]), ret);
}

bool go_walks_agree(const struct go_walk *a, const struct go_walk *b)
{
	size_t depth = arrlenu(a->places);
	return a->end == b->end && depth == arrlenu(b->places) &&
	       (!depth || memcmp(a->places, b->places, depth * sizeof(*a->places)) == 0);
}
