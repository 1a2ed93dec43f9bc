#include "ui/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/target/family.h"
#include "ui/cli/option_values.h"
#include "ui/report/profile/formats.h"

#define DEFAULT_RATE 99
#define MAX_RATE 10000
#define DEFAULT_MAX_FRAMES 65536
#define HIGHEST_MAX_FRAMES 10000000
#define DEFAULT_TIMEOUT (5 * SECOND)
#define MAX_REPEAT 100000
#define MIN_EVERY (100 * MILLISECOND)
#define MAX_KEEP 1000000
#define FIRST_LONG_CODE 256

static bool is_number(const char *text)
{
	return !text[strspn(text, "0123456789+-")];
}

static struct error *add_processes(struct options *options, const char *value)
{
	for (const char *start = value;; start++) {
		size_t length = strcspn(start, ",");
		arrput(options->processes, xstrndup(start, length));
		const char *process = arrlast(options->processes);
		long pid;
		struct error *error =
			is_number(process) ? value_parse_count(process, 1, INT_MAX, &pid) : NULL;
		start += length;
		if (error || !*start)
			return error;
	}
}

static struct error *add_debug_dir(struct options *options, const char *value)
{
	struct stat status;
	if (stat(value, &status) < 0 || !S_ISDIR(status.st_mode))
		return error_new(ENOTDIR, "a directory that exists");
	arrput(options->unwinding.debug_dirs, value);
	return NULL;
}

static struct error *set_every(struct options *options, const char *value)
{
	int64_t every = 0;
	error_destroy(value_parse_time(value, &every));
	options->sampling.every = (every + SPAN_GRAIN / 2) / SPAN_GRAIN * SPAN_GRAIN;
	return every < MIN_EVERY
		       ? error_new(EINVAL, "a time from 100ms to a year, such as 30, 5m or 1h")
		       : NULL;
}

// An error says what the value should have been.
static struct error *apply(struct options *options, enum option_id id, const char *value)
{
	static const char *const samplers[] = { "auto", "perf", "ptrace", NULL };
	static const char *const frames[] = { "mixed", "all", "native", NULL };
	static const char *const groupings[] = { "process", "program", "container", NULL };
	static const char *const walkers[] = { "libdw", "libunwind", NULL };
	struct error *error = NULL;
	long count;
	size_t choice;
	switch (id) {
	case OPTION_PID:
		return add_processes(options, value);
	case OPTION_CHILDREN:
		options->sampling.children = true;
		break;
	case OPTION_ALL:
	case OPTION_CGROUP:
		options->sampling.all = true;
		options->sampling.cgroup = id == OPTION_CGROUP ? value : NULL;
		return id == OPTION_CGROUP && !*value ? error_new(EINVAL, "a path or a name")
						      : NULL;
	case OPTION_DUMP:
		options->command = MAX(options->command, COMMAND_DUMP);
		break;
	case OPTION_REPEAT:
		error = value_parse_count(value, 1, MAX_REPEAT, &count);
		options->repeat = (unsigned)count;
		break;
	case OPTION_CORE:
		options->core_paths.core = value;
		break;
	case OPTION_EXE:
		options->core_paths.program = value;
		break;
	case OPTION_SYSROOT:
		options->core_paths.sysroot = value;
		break;
	case OPTION_LOAD:
		options->command = MAX(options->command, COMMAND_LOAD);
		arrput(options->files, value);
		break;
	case OPTION_DIFF:
		options->command = MAX(options->command, COMMAND_DIFF);
		break;
	case OPTION_FROM:
		return value_parse_offset(value, &options->part.start);
	case OPTION_TO:
		return value_parse_time(value, &options->part.end);
	case OPTION_TRACE:
		options->command = MAX(options->command, COMMAND_TRACE);
		arrput(options->traced_calls, value);
		break;
	case OPTION_FAILED:
		options->failed_only = true;
		break;
	case OPTION_RESOLVE:
		options->command = MAX(options->command, COMMAND_RESOLVE);
		options->resolve_file = value;
		break;
	case OPTION_STALLS:
		return value_parse_time(value, &options->sampling.sought_stalls);
	case OPTION_RATE:
		error = value_parse_count(value, 1, MAX_RATE, &count);
		options->sampling.period = SECOND / MAX(count, 1);
		break;
	case OPTION_DURATION:
		return value_parse_time(value, &options->duration);
	case OPTION_OUTPUT:
		options->output = value;
		break;
	case OPTION_FORMAT:
		options->format_chosen = true;
		return format_by_name(value, &options->format);
	case OPTION_JSON:
		options->json = options->unwinding.names_plumbing = true;
		break;
	case OPTION_CPU:
		options->sampling.cpu_only = true;
		break;
	case OPTION_GROUP:
		error = value_parse_choice(value, groupings, &choice);
		options->grouping = (enum process_grouping)(PER_PROCESS + choice);
		break;
	case OPTION_EVERY:
		return set_every(options, value);
	case OPTION_KEEP:
		error = value_parse_count(value, 1, MAX_KEEP, &count);
		options->keep = (size_t)count;
		break;
	case OPTION_KERNEL:
		options->sampling.kernel = true;
		break;
	case OPTION_LOCALS:
		options->sampling.locals = options->unwinding.locals = true;
		break;
	case OPTION_CMDLINE:
		options->sampling.with_commands = true;
		break;
	case OPTION_THREAD:
		options->sampling.thread_pattern = value;
		break;
	case OPTION_SAMPLER:
		error = value_parse_choice(value, samplers, &choice);
		options->sampling.sampler = (enum sampler_choice)choice;
		break;
	case OPTION_FRAMES:
		error = value_parse_choice(value, frames, &choice);
		options->unwinding.frames = (enum frames_mode)choice;
		break;
	case OPTION_UNWINDER:
		error = value_parse_choice(value, walkers, &choice);
		options->unwinding.walker = (enum walker_kind)choice;
		break;
	case OPTION_NO_CACHE:
		options->no_cache = true;
		break;
	case OPTION_NO_LINES:
		options->no_lines = true;
		break;
	case OPTION_DEBUG_DIR:
		return add_debug_dir(options, value);
	case OPTION_MAX_FRAMES:
		error = value_parse_count(value, 1, HIGHEST_MAX_FRAMES, &count);
		options->unwinding.max_frames = (size_t)count;
		break;
	case OPTION_TIMEOUT:
		return value_parse_time(value, &options->timeout);
	case OPTION_HELP:
		options->command = COMMAND_HELP;
		break;
	case OPTION_VERSION:
		options->command = COMMAND_VERSION;
		break;
	}
	return error;
}

