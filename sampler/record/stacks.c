#include "sampler/record/stacks.h"

#include "resolve/base/word_hash.h"
#include "resolve/unwind/tail_calls.h"

struct stack_entry {
	UT_hash_handle hh; // Its key is the stack or the wait, which follows it.
	uint64_t id;
};

static size_t size_of(size_t depth)
{
	return sizeof(struct stack) + depth * sizeof(struct site *);
}

static struct stack *begin(struct stacks *stacks, enum stack_kind kind, size_t depth)
{
	if (!stacks->scratch || depth > stacks->scratch_depth) {
		stacks->scratch_depth = 2 * depth;
		stacks->scratch = xrealloc(stacks->scratch, size_of(stacks->scratch_depth));
	}
	*stacks->scratch = (struct stack){ .kind = kind, .depth = (uint32_t)depth };
	return stacks->scratch;
}

// NULL if @key is new and there is no room for it.
static const void *intern_in(struct stacks *stacks, struct stack_entry **table, const void *key,
			     size_t size, size_t limit)
{
	struct stack_entry *entry;
	HASH_FIND(hh, *table, key, size, entry);
	if (!entry) {
		if (stacks->bytes + size > limit)
			return NULL;
		stacks->bytes += sizeof(*entry) + size;
		entry = xmalloc(sizeof(*entry) + size);
		entry->id = HASH_COUNT(*table);
		memcpy(entry + 1, key, size);
		HASH_ADD_KEYPTR(hh, *table, entry + 1, size, entry);
	}
	return entry->hh.key;
}

static const struct stack *intern(struct stacks *stacks, size_t limit)
{
	return intern_in(stacks, &stacks->table, stacks->scratch, size_of(stacks->scratch->depth),
			 limit);
}

uint32_t stack_id(const struct stack *stack)
{
	return (uint32_t)((const struct stack_entry *)stack)[-1].id;
}

bool stacks_have_same_sites(const struct stack *a, const struct stack *b)
{
	return a->depth == b->depth &&
	       memcmp(a->sites, b->sites, a->depth * sizeof(struct site *)) == 0;
}

const struct stack *stacks_label(struct stacks *stacks, const char *label, enum stack_state state)
{
	struct stack *stack = begin(stacks, STACK_LABEL, 1);
	stack->state = state;
	stack->sites[0] = catalog_label(stacks->catalog, label);
	return intern(stacks, SIZE_MAX);
}

const struct stack *stacks_queued(struct stacks *stacks, const struct stack *left)
{
	static const char label[] = "[waiting for a CPU]";
	if (!left || left->kind == STACK_LABEL)
		return stacks_label(stacks, label, STACK_QUEUED);
	struct stack *stack = begin(stacks, left->kind, left->depth + 1);
	stack->state = STACK_QUEUED;
	stack->sites[0] = catalog_label(stacks->catalog, label);
	memcpy(stack->sites + 1, left->sites, left->depth * sizeof(struct site *));
	const struct stack *interned = intern(stacks, STACKS_MAX_BYTES);
	return interned ? interned : stacks_queued(stacks, NULL);
}

const struct stack *stacks_add_top(struct stacks *stacks, const struct frame *frames,
				   const struct wait *wait)
{
	if (!arrlen(frames) && !wait)
		return NULL;
	struct stack *top = begin(stacks, STACK_WHOLE, arrlenu(frames));
	if (wait)
		top->wait =
			intern_in(stacks, &stacks->waits, wait, sizeof(*wait), STACKS_MAX_BYTES);
	for (size_t i = 0; i < top->depth; i++)
		top->sites[i] = frames[i].site;
	return intern(stacks, STACKS_MAX_BYTES);
}

const struct stack *stacks_add(struct stacks *stacks, const struct stack *top,
			       const struct trace *trace)
{
	size_t depth = arrlenu(trace->frames);
	if (!depth)
		return stacks_label(stacks, "[unknown code]", STACK_RUNNING);
	vec_each(frame, trace->frames)
		depth += frame->tail_calls ? frame->tail_calls->count : 0;
	size_t above = top ? top->depth : 0;
	struct stack *stack = begin(stacks, trace->end == END_COMPLETE ? STACK_WHOLE : STACK_SHORT,
				    above + depth + 1);
	stack->wait = top ? top->wait : NULL;
	stack->state = stack->wait ? STACK_BLOCKED : STACK_RUNNING;
	for (size_t i = 0; i < above; i++)
		stack->sites[i] = top->sites[i];
	stack->depth = (uint32_t)above;
	vec_each(frame, trace->frames) {
		const struct tail_calls *calls = tail_calls_of(trace, frame);
		for (size_t i = 0; calls && i < calls->count; i++)
			stack->sites[stack->depth++] = calls->calls[i].site;
		if (!frame->is_plumbing)
			stack->sites[stack->depth++] = frame->site;
	}
	// At the root, so that all such time is found in one place.
	if (trace->runtime_label)
		stack->sites[stack->depth++] = catalog_label(stacks->catalog, trace->runtime_label);
	const struct stack *interned = intern(stacks, STACKS_MAX_BYTES);
	if (interned)
		return interned;
	stack = begin(stacks, STACK_SHORT, 2);
	stack->sites[0] = trace->frames[0].site;
	stack->sites[1] = catalog_label(stacks->catalog, "[merged]");
	return intern(stacks, SIZE_MAX);
}

void stacks_carry_over_wait(struct stacks *stacks, struct wait *wait)
{
	struct strings *pool = catalog_epoch_strings(stacks->catalog);
	wait->object = strings_add(pool, wait->object);
	wait->brief = strings_add(pool, wait->brief);
	if (wait->variable)
		wait->variable = catalog_carry_over(stacks->catalog, wait->variable);
}

void stacks_carry_over(struct stacks *stacks, const struct stack **stack)
{
	const struct stack *old = *stack;
	if (!old)
		return;
	struct stack *copy = begin(stacks, old->kind, old->depth);
	*copy = *old;
	if (old->wait) {
		struct wait wait = *old->wait;
		stacks_carry_over_wait(stacks, &wait);
		copy->wait = intern_in(stacks, &stacks->waits, &wait, sizeof(wait), SIZE_MAX);
	}
	for (uint32_t i = 0; i < old->depth; i++)
		copy->sites[i] = catalog_carry_over(stacks->catalog, old->sites[i]);
	*stack = intern(stacks, SIZE_MAX);
}

void stacks_release(struct stacks *stacks)
{
	hash_release(stacks->table, free);
	hash_release(stacks->waits, free);
	free(stacks->scratch);
}
