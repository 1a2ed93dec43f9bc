#include "ui/commands/publish.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/values/locals.h"
#include "ui/cli/message.h"
#include "ui/report/dump/troubles.h"

#define LAST_NAMING_TIME (200 * MILLISECOND) // Even if capturing has used up the timeout.

static bool is_all_scripts(struct dump dump)
{
	dump_each(snapshot, dump) {
		bool hides_frames = false;
		vec_each(thread, snapshot->threads) {
			vec_each(frame, thread->trace.frames)
				hides_frames |= frame->is_plumbing;
		}
		if (!hides_frames)
			return false;
	}
	return true;
}

// Returns how long the names may be waited for.
static int64_t request_names(const struct resolver *resolver, struct dump dump, int64_t deadline)
{
	struct namer *namer = resolver->namer;
	// The C library's lines would take most of the time, and say nothing about a script.
	bool brief = !resolver->options->json && is_all_scripts(dump);
	SCOPED(free_pointer)
	bool *is_shown =
		dump.survey && !resolver->options->json ? troubles_find_notable(dump) : NULL;
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads) {
			if (thread->wait.variable)
				namer_add(namer, thread->wait.variable);
		}
		if (is_shown && !is_shown[snapshot - dump.snapshots])
			continue;
		vec_each(thread, snapshot->threads) {
			vec_each(frame, thread->trace.frames) {
				const struct image *image = frame->site->image;
				if (brief && image && !frame->site->queued &&
				    image_name_is_libc(image->name))
					image->use->symbols_suffice = true;
				namer_add(namer, frame->site);
				namer_add_tail_calls(namer, frame->tail_calls);
			}
		}
		vec_each(trace, snapshot->runtime.tasks.traces) {
			vec_each(frame, (*trace)->frames) {
				namer_add(namer, frame->site);
				namer_add_tail_calls(namer, frame->tail_calls);
			}
		}
	}
	return MAX(deadline, clock_now() + LAST_NAMING_TIME);
}

static void read_locals(struct namer *namer, struct dump dump, int64_t deadline)
{
	bool in_time = true;
	deadline = MAX(deadline, clock_now() + LAST_NAMING_TIME);
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads)
			in_time = in_time && locals_read(&thread->trace, namer, deadline);
	}
	if (!in_time)
		message("some variables were not read in time; raise --timeout");
}

void publish_await_names(struct resolver *resolver, struct dump dump, int64_t deadline)
{
	message_await_names(resolver->namer, &resolver->search,
			    request_names(resolver, dump, deadline), -1);
	read_locals(resolver->namer, dump, deadline);
}

void publish_await_names_quietly(struct resolver *resolver, struct dump dump, int64_t deadline)
{
	namer_wait(resolver->namer, request_names(resolver, dump, deadline));
}

void publish_write(const struct resolver *resolver, struct dump dump, bool follows, FILE *stream)
{
	bool json = resolver->options->json;
	dump.folds_libraries = resolver->options->unwinding.frames != FRAMES_ALL;
	if (follows && !json)
		fputc('\n', stream);
	(json ? dump_write_json : dump_write_text)(stream, dump, resolver->namer);
}

struct error *publish_alone(const struct resolver *resolver, struct dump dump,
			    struct output *output)
{
	struct error *error = output_begin(output);
	if (error)
		return error;
	publish_write(resolver, dump, false, output->stream);
	return output_commit(output);
}

int publish_status(struct dump dump)
{
	for (size_t i = 0; dump.survey && i < arrlenu(dump.survey->processes); i++) {
		if (dump.survey->processes[i].result == SURVEY_FAILED)
			return STATUS_INCOMPLETE;
	}
	dump_each(snapshot, dump) {
		if (!arrlen(snapshot->threads))
			return STATUS_INCOMPLETE;
		vec_each(thread, snapshot->threads) {
			if (!thread_snapshot_complete(thread))
				return STATUS_INCOMPLETE;
		}
	}
	return STATUS_DONE;
}
