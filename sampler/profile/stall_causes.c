#include "sampler/profile/stall_causes.h"

#define COMMON_PERCENT 75
#define NOTABLE_SHARE 8

static const struct place *part_of(const struct place *line, enum grouping grouping)
{
	return line ? line->as[grouping] : NULL;
}

// Keeps the vector heaviest first. Of those that are summed, the first gives the line and the
// stack.
static void add_cause(struct stall_cause **causes, struct stall_cause added, enum grouping grouping)
{
	size_t at = 0;
	while (at < arrlenu(*causes) &&
	       ((*causes)[at].activity != added.activity ||
		part_of((*causes)[at].line, grouping) != part_of(added.line, grouping)))
		at++;
	if (at == arrlenu(*causes))
		arrput(*causes, added);
	else
		(*causes)[at].time += added.time;
	struct stall_cause sum = (*causes)[at];
	for (; at && (*causes)[at - 1].time < sum.time; at--)
		(*causes)[at] = (*causes)[at - 1];
	(*causes)[at] = sum;
}

// Frees the vector @lines.
static struct stall_cause *sum_functions(struct stall_cause *lines)
{
	struct stall_cause *functions = NULL;
	vec_each(line, lines)
		add_cause(&functions, *line, BY_FUNCTION);
	arrfree(lines);
	return functions;
}

struct stall_cause *stall_list_causes(const struct stall *stall)
{
	struct stall_cause *lines = NULL;
	vec_each(share, stall->meanwhile)
		add_cause(&lines,
			  (struct stall_cause){ share->activity, stack_own_line(share->stack),
						share->stack, share->time },
			  BY_LINE);
	return sum_functions(lines);
}

static bool has_line(const struct stack_frame *frames, const struct place *line)
{
	vec_each(frame, frames) {
		if (frame->line == line)
			return true;
	}
	return false;
}

const struct place *stall_common_line(const struct stall *stall)
{
	struct stack_frame **stacks = NULL;
	int64_t total = 0;
	const struct stack_frame *heaviest = NULL;
	vec_each(share, stall->meanwhile) {
		arrput(stacks, NULL);
		if (share->stack->kind == STACK_LABEL)
			continue;
		stack_list_frames(share->stack, false, &arrlast(stacks));
		heaviest = heaviest ? heaviest : arrlast(stacks);
		total += share->time;
	}
	const struct place *common = NULL;
	for (size_t i = frames_find_own(heaviest); !common && i < arrlenu(heaviest); i++) {
		const struct place *line = heaviest[i].line;
		if (place_is_library(line) || line->unnamed || (i && line == heaviest[i - 1].line))
			continue;
		int64_t time = 0;
		for (size_t k = 0; k < arrlenu(stacks); k++)
			time += has_line(stacks[k], line) ? stall->meanwhile[k].time : 0;
		common = time >= total / 100 * COMMON_PERCENT ? line : NULL;
	}
	vec_each(frames, stacks)
		arrfree(*frames);
	arrfree(stacks);
	return common;
}

const struct stall_cause *stall_main_cause(const struct stall_cause *causes)
{
	vec_each(cause, causes) {
		bool is_notable = cause->time >= causes[0].time / NOTABLE_SHARE;
		if (cause->line && (is_notable || cause->activity == ACTIVITY_RUNNING))
			return cause;
	}
	return NULL;
}
