#include "sampler/profile/frames.h"

#include "resolve/runtime/task.h"

// The line of the function that holds the site, and is not inlined.
static const struct place *outer_line(const struct stack *stack, uint32_t index)
{
	const struct site_lines *lines = site_lines(stack->sites[index]);
	return lines->lines[lines->count - 1];
}

// A jump between two parts of one function, such as check and check.cold, is no call.
static bool is_inner_jump(const struct stack *stack, uint32_t index)
{
	return index && stack->sites[index]->kind == SITE_TAIL_CALL &&
	       outer_line(stack, index)->as[BY_FUNCTION] ==
		       outer_line(stack, index - 1)->as[BY_FUNCTION];
}

// The sites from @first up to @end, which are left out.
struct hidden {
	uint32_t first, end;
};

static struct hidden find_libc_internals(const struct stack *stack, bool internals)
{
	uint32_t depth = stack->depth - (stack->kind == STACK_SHORT); // Without "[incomplete]".
	uint32_t first = 0;
	while (first < depth && outer_line(stack, first)->layer >= LAYER_KERNEL)
		first++;
	uint32_t caller = first;
	while (caller < depth && outer_line(stack, caller)->layer == LAYER_LIBC)
		caller++;
	// If the program made no call, there is no function to stand for the rest.
	uint32_t end = first;
	while (caller < depth && end + 1 < caller &&
	       (!internals || outer_line(stack, end)->unnamed))
		end++;
	return (struct hidden){ first, end };
}

// Such a frame says less than the line of the script that it works for.
static bool is_nameless_in_interpreter(const struct stack *stack, uint32_t index)
{
	const struct image *image = stack->sites[index]->image;
	if (!image || !image->use->symbols_suffice || !outer_line(stack, index)->unnamed)
		return false;
	while (index < stack->depth && stack->sites[index]->image == image)
		index++;
	return index < stack->depth && stack->sites[index]->kind == SITE_RUNTIME;
}

void stack_list_frames(const struct stack *stack, bool internals, struct stack_frame **frames)
{
	vec_clear(*frames);
	struct hidden hidden = find_libc_internals(stack, internals);
	for (uint32_t i = 0; i < stack->depth; i++) {
		if ((i >= hidden.first && i < hidden.end) ||
		    (!internals && is_nameless_in_interpreter(stack, i)))
			continue;
		if (is_inner_jump(stack, i) && (i != hidden.end || hidden.first == hidden.end))
			continue;
		const struct site_lines *lines = site_lines(stack->sites[i]);
		bool without_inlined = !internals && lines->lines[0]->layer == LAYER_LIBC;
		for (size_t level = without_inlined ? lines->count - 1 : 0; level < lines->count;
		     level++) {
			struct stack_frame frame = { lines->lines[level], stack->sites[i],
						     level + 1 < lines->count };
			if (!internals && frame.line->standard && arrlen(*frames) &&
			    arrlast(*frames).line->standard)
				arrlast(*frames) = frame;
			else
				arrput(*frames, frame);
		}
	}
}

// 0 for a label or the kernel.
static int rank_of(const struct stack_frame *frame)
{
	const struct place *line = frame->line;
	if (line->layer >= LAYER_KERNEL)
		return 0;
	// A runtime's own functions cannot be told from a native program's.
	if (frame->site->kind == SITE_RUNTIME)
		return place_is_library(line) ? 3 : 4;
	return place_is_library(line) || line->unnamed ? 1 : 2;
}

size_t frames_find_own(const struct stack_frame *frames)
{
	size_t best = arrlenu(frames);
	int best_rank = 0;
	for (size_t i = 0;
	     i < arrlenu(frames) && strcmp(frames[i].line->name, TASK_CREATOR_LABEL) != 0; i++) {
		if (rank_of(&frames[i]) > best_rank) {
			best_rank = rank_of(&frames[i]);
			best = i;
		}
	}
	return best;
}

const struct place *stack_own_line(const struct stack *stack)
{
	struct stack_frame *frames = NULL;
	stack_list_frames(stack, false, &frames);
	size_t index = frames_find_own(frames);
	const struct place *line = index < arrlenu(frames) ? frames[index].line : NULL;
	arrfree(frames);
	return line;
}