static int code_of(size_t id)
{
	return option_table[id].letter ? option_table[id].letter : FIRST_LONG_CODE + (int)id;
}

static struct error *take_option(struct options *options, int code, const char *word,
				 uint64_t *given)
{
	if (code == ':')
		return error_new(EINVAL, "%s needs a value", word);
	for (size_t id = 0; id < OPTION_COUNT; id++) {
		if (code == '?' && optopt == code_of(id))
			return error_new(EINVAL, "--%s takes no value", option_table[id].name);
		if (code != code_of(id))
			continue;
		*given |= UINT64_C(1) << id;
		struct error *expected = apply(options, (enum option_id)id, optarg);
		if (!expected)
			return NULL;
		struct error *error = error_new(EINVAL, "--%s takes %s, not '%s'",
						option_table[id].name, expected->message, optarg);
		error_destroy(expected);
		return error;
	}
	return optopt ? error_new(EINVAL, "there is no option -%c", optopt)
		      : error_new(EINVAL, "there is no option %s", word);
}

// With these there is no program, so options may follow the addresses or files. But after a word
// that can be a program, such an option is that program's.
static bool has_no_program(int argc, char **argv, const char *letters, const struct option *table)
{
	for (optind = 0;; optind++) {
		for (int code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
			if (code == code_of(OPTION_RESOLVE) || code == code_of(OPTION_LOAD) ||
			    code == code_of(OPTION_DIFF))
				return true;
		}
		if (optind >= argc || strcmp(argv[optind - 1], "--") == 0 ||
		    !strspn(argv[optind], "0123456789["))
			return false;
	}
}

const char *options_suggest(const char *word)
{
	for (size_t id = 0; id < OPTION_COUNT; id++) {
		if (strcmp(word, option_table[id].name) == 0)
			return "--";
	}
	return *word && !word[strspn(word, "0123456789,")] ? "-p " : NULL;
}

struct error *options_parse(int argc, char **argv, struct options *ret)
{
	*ret = (struct options){ .sampling.period = SECOND / DEFAULT_RATE,
				 .unwinding.max_frames = DEFAULT_MAX_FRAMES,
				 .duration = NEVER,
				 .part.end = NEVER,
				 .timeout = DEFAULT_TIMEOUT };
	struct option long_options[OPTION_COUNT + 1] = { 0 };
	// "+": a program's own options are not ours. ":": tell a missing value from a wrong option.
	char letters[2 * OPTION_COUNT + 3] = "+:";
	for (size_t id = 0; id < OPTION_COUNT; id++) {
		long_options[id] = (struct option){ option_table[id].name, !!option_table[id].value,
						    NULL, code_of(id) };
		if (option_table[id].letter)
			sprintf(strchr(letters, '\0'), "%c%s", option_table[id].letter,
				option_table[id].value ? ":" : "");
	}
	bool any_order = has_no_program(argc, argv, letters, long_options);
	uint64_t given = 0;
	optind = 0;
	for (int code;
	     (code = getopt_long(argc, argv, letters + any_order, long_options, NULL)) != -1;) {
		struct error *error = take_option(ret, code, argv[optind - 1], &given);
		if (error)
			return error;
	}
	ret->operands = argv + optind;
	ret->given = given;
	if (argc == 1 && isatty(STDOUT_FILENO)) {
		ret->command = COMMAND_LIST;
		return NULL;
	}
	return options_check(ret);
}

void options_release(struct options *options)
{
	vec_each(process, options->processes)
		free(*process);
	arrfree(options->processes);
	arrfree(options->traced_calls);
	arrfree(options->files);
	arrfree(options->unwinding.debug_dirs);
}

struct error *options_find_named(const struct options *options, pid_t **ret)
{
	vec_each(process, options->processes) {
		pid_t id = (pid_t)strtol(*process, NULL, 10);
		struct error *error =
			is_number(*process)
				? NULL
				: family_find(*process, options->sampling.children, &id);
		if (error || (error = family_add(ret, id)))
			return error;
	}
	return NULL;
}

struct error *options_find_processes(const struct options *options, pid_t **ret)
{
	struct error *error = options_find_named(options, ret);
	if (!error && options->sampling.children)
		family_add_descendants(ret);
	return error;
}
