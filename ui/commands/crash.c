#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/dump/dumper.h"
#include "sampler/target/family.h"
#include "ui/cli/message.h"
#include "ui/commands/commands.h"
#include "ui/commands/following.h"
#include "ui/commands/publish.h"

static void write_dump(struct following *following, struct dump dump, int64_t deadline,
		       FILE *stream)
{
	publish_await_names(&following->resolver, dump, deadline);
	publish_write(&following->resolver, dump, following->written > 0, stream);
}

static void write_crash(struct following *following, const struct finding *finding, FILE *stream)
{
	write_dump(following, (struct dump){ .snapshots = &finding->crash.snapshot, .count = 1 },
		   clock_now() + following->options->timeout, stream);
}

static struct error *write_hang(struct following *following, struct snapshot *snapshots,
				int64_t deadline)
{
	struct output *output = following_open_output(following);
	if (!output)
		return NULL;
	SCOPED(free_pointer)
	char *reason = xasprintf("still running after %g s",
				 (double)following->options->duration / (double)SECOND);
	snapshots[0].reason = reason;
	write_dump(following, dump_of(snapshots), deadline, output->stream);
	snapshots[0].reason = NULL;
	return output_commit(output);
}

// A vector. The survivors include orphans, which no longer show as descendants.
static pid_t *list_family(const struct following *following)
{
	pid_t *pids = NULL;
	arrput(pids, following->program.launch.pid);
	pid_t *living = handles_list_living(following->survivors);
	vec_each(pid, living)
		error_destroy(family_add(&pids, *pid));
	arrfree(living);
	if (following->options->sampling.children)
		family_add_descendants(&pids);
	return pids;
}

// We have detached by now, so this is the dump that -p would give.
static void dump_hang(struct following *following)
{
	pid_t *pids = list_family(following);
	struct dump_request request = resolver_dump_request(&following->resolver, pids);
	request.required = 1;
	struct dumper *dumper;
	struct error *error = dumper_run(&request, &dumper);
	if (error || (error = write_hang(following, dumper_snapshots(dumper), request.deadline)))
		message_failure(error, STATUS_FAILED);
	vec_each(failure, dumper_failures(dumper))
		message("%s", (*failure)->message);
	following->stuck = dumper_is_stuck(dumper);
	if (following->stuck)
		return;
	dumper_destroy(dumper);
	arrfree(pids);
}

int command_crash(const struct options *options, const struct inheritance *inheritance,
		  struct output *output)
{
	struct following following;
	int status = following_run(&following, options, NULL, write_crash, inheritance, output);
	if (following.timed_out) {
		if (!following.stuck)
			dump_hang(&following);
		message("ending %s, which is still running after %g s", options->operands[0],
			(double)options->duration / (double)SECOND);
		status = STATUS_TIMED_OUT;
	}
	return following_close(&following, status);
}
