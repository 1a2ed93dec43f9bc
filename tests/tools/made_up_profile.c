// made_up_profile FORMAT: writes a profile whose every figure the test has chosen.
// A line of input is "PID PROCESS TID THREAD WALL_MS CPU_MS ROOT;...;LEAF". Kernel frames end in @.
#include <stdio.h>

#include "resolve/base/clock.h"
#include "ui/report/profile/formats.h"

static char *next_word(char **line)
{
	return strsep(line, " \n");
}

static int next_number(char **line)
{
	return (int)strtol(next_word(line), NULL, 10);
}

static struct stack *parse_stack(struct catalog *catalog, char *text)
{
	uint32_t depth = 1;
	for (const char *at = text; (at = strchr(at, ';')); at++)
		depth++;
	struct stack *stack = xcalloc(1, sizeof(*stack) + depth * sizeof(stack->sites[0]));
	stack->depth = depth;
	while (depth--) {
		char *rest = strsep(&text, ";");
		const char *name = strsep(&rest, "@");
		stack->sites[depth] = catalog_loose_site(catalog, rest ? SITE_KERNEL : SITE_NATIVE,
							 rest ? "[kernel]" : "module", name,
							 (struct link_range){ 0 });
	}
	return stack;
}

static struct stack *add_line(struct batch *batch, struct catalog *catalog, char *line)
{
	struct thread_status status = { .pid = next_number(&line), .state = 'S' };
	snprintf(status.process_name.text, TASK_NAME_SIZE, "%s", next_word(&line));
	status.tid = next_number(&line);
	status.thread = (uint32_t)status.tid;
	snprintf(status.name.text, TASK_NAME_SIZE, "%s", next_word(&line));
	if (!batch->threads)
		batch->stats.name = status.process_name;
	arrput(batch->threads, status);
	struct weight weight = { .wall = next_number(&line) * MILLISECOND };
	weight.cpu = next_number(&line) * MILLISECOND;
	struct stack *stack = parse_stack(catalog, next_word(&line));
	arrput(batch->charges,
	       ((struct charge){ .thread = status.thread, .stack = stack, .weight = weight }));
	return stack;
}

int main(int argc, char **argv)
{
	const struct profile_format *format;
	if (argc != 2 || format_by_name(argv[1], &format))
		return 64;
	struct catalog *catalog = catalog_create();
	struct batch batch = { .stats.elapsed = SECOND };
	struct stack **stacks = NULL;
	char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;)
		arrput(stacks, add_line(&batch, catalog, line));
	free(line);
	struct profile profile = { 0 };
	struct profile_report report = { .profile = &profile,
					 .pid = batch.threads ? batch.threads[0].pid : 0 };
	profile_add(&profile, &batch, NULL);
	format->write(stdout, &report);
	profile_release(&profile);
	vec_each(stack, stacks)
		free(*stack);
	arrfree(stacks);
	catalog_destroy(catalog);
	return 0;
}
