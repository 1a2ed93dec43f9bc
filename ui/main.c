#include "sampler/capture/kernel.h"
#include "sampler/target/refusal.h"
#include "ui/cli/message.h"
#include "ui/cli/signals.h"
#include "ui/cli/version.h"
#include "ui/commands/commands.h"

// Threads are watched through descriptors, and the usual soft limit is only 1,024.
static void raise_file_limit(struct rlimit limit)
{
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int run(const struct options *options, const struct inheritance *inheritance,
	       struct output *output)
{
	bool live = options->command <= COMMAND_TRACE && !options->core_paths.core;
	struct error *refusal = options->command < COMMAND_HELP ? refusal_without_proc() : NULL;
	if (refusal || (live && (refusal = refusal_of_system())))
		return message_failure(refusal, STATUS_FAILED);
	refusal = options->sampling.kernel ? kernel_refusal() : NULL;
	if (refusal)
		message("%s", refusal->message);
	error_destroy(refusal);
	if (options->command == COMMAND_DUMP || options->command > COMMAND_TRACE)
		signals_protect_output();
	switch (options->command) {
	case COMMAND_RECORD:
		return command_record(options, inheritance, output);
	case COMMAND_LIST:
		return command_list(options);
	case COMMAND_DUMP:
		return command_dump(options, output);
	case COMMAND_CRASH:
		return command_crash(options, inheritance, output);
	case COMMAND_TRACE:
		return command_trace(options, inheritance, output);
	case COMMAND_LOAD:
		return command_load(options, output);
	case COMMAND_DIFF:
		return command_diff(options, output);
	case COMMAND_RESOLVE:
		return command_resolve(options, output);
	case COMMAND_HELP:
		option_table_print_help(stdout);
		break;
	case COMMAND_VERSION:
		version_print(stdout);
		break;
	}
	return STATUS_DONE;
}

int main(int argc, char **argv)
{
	struct inheritance inheritance;
	inheritance_save(&inheritance);
	raise_file_limit(inheritance.open_files);
	status_handle_out_of_memory();

	struct options options;
	struct output output = { 0 };
	int status = STATUS_USAGE;
	struct error *error = options_parse(argc, argv, &options);
	if (error) {
		message("%s; see livestack --help", error->message);
		error_destroy(error);
	} else {
		error = output_prepare(options.sampling.every ? NULL : options.output, &output);
		status = error ? message_failure(error, STATUS_FAILED)
			       : run(&options, &inheritance, &output);
	}
	output_release(&output);
	options_release(&options);
	return status_conclude(status);
}
