#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/commands/commands.h"
#include "ui/commands/publish.h"
#include "ui/load/renaming.h"
#include "ui/load/restore.h"
#include "ui/load/runtime.h"

// Fills the vector @dumps.
static struct error *read_dumps(const struct input *input, struct strings *pool,
				struct restored **dumps)
{
	struct dump_file file;
	struct error *error = dump_file_read(input, &file);
	for (json_t *dump; !error && !(error = dump_file_take(&file, &dump)) && dump;) {
		arrput(*dumps, (struct restored){ 0 });
		error = restore_dump(dump, &file, pool, &arrlast(*dumps));
		json_decref(dump);
	}
	dump_file_release(&file);
	return error;
}

static void rename_dumps(struct restored *dumps, struct resolver *resolver)
{
	struct renaming renaming = { .resolver = resolver };
	vec_each(dump, dumps) {
		vec_each(snapshot, dump->snapshots) {
			restore_choose_frames(snapshot, resolver->options->unwinding.frames);
			renaming_request(&renaming, snapshot);
		}
	}
	message_await_names(resolver->namer, &resolver->search, NEVER, -1);
	vec_each(dump, dumps) {
		vec_each(snapshot, dump->snapshots)
			renaming_apply(&renaming, snapshot);
	}
	renaming_report(&renaming);
	renaming_release(&renaming);
}

static int write_dumps(struct restored *dumps, const struct resolver *resolver,
		       struct output *output)
{
	struct error *error = output_begin(output);
	if (error)
		return message_failure(error, STATUS_FAILED);
	int status = STATUS_DONE;
	vec_each(dump, dumps) {
		publish_write(resolver, restored_dump(dump), dump != dumps, output->stream);
		status = MAX(status, publish_status(restored_dump(dump)));
	}
	error = output_commit(output);
	return error ? message_failure(error, STATUS_FAILED) : status;
}

static int load_dumps(const struct options *options, const struct input *input,
		      struct output *output)
{
	struct resolver resolver;
	resolver_open(&resolver, options);
	struct restored *dumps = NULL;
	struct error *error = read_dumps(input, catalog_strings(resolver.catalog), &dumps);
	if (!error)
		rename_dumps(dumps, &resolver);
	int status = error ? message_failure(error, STATUS_FAILED)
			   : write_dumps(dumps, &resolver, output);
	vec_each(dump, dumps)
		restore_release(dump);
	arrfree(dumps);
	resolver_close(&resolver, status);
	return status;
}

int command_load(const struct options *options, struct output *output)
{
	SCOPED(input_close) struct input input;
	struct error *error = input_open(options->files[0], &input);
	if (error)
		return message_failure(error, STATUS_FAILED);
	if (input_is_recording(&input) ||
	    (input_is_named_as_recording(&input) && !input_is_dump(&input)))
		return command_load_recordings(options, &input, output);
	error = options_check_load(options, false);
	return error ? message_failure(error, STATUS_USAGE) : load_dumps(options, &input, output);
}
