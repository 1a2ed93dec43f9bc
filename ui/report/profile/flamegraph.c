// The data of a profile's page. flamegraph/profile.js describes the members.
#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "ui/report/json.h"
#include "ui/report/profile/flamegraph_timeline.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/page.h"
#include "ui/report/profile/paths.h"
#include "ui/report/profile/summary.h"
#include "ui/report/text.h"

static json_t *frames_json(const struct paths *paths)
{
	json_t *frames = json_array();
	vec_each(entry, paths->frames) {
		const struct path_frame *frame = *entry;
		const char *kind = frame->is_process  ? "process"
				   : frame->is_kernel ? "kernel"
						      : NULL;
		json_array_append_new(frames,
				      page_frame(frame->name, frame->module, frame->file, kind));
	}
	return frames;
}

static json_t *threads_json(const struct tally *tally)
{
	json_t *list = json_array();
	struct thread_time *threads = owners_list_threads(tally);
	vec_each(thread, threads) {
		const struct thread_status *status = thread->status;
		SCOPED(free_pointer) char *name = text_escape(status->name.text);
		SCOPED(free_pointer)
		char *process = text_escape(owners_name_process(tally, status));
		json_t *object = json_object();
		json_put_number(object, "number", status->thread);
		json_put_number(object, "tid", status->tid);
		json_object_set_new(object, "name", json_string(name));
		json_put_number(object, "processNumber",
				status->pid ? status->process : -(int64_t)status->thread);
		json_put_number(object, "pid", status->pid);
		json_object_set_new(object, "process", json_string(process));
		json_put_number(object, "cpu", thread->sums.total.cpu);
		SCOPED(free_pointer) char *pool = xstrndup(name, pool_stem_length(name));
		if (status->tid != status->pid)
			json_object_set_new(object, "pool", json_string(pool));
		json_array_append_new(list, object);
	}
	arrfree(threads);
	return list;
}

static void write_paths(FILE *stream, const struct paths *paths)
{
	fputs("\"paths\":[", stream);
	vec_each(path, paths->all) {
		bool first = path == paths->all;
		size_t common = first ? 0 : path_common_depth(path - 1, path);
		fprintf(stream, "%s\n%zu,%zu", first ? "" : ",", common, path->depth - common);
		for (size_t i = common; i < path->depth; i++)
			fprintf(stream, ",%zu", path->frames[i]->index);
	}
	fputs("],\n", stream);
}

static void write_shares(FILE *stream, const struct paths *paths)
{
	fputs("\"shares\":[", stream);
	vec_each(share, paths->shares)
		fprintf(stream, "%s\n%zu,%" PRIu32 ",%" PRId64 ",%" PRId64,
			share == paths->shares ? "" : ",", share->path, path_share_thread(share),
			share->weight.wall, share->weight.cpu);
	fputc(']', stream);
}

static json_t *remarks_json(const struct tally *tally)
{
	const struct recording_stats *stats = &tally->snapshot->stats;
	json_t *remarks = json_object();
	json_put_text(remarks, "Approximate",
		      summary_approximation(&tally->sums, stats, tally->query.cpu_only));
	json_put_text(remarks, "Biased", stats->biased);
	SCOPED(free_pointer) char *quota = summary_describe_quota(stats);
	json_put_text(remarks, "Throttled", quota);
	return remarks;
}

void profile_write_flamegraph(FILE *stream, const struct profile_report *report)
{
	struct paths paths = paths_collect(report->tally, PATHS_IN_FULL);
	SCOPED(free_pointer) char *title = owners_describe(report->tally);
	page_begin(stream);
	page_write_member(stream, "title", json_string(title));
	page_write_member(stream, "elapsed", json_integer(tally_length(report->tally)));
	page_write_member(stream, "cpuOnly", json_boolean(report->tally->query.cpu_only));
	page_write_member(stream, "remarks", remarks_json(report->tally));
	page_write_member(stream, "frames", frames_json(&paths));
	page_write_member(stream, "threads", threads_json(report->tally));
	write_paths(stream, &paths);
	flamegraph_write_timeline(stream, report->tally, &paths);
	write_shares(stream, &paths);
	page_end(stream);
	paths_release(&paths);
}
