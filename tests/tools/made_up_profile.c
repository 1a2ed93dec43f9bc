// made_up_profile FORMAT: writes a profile whose every figure the test has chosen.
// A line of input is "PID PROCESS TID THREAD WALL_MS CPU_MS ROOT;...;LEAF". Kernel frames end in @.
// A root of "?" makes the stack incomplete, and a leaf of "~" is time waiting for a CPU.
// MADE_UP_BIAS and MADE_UP_QUOTA in the environment set those statistics.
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

enum {
	PROGRAM_MODULE = 1,
	KERNEL_MODULE
};

// Returns its number. Each frame gets a site of its own, which the profile must tell to be equal.
static uint32_t define_stack(struct batch *batch, char *text)
{
	bool is_short = string_starts_with(text, "?;");
	text += is_short ? 2 : 0;
	bool is_queued = text[strlen(text) - 1] == '~';
	uint32_t depth = 0;
	for (char *rest; (rest = strsep(&text, ";")); depth++) {
		const char *name = strings_add(&batch->strings, strsep(&rest, "@"));
		arrput(batch->sites,
		       ((struct batch_site){ .kind = rest ? SITE_KERNEL : SITE_NATIVE,
					     .module = rest ? KERNEL_MODULE : PROGRAM_MODULE,
					     .symbol = name,
					     .source.function = name }));
	}
	for (uint32_t i = 0; i < depth; i++)
		arrput(batch->frames, (uint32_t)arrlenu(batch->sites) - i);
	arrput(batch->stacks,
	       ((struct batch_stack){ .kind = is_short ? STACK_SHORT : STACK_WHOLE,
				      .state = is_queued ? STACK_QUEUED : STACK_RUNNING,
				      .depth = depth }));
	return (uint32_t)arrlenu(batch->stacks);
}

static void add_line(struct batch *batch, char *line)
{
	struct thread_status status = { .pid = next_number(&line), .state = 'S' };
	status.process = (uint32_t)status.pid;
	snprintf(status.process_name.text, TASK_NAME_SIZE, "%s", next_word(&line));
	status.tid = next_number(&line);
	status.thread = (uint32_t)status.tid;
	snprintf(status.name.text, TASK_NAME_SIZE, "%s", next_word(&line));
	if (!batch->threads) {
		batch->stats.name = status.process_name;
		batch->stats.pid = status.pid;
	}
	arrput(batch->threads, (struct batch_thread){ .status = status });
	struct weight weight = { .wall = next_number(&line) * MILLISECOND };
	weight.cpu = next_number(&line) * MILLISECOND;
	uint32_t stack = define_stack(batch, next_word(&line));
	arrput(batch->charges,
	       ((struct batch_charge){ status.thread, stack, weight, { 0, SECOND } }));
}

int main(int argc, char **argv)
{
	const struct profile_format *format;
	if (argc != 2 || format_by_name(argv[1], &format))
		return 64;
	struct batch batch = { .stats = { .started_at = 1000000000 * SECOND, .elapsed = SECOND } };
	const char *quota = getenv("MADE_UP_QUOTA");
	batch.stats.cpu_quota = quota ? strtod(quota, NULL) : 0;
	batch.stats.biased = getenv("MADE_UP_BIAS");
	arrput(batch.modules, (struct batch_module){ .name = "module" });
	arrput(batch.modules, (struct batch_module){ .name = "[kernel]" });
	char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;)
		add_line(&batch, line);
	free(line);
	struct profile profile;
	profile_open(&profile, NULL);
	profile_add(&profile, &batch);
	struct tally *tally = tally_whole(&profile, false);
	format->write(stdout, &(struct profile_report){ .tally = tally });
	tally_destroy(tally);
	profile_release(&profile);
	return 0;
}
