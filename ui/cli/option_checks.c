// Which options go together, and what their combination implies.
#include <ctype.h>
#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/base/strings.h"
#include "ui/cli/options.h"
#include "ui/report/profile/formats.h"

static struct error *check_core(const struct options *options)
{
	if (options->processes)
		return error_new(EINVAL, "give either -p or --core, not both");
	if (options->operands[0])
		return error_new(
			EINVAL,
			"--core takes one file; if '%s' is its program, put --exe before it",
			options->operands[0]);
	static const enum option_id live_only[] = { OPTION_SAMPLER,  OPTION_CHILDREN, OPTION_REPEAT,
						    OPTION_DURATION, OPTION_KERNEL,   OPTION_ALL,
						    OPTION_CGROUP };
	for (size_t i = 0; i < ARRAY_SIZE(live_only); i++) {
		if (options->given >> live_only[i] & 1)
			return error_new(EINVAL, "--%s does not go with --core",
					 option_table[live_only[i]].name);
	}
	return NULL;
}

static struct error *check_command(const struct options *options)
{
	static const char *const names[] = {
		[COMMAND_RECORD] = "a live view or a recording",
		[COMMAND_DUMP] = "--dump",
		[COMMAND_CRASH] = "--dump of a program to start",
		[COMMAND_TRACE] = "--trace",
		[COMMAND_LOAD] = "--load",
		[COMMAND_DIFF] = "--diff",
		[COMMAND_RESOLVE] = "--resolve",
	};
	const struct core_paths *paths = &options->core_paths;
	if (paths->core && options->command == COMMAND_RECORD)
		return error_new(EINVAL, "--core needs --dump");
	if (options->json && options->command == COMMAND_RECORD && !options->sampling.sought_stalls)
		return error_new(EINVAL, "--json does not go with %s", names[COMMAND_RECORD]);
	if (options->sampling.sought_stalls && options->sampling.cpu_only)
		return error_new(EINVAL, "--stalls needs the waits that --cpu leaves out");
	if (options->sampling.locals && options->no_lines)
		return error_new(EINVAL, "--locals needs the DWARF that --no-lines leaves unread");
	if (options->sampling.locals && options->unwinding.walker == WALKER_LIBUNWIND)
		return error_new(EINVAL,
				 "--locals needs the registers that only --unwinder=libdw keeps");
	if (!paths->core && (paths->program || paths->sysroot))
		return error_new(EINVAL, "--%s needs --dump --core FILE",
				 paths->program ? "exe" : "sysroot");
	for (size_t id = 0; id < OPTION_COUNT; id++) {
		if (options->given >> id & 1 &&
		    !(option_table[id].commands >> options->command & 1))
			return error_new(EINVAL, "--%s does not go with %s", option_table[id].name,
					 names[options->command]);
	}
	return NULL;
}

// What is given beside --all or --cgroup, and also says what to look at; or NULL.
static const char *rival_of_scope(const struct options *options)
{
	if (options->given >> OPTION_ALL & options->given >> OPTION_CGROUP & 1)
		return options->sampling.cgroup ? "--all" : "--cgroup";
	if (options->processes || options->sampling.children)
		return options->processes ? "-p" : "--children";
	return options->operands[0] ? "a program to start" : NULL;
}

static struct error *check_target(const struct options *options)
{
	if (options->sampling.all && rival_of_scope(options))
		return error_new(EINVAL, "give either %s or %s, not both",
				 options->sampling.cgroup ? "--cgroup" : "--all",
				 rival_of_scope(options));
	const char *prefix = options->operands[0] ? options_suggest(options->operands[0]) : NULL;
	if (options->processes && prefix)
		return error_new(EINVAL, "'%s' is no option; you may mean %s%s",
				 options->operands[0], prefix, options->operands[0]);
	if (options->processes && options->operands[0])
		return error_new(EINVAL, "give either -p or a program to start ('%s'), not both",
				 options->operands[0]);
	if (!options->processes && !options->operands[0] && !options->sampling.all)
		return error_new(EINVAL, "say what to look at: -p PID, %sor -- PROG",
				 options->command == COMMAND_DUMP ? "--core FILE, " : "");
	if (options->command == COMMAND_DUMP && options->duration != NEVER && !options->repeat)
		return error_new(
			EINVAL,
			"-d goes with --dump -p only as the time between the dumps of --repeat");
	return NULL;
}

static struct error *check_every(const struct options *options)
{
	if (options->keep && !options->sampling.every)
		return error_new(EINVAL, "--keep needs --every");
	if (options->sampling.every && strcmp(options->output ?: "-", "-") == 0)
		return error_new(EINVAL,
				 "--every needs -o FILE, such as -o %%F-%%H%%M%%S.livestack");
	return NULL;
}

