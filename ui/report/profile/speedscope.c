// speedscope's own JSON, as file-format-schema.json in its package describes it.
#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "ui/report/json.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/paths.h"
#include "ui/report/text.h"

// speedscope recurses over a stack. In Chromium it opens 2,000 frames, and nothing at 4,000.
#define MAX_DEPTH 1500
#define GAP_NAME "[frames left out]"

// One entry of speedscope's menu of profiles.
struct section {
	const char *owner; // Escaped.
	bool cpu_only;
	const struct path_share *first, *end;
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
	for (const struct path_share *share = section->first; share < section->end; share++) {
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
	for (const struct path_share *share = section->first; share < section->end; share++) {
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

static void write_all_threads(FILE *stream, const struct paths *paths, bool cpu_only)
{
	size_t count = arrlenu(paths->all);
	SCOPED(free_pointer) struct path_share *sums = XCNEWVEC(struct path_share, count);
	for (size_t i = 0; i < count; i++)
		sums[i] = (struct path_share){ .path = i, .weight = paths->all[i].weight };
	write_section(stream, paths,
		      (struct section){ "All threads", cpu_only, sums, sums + count });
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

static int compare_shares(const void *left, const void *right)
{
	const struct path_share *a = left, *b = right;
	int order = owners_compare(a->thread, b->thread);
	return order ? order : COMPARE(a->path, b->path);
}

static void write_each_thread(FILE *stream, struct paths *paths,
			      const struct profile_report *report)
{
	bool with_process = owners_span_processes(report->tally);
	vec_sort(paths->shares, compare_shares);
	const struct path_share *first = paths->shares;
	vec_each(share, paths->shares) {
		if (share != &arrlast(paths->shares) && share[1].thread == share->thread)
			continue;
		SCOPED(free_pointer) char *owner = describe_thread(share->thread, with_process);
		fputc(',', stream);
		write_section(
			stream, paths,
			(struct section){ owner, report->tally->query.cpu_only, first, share + 1 });
		first = share + 1;
	}
}

void profile_write_speedscope(FILE *stream, const struct profile_report *report)
{
	struct paths paths = paths_collect(report->tally, PATHS_IN_FULL);
	char *title = owners_describe(report->tally);
	const char *biased = report->tally->snapshot->stats.biased;
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"livestack@" LIVESTACK_VERSION "\",\"name\":",
	      stream);
	if (biased)
		title = reconcat(title, title, ", biased: ", biased, NULL);
	write_string(stream, title);
	free(title);
	fputs(",\"shared\":{\"frames\":[", stream);
	write_frames(stream, &paths);
	fputs("]},\n\"profiles\":[", stream);
	if (!report->tally->query.cpu_only) {
		write_all_threads(stream, &paths, false);
		fputc(',', stream);
	}
	write_all_threads(stream, &paths, true);
	struct thread_time *threads = owners_list_threads(report->tally);
	if (arrlen(threads) > 1)
		write_each_thread(stream, &paths, report);
	arrfree(threads);
	fputs("]}\n", stream);
	paths_release(&paths);
}
