#include "ui/report/profile/stack_lines.h"

#include "resolve/base/containers.h"
#include "ui/report/profile/stand_in.h"

static void add_site(struct stack_line **lines, const struct site *site)
{
	const struct naming *naming = site->naming;
	if (!naming)
		arrput(*lines, ((struct stack_line){ stand_in_name(site), xstrdup(""), site->module,
						     false }));
	for (size_t i = 0; naming && i < naming->count; i++) {
		const struct source_frame *frame = &naming->frames[i];
		char *source = frame->line ? xasprintf("%s:%u", lbasename(frame->file), frame->line)
					   : xstrdup("");
		arrput(*lines, ((struct stack_line){ xstrdup(frame->function), source, site->module,
						     i + 1 < naming->count }));
	}
}

struct stack_line *stack_lines_list(const struct stack *stack, size_t limit)
{
	struct stack_line *lines = NULL;
	for (uint32_t i = 0; i < stack->depth && arrlenu(lines) < limit; i++)
		add_site(&lines, stack->sites[i]);
	if (stack->kind == STACK_SHORT && arrlenu(lines) < limit)
		arrput(lines,
		       ((struct stack_line){ xstrdup("[incomplete]"), xstrdup(""), "", false }));
	return lines;
}

void stack_lines_free(struct stack_line *lines)
{
	vec_each(line, lines) {
		free(line->function);
		free(line->source);
	}
	arrfree(lines);
}