static struct error *check_files(struct options *options)
{
	for (char **operand = options->operands; *operand; operand++)
		arrput(options->files, *operand);
	if (options->part.start >= options->part.end)
		return error_new(EINVAL,
				 "--from must be before --to, which also counts from the start");
	return NULL;
}

static struct error *check_diff(struct options *options)
{
	if (arrlen(options->files) != 2)
		return error_new(EINVAL, "--diff takes two recordings, the earlier one first");
	if (!options->format)
		error_destroy(format_by_extension(options->output, &options->format));
	if (!options->format->write_difference)
		return error_new(EINVAL,
				 "--diff writes only text, or with -o FILE.html a flame graph");
	return NULL;
}

struct error *options_check_load(const struct options *options, bool of_recordings)
{
	static const struct {
		enum option_id id;
		bool for_recordings;
	} particular[] = { { OPTION_FROM, true },   { OPTION_TO, true },
			   { OPTION_FORMAT, true }, { OPTION_CPU, true },
			   { OPTION_GROUP, true },  { OPTION_CMDLINE, true },
			   { OPTION_JSON, false },  { OPTION_FRAMES, false },
			   { OPTION_STALLS, true }, { OPTION_THREAD, true } };
	// Stalls may be JSON.
	uint64_t given = options->given;
	if (options->sampling.sought_stalls)
		given &= ~(UINT64_C(1) << OPTION_JSON);
	for (size_t i = 0; i < ARRAY_SIZE(particular); i++) {
		if (given >> particular[i].id & 1 && particular[i].for_recordings != of_recordings)
			return error_new(
				EINVAL,
				"--%s does not go with --load of a %s; see livestack --help",
				option_table[particular[i].id].name,
				of_recordings ? "recording" : "dump");
	}
	if (!of_recordings && arrlen(options->files) > 1)
		return error_new(EINVAL,
				 "--load takes one file, not '%s' too, unless they are recordings; "
				 "see livestack --help",
				 options->files[1]);
	return NULL;
}

// A profile's extension with a slip in it must not give a file of stalls. A date is no extension.
static struct error *check_stalls_file(const struct options *options)
{
	const char *name = lbasename(options->output ?: "");
	const char *dot = name[0] ? strrchr(name + 1, '.') : NULL;
	if (!dot || !isalpha((unsigned char)dot[1]))
		return NULL;
	SCOPED(free_pointer) char *extension = xstrdup(dot);
	for (char *letter = extension; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (string_has_word(".json .jsonl .ndjson", extension))
		return options->json ? NULL
				     : error_new(EINVAL,
						 "stalls are written as text, which does not go "
						 "with %s; add --json",
						 dot);
	if (string_has_word(".log .txt .out", extension))
		return NULL;
	return error_new(EINVAL,
			 "%s is no extension for stalls or for a profile; use .log or .txt for the "
			 "stalls, or one such as .html or .livestack to save a profile too",
			 dot);
}

struct error *options_choose_format(struct options *options)
{
	bool seeks_stalls = options->sampling.sought_stalls;
	if (options->format && seeks_stalls && strcmp(options->output ?: "-", "-") == 0)
		return error_new(EINVAL,
				 "--stalls prints on standard output, so --format needs -o FILE");
	if (options->format)
		return NULL;
	struct error *error = format_by_extension(options->output, &options->format);
	if (!seeks_stalls || (!error && options->format != &profile_formats[0]))
		return error;
	// Any other file is for the stalls.
	error_destroy(error);
	options->format = NULL;
	return check_stalls_file(options);
}

struct error *options_check(struct options *options)
{
	if (options->command >= COMMAND_HELP)
		return NULL;
	if (options->command == COMMAND_DUMP && options->operands[0] && !options->processes &&
	    !options->core_paths.core && !options->sampling.all)
		options->command = COMMAND_CRASH;
	if (options->command == COMMAND_DUMP && options->sampling.all &&
	    options->sampling.sampler == SAMPLER_AUTO)
		options->sampling.sampler = SAMPLER_PERF;
	struct error *error = check_command(options);
	if (error || options->command == COMMAND_RESOLVE)
		return error;
	if (options->command == COMMAND_LOAD)
		return check_files(options);
	if (options->command == COMMAND_DIFF)
		return check_files(options) ?: check_diff(options);
	if (options->core_paths.core)
		return check_core(options);
	error = check_target(options) ?: check_every(options);
	if (!error && options->command == COMMAND_RECORD)
		return options_choose_format(options);
	return error;
}
