// made_up_profile FORMAT: writes a profile whose every figure the test has chosen.
// A line of input is "PID PROCESS TID THREAD WALL_MS CPU_MS ROOT;...;LEAF". Kernel frames end in @.
// A root of "?" makes the stack incomplete, and a leaf of "~" is time waiting for a CPU.
// A leaf that ends in "!" waits for a mutex. Such time is spread over the first second, unless the
// line starts with "@START_MS ". With "stall HOLDER_TID " before that, it is also a stall; 0 is no
// holder. MADE_UP_BIAS and MADE_UP_QUOTA in the environment set those statistics.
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

#define MUTEX_WAIT 1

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
	bool is_locked = text[strlen(text) - 1] == '!';
	text[strlen(text) - is_locked] = '\0';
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
	arrput(batch->stacks, ((struct batch_stack){ .kind = is_short ? STACK_SHORT : STACK_WHOLE,
						     .state = is_queued	  ? STACK_QUEUED
							      : is_locked ? STACK_BLOCKED
									  : STACK_RUNNING,
						     .wait = is_locked ? MUTEX_WAIT : 0,
						     .depth = depth }));
	return (uint32_t)arrlenu(batch->stacks);
}

// Of the last charge.
static void add_stall(struct batch *batch, uint32_t holder)
{
	const struct batch_charge *charge = &arrlast(batch->charges);
	const struct batch_stack *stack = &arrlast(batch->stacks);
	struct batch_stall stall = { .thread = charge->thread,
				     .kind = stack->state == STACK_QUEUED ? ACTIVITY_QUEUED
									  : ACTIVITY_RUNNING,
				     .span = charge->span,
				     .stack = charge->stack };
	if (stack->wait) {
		struct batch_wait wait = batch->waits[MUTEX_WAIT - 1];
		wait.wait.owner = (pid_t)holder;
		wait.wait.owner_state = holder ? OWNER_THREAD : OWNER_NONE;
		arrput(batch->waits, wait);
		stall.kind = ACTIVITY_LOCK;
		stall.wait = (uint32_t)arrlenu(batch->waits);
		stall.holder = holder;
		stall.held = holder ? charge->span : (struct span){ 0 };
	}
	arrput(batch->stalls, stall);
}

static void add_line(struct batch *batch, char *line)
{
	bool is_stall = string_starts_with(line, "stall ");
	line += is_stall ? strlen("stall ") : 0;
	uint32_t holder = is_stall ? (uint32_t)next_number(&line) : 0;
	bool is_timed = line[0] == '@';
	line += is_timed;
	int64_t start = is_timed ? next_number(&line) * MILLISECOND : 0;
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
	struct span span = { start, start + (is_timed ? weight.wall : SECOND) };
	batch->stats.elapsed = MAX(batch->stats.elapsed, span.end);
	arrput(batch->charges, ((struct batch_charge){ status.thread, stack, weight, span }));
	if (is_stall)
		add_stall(batch, holder);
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
	struct wait mutex = {
		.kind = WAIT_MUTEX, .syscall = "futex", .object = "mutex", .brief = "mutex"
	};
	arrput(batch.waits, (struct batch_wait){ .wait = mutex });
	char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;)
		add_line(&batch, line);
	free(line);
	struct profile profile;
	profile_open(&profile, NULL);
	profile.timeline.limits = TIMELINE_WHOLE;
	profile_add(&profile, &batch);
	struct tally *tally = tally_whole(&profile, false);
	format->write(stdout, &(struct profile_report){ .tally = tally });
	tally_destroy(tally);
	profile_release(&profile);
	return 0;
}
