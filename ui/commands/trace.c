#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "ui/cli/message.h"
#include "ui/commands/commands.h"
#include "ui/commands/following.h"
#include "ui/report/call_report.h"

#define NAMING_SLICE (50 * MILLISECOND)

static void await_names(struct following *following, const struct trace *trace)
{
	struct namer *namer = following->resolver.namer;
	bool behind = !namer_wait(namer, 0);
	vec_each(frame, trace->frames) {
		namer_add(namer, frame->site);
		namer_add_tail_calls(namer, frame->tail_calls);
	}
	// A file that has used up the timeout once is not waited for at every call.
	int64_t deadline = behind ? 0 : clock_now() + following->options->timeout;
	while (!namer_wait(namer, MIN(deadline, clock_now() + NAMING_SLICE))) {
		if (clock_now() < deadline && !findings_pile_up(following->request.findings))
			continue;
		if (!behind)
			message("some names will be missing while debug files are being read; "
				"raise --timeout, or use --no-lines");
		break;
	}
}

static void write_call(struct following *following, const struct finding *finding, FILE *stream)
{
	await_names(following, &finding->call.thread.trace);
	(following->options->json ? call_write_json : call_write_text)(stream, &finding->call);
}

static void explain_silence(const struct options *options, const struct call_selection *selection)
{
	const char *better = selection_suggest(selection);
	const char *pattern = options->sampling.thread_pattern;
	message("no such call %s%s%s%s", selection->failed_only ? "failed" : "was made",
		pattern ? " in a thread that --thread matches" : "",
		better ? "; the C library may use " : "", better ? better : "");
}

static int trace(const struct options *options, const struct call_selection *selection,
		 const struct inheritance *inheritance, struct output *output)
{
	struct following following;
	int status = following_run(&following, options, selection, write_call, inheritance, output);
	if (status == STATUS_DONE && !following.written)
		explain_silence(options, selection);
	return following_close(&following, status);
}

int command_trace(const struct options *options, const struct inheritance *inheritance,
		  struct output *output)
{
	struct call_selection selection = { .failed_only = options->failed_only };
	struct error *error = NULL;
	for (size_t i = 0; i < arrlenu(options->traced_calls) && !error; i++)
		error = selection_add(&selection, options->traced_calls[i]);
	int status = error ? message_failure(error, STATUS_USAGE)
			   : trace(options, &selection, inheritance, output);
	selection_release(&selection);
	return status;
}
