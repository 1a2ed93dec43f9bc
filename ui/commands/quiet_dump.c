#include "ui/commands/quiet_dump.h"

#include "resolve/base/containers.h"
#include "ui/commands/publish.h"

static struct error *dump_to(const struct options *options, const pid_t *pids,
			     struct output *output)
{
	// A thread that is still at work keeps what it uses, so that is not on our stack.
	struct resolver *resolver = XNEW(struct resolver);
	resolver_open_for_dump(resolver, options);
	struct dump_request request = resolver_dump_request(resolver, pids);
	struct dumper *dumper;
	struct error *error = dumper_run(&request, &dumper);
	if (!error) {
		struct dump dump = dump_of(dumper_snapshots(dumper));
		publish_await_names_quietly(resolver, dump, request.deadline);
		error = publish_alone(resolver, dump, output);
	}
	if (dumper_is_stuck(dumper))
		return error;
	dumper_destroy(dumper);
	if (resolver_try_close(resolver))
		free(resolver);
	return error;
}

struct error *quiet_dump(const struct options *options, const pid_t *pids, const char *path)
{
	struct output output;
	struct error *error = output_prepare(path, &output);
	if (!error)
		error = dump_to(options, pids, &output);
	output_release(&output);
	return error;
}
