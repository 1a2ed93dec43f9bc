// One HTML file: the page in flamegraph/, with its style, its scripts and the profile inside it.
#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "ui/report/json.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/paths.h"
#include "ui/report/profile/summary.h"
#include "ui/report/text.h"

// The assembler copies the files in, so that no tool has to run on the build's host.
#define FILE_TEXT(file) ".incbin \"ui/report/profile/flamegraph/" file "\"\n"
#define EMBED(name, texts)                                                                         \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n.balign 16\n" #name    \
		":\n" texts ".byte 0\n.popsection");                                               \
	extern const char name[]

// Each script's top level may use those before it.
#define SCRIPTS                                                                                    \
	"dom, format, profile, tree, owners, tally, times, search, router, scene, layout, graph, " \
	"table, details, controls, page"

EMBED(flamegraph_html, FILE_TEXT("page.html"));
EMBED(flamegraph_css, FILE_TEXT("page.css"));
EMBED(flamegraph_js, ".irp script, " SCRIPTS "\n" FILE_TEXT("\\script\\().js") ".endr\n");

// A script element ends at "</script" even inside a string.
static int write_without_markup(const char *json, size_t size, void *stream)
{
	for (size_t i = 0; i < size; i++) {
		if (json[i] == '<')
			fputs("\\u003c", stream);
		else
			fputc(json[i], stream);
	}
	return 0;
}

// Frees @value.
static void write_member(FILE *stream, const char *key, json_t *value)
{
	fprintf(stream, "\"%s\":", key);
	json_dump_callback(value, write_without_markup, stream,
			   JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	fputs(",\n", stream);
	json_decref(value);
}

static json_t *frames_json(const struct paths *paths)
{
	json_t *frames = json_array();
	vec_each(entry, paths->frames) {
		const struct path_frame *frame = *entry;
		json_t *object = json_pack("{ss}", "name", frame->name);
		json_put_text(object, "module", frame->module);
		json_put_text(object, "file", frame->file);
		json_put_text(object, "kind",
			      frame->is_process	 ? "process"
			      : frame->is_kernel ? "kernel"
						 : NULL);
		json_array_append_new(frames, object);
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
		json_put_number(object, "processNumber", status->process);
		json_put_number(object, "pid", status->pid);
		json_object_set_new(object, "process", json_string(process));
		json_put_number(object, "cpu", thread->sums.total.cpu);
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
			share == paths->shares ? "" : ",", share->path,
			share->thread ? share->thread->status->thread : OTHER_THREADS,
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

// flamegraph/profile.js describes the members.
static void write_profile(FILE *stream, const struct profile_report *report)
{
	struct paths paths = paths_collect(report->tally, PATHS_IN_FULL);
	SCOPED(free_pointer) char *title = owners_describe(report->tally);
	fputc('{', stream);
	write_member(stream, "title", json_string(title));
	write_member(stream, "elapsed", json_integer(tally_length(report->tally)));
	write_member(stream, "cpuOnly", json_boolean(report->tally->query.cpu_only));
	write_member(stream, "remarks", remarks_json(report->tally));
	write_member(stream, "frames", frames_json(&paths));
	write_member(stream, "threads", threads_json(report->tally));
	write_paths(stream, &paths);
	write_shares(stream, &paths);
	fputc('}', stream);
	paths_release(&paths);
}

// Write the page up to @mark, and return what follows that.
static const char *copy_until(FILE *stream, const char *page, const char *mark)
{
	const char *found = strstr(page, mark);
	fwrite(page, 1, (size_t)(found - page), stream);
	return found + strlen(mark);
}

void profile_write_flamegraph(FILE *stream, const struct profile_report *report)
{
	const char *rest = copy_until(stream, flamegraph_html, "@STYLE@");
	fputs(flamegraph_css, stream);
	rest = copy_until(stream, rest, "@PROFILE@");
	write_profile(stream, report);
	rest = copy_until(stream, rest, "@SCRIPTS@");
	fputs(flamegraph_js, stream);
	fputs(rest, stream);
}
