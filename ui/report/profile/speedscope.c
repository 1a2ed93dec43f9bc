// speedscope's own JSON, as file-format-schema.json in its package describes it.
#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "ui/report/json.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/path_sequence.h"
#include "ui/report/text.h"
#include "ui/report/time_text.h"

// speedscope recurses over a stack. In Chromium it opens 2,000 frames, and nothing at 4,000.
#define MAX_DEPTH 1500
#define GAP_NAME "[frames left out]"

// One entry of speedscope's menu of profiles.
struct section {
	const char *owner; // Escaped.
	bool cpu_only;
	const struct path_share *shares; // A vector, in order of time.
};

static void write_string(FILE *stream, const char *text)
{
	json_t *string = json_string(text);
	json_dumpf(string, stream, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(string);
}

static void write_frames(FILE *stream, const struct paths *paths)
{
	vec_each(entry, paths->frames) {
		const struct path_frame *frame = *entry;
		fputs("\n{\"name\":", stream);
		write_string(stream, frame->name);
		fputs(",\"file\":", stream);
		write_string(stream, frame->file[0] ? frame->file : frame->module);
		fputs("},", stream);
	}
	fputs("\n{\"name\":\"" GAP_NAME "\"}", stream);
}

// The gap is the frame that follows all the others.
static void write_sample(FILE *stream, const struct path *path, size_t gap)
{
	for (size_t i = 0; i < path->depth; i++) {
		if (i == MAX_DEPTH / 2 && path->depth > MAX_DEPTH) {
			fprintf(stream, "%zu,", gap);
			i = path->depth - MAX_DEPTH / 2;
		}
		fprintf(stream, "%zu%c", path->frames[i]->index, i + 1 < path->depth ? ',' : ']');
	}
}

static void write_samples(FILE *stream, const struct paths *paths, const struct section *section)
{
	const char *separator = "";
	vec_each(share, section->shares) {
		if (!weight_of(share->weight, section->cpu_only))
			continue;
		fprintf(stream, "%s\n[", separator);
		write_sample(stream, &paths->all[share->path], arrlenu(paths->frames));
		separator = ",";
	}
}

// Returns their sum.
static int64_t write_weights(FILE *stream, const struct section *section)
{
	int64_t total = 0;
	vec_each(share, section->shares) {
		int64_t time = weight_of(share->weight, section->cpu_only);
		if (time)
			fprintf(stream, "%s%" PRId64, total ? "," : "", time);
		total += time;
	}
	return total;
}

static void write_section(FILE *stream, const struct paths *paths, struct section section)
{
	SCOPED(free_pointer)
	char *name =
		xasprintf("%s, %s time", section.owner, section.cpu_only ? "CPU" : "wall-clock");
	fputs("\n{\"type\":\"sampled\",\"unit\":\"nanoseconds\",\"name\":", stream);
	write_string(stream, name);
	fputs(",\"samples\":[", stream);
	write_samples(stream, paths, &section);
	fputs("],\n\"weights\":[", stream);
	int64_t total = write_weights(stream, &section);
	fprintf(stream, "],\"startValue\":0,\"endValue\":%" PRId64 "}", total);
}

static void write_all_threads(FILE *stream, const struct paths *paths,
			      const struct path_index *index)
{
	struct path_share *shares = sequence_of_all(index);
	if (!index->tally->query.cpu_only) {
		write_section(stream, paths, (struct section){ "All threads", false, shares });
		fputc(',', stream);
	}
	write_section(stream, paths, (struct section){ "All threads", true, shares });
	arrfree(shares);
}

static char *describe_thread(const struct thread_time *thread, bool with_process)
{
	if (!thread)
		return xstrdup(OTHER_THREADS_NAME);
	const struct thread_status *status = thread->status;
	SCOPED(free_pointer)
	char *text = with_process
			     ? xasprintf("Thread %d %s of %d %s", status->tid, status->name.text,
					 status->pid, status->process_name.text)
			     : xasprintf("Thread %d %s", status->tid, status->name.text);
	return text_escape(text);
}

static int compare_owners(const void *left, const void *right)
{
	return owners_compare(*(const struct thread_time *const *)left,
			      *(const struct thread_time *const *)right);
}

static void write_each_thread(FILE *stream, const struct paths *paths,
			      const struct path_index *index)
{
	const struct tally *tally = index->tally;
	bool with_process = owners_span_processes(tally);
	bool in_steps = sequence_is_too_long(tally);
	const struct thread_time **threads = NULL;
	vec_each(share, index->shares) {
		if (!threads || arrlast(threads) != share->thread)
			arrput(threads, share->thread);
	}
	vec_sort(threads, compare_owners);
	vec_each(thread, threads) {
		SCOPED(free_pointer) char *owner = describe_thread(*thread, with_process);
		struct path_share *shares = sequence_of_thread(index, *thread, in_steps);
		fputc(',', stream);
		write_section(stream, paths,
			      (struct section){ owner, tally->query.cpu_only, shares });
		arrfree(shares);
	}
	arrfree(threads);
}

static char *describe_file(const struct tally *tally)
{
	const struct profile_snapshot *snapshot = tally->snapshot;
	char *title = owners_describe(tally);
	if (snapshot->stats.biased)
		title = reconcat(title, title, ", biased: ", snapshot->stats.biased, NULL);
	if (sequence_is_too_long(tally))
		title = reconcat(
			title, title, ", in steps of ",
			time_text_length(span_length(tally_span(tally)) / SEQUENCE_STEPS).text,
			NULL);
	if (tally_length(tally) > span_length(tally_span(tally)) + SECOND)
		title = reconcat(title, title, ", in order of time from ",
				 time_text_offset(tally_span(tally).start, SECOND).text, NULL);
	return title;
}

void profile_write_speedscope(FILE *stream, const struct profile_report *report)
{
	struct paths paths = paths_collect(report->tally, PATHS_IN_FULL);
	struct path_index index = path_index_build(&paths, report->tally);
	SCOPED(free_pointer) char *title = describe_file(report->tally);
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"livestack@" LIVESTACK_VERSION "\",\"name\":",
	      stream);
	write_string(stream, title);
	fputs(",\"shared\":{\"frames\":[", stream);
	write_frames(stream, &paths);
	fputs("]},\n\"profiles\":[", stream);
	write_all_threads(stream, &paths, &index);
	struct thread_time *threads = owners_list_threads(report->tally);
	if (arrlen(threads) > 1)
		write_each_thread(stream, &paths, &index);
	arrfree(threads);
	fputs("]}\n", stream);
	path_index_release(&index);
	paths_release(&paths);
}
