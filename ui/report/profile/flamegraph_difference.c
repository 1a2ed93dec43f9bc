// The data of the red and blue page. flamegraph/difference.js describes the members.
#include "resolve/base/scoped.h"
#include "sampler/profile/difference.h"
#include "ui/report/json.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/page.h"
#include "ui/report/text.h"

static const char *const side_names[SIDE_COUNT] = { "before", "after" };

static json_t *frames_json(const struct difference *difference)
{
	json_t *frames = json_array();
	vec_each(function, difference->functions) {
		SCOPED(free_pointer) char *name = text_escape(function->name);
		SCOPED(free_pointer) char *module = text_escape(function->module);
		SCOPED(free_pointer) char *file = text_escape(function->file ? function->file : "");
		const char *kind = function->is_kernel ? "kernel" : NULL;
		json_array_append_new(frames, page_frame(name, module, file, kind));
	}
	return frames;
}

static json_t *remarks_json(const struct difference *difference)
{
	json_t *remarks = json_object();
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		const struct recording_stats *stats = &difference->recordings[side].stats;
		SCOPED(free_pointer) char *biased = xasprintf("Biased (%s)", side_names[side]);
		SCOPED(free_pointer) char *rough = xasprintf("Approximate (%s)", side_names[side]);
		SCOPED(free_pointer) char *brief = xasprintf("Too short (%s)", side_names[side]);
		json_put_text(remarks, brief, difference->recordings[side].too_short);
		json_put_text(remarks, biased, stats->biased);
		json_put_text(remarks, rough, difference->cpu_only ? NULL : stats->approximate);
	}
	return remarks;
}

// Each node is a path of its own.
static void write_paths(FILE *stream, const struct difference *difference)
{
	fputs("\"paths\":[", stream);
	vec_each(node, difference->nodes)
		fprintf(stream, "%s\n%u,1,%td", node == difference->nodes ? "" : ",", node->depth,
			node->function - difference->functions);
	fputs("],\n", stream);
}

static void write_change(FILE *stream, const char *separator, const struct change *change)
{
	fprintf(stream, "%s%.0f,%.0f,%.0f,%d", separator, change->rate[SIDE_BEFORE] * SECOND,
		change->rate[SIDE_AFTER] * SECOND, change->noise * SECOND, change->is_significant);
}

static void write_changes(FILE *stream, const struct difference *difference)
{
	write_change(stream, "\"nodes\":[", &difference->whole);
	write_change(stream, ",", &(struct change){ 0 });
	vec_each(node, difference->nodes) {
		write_change(stream, ",\n", &node->total);
		write_change(stream, ",", &node->self);
	}
	fputs("],\n\"functions\":[", stream);
	vec_each(function, difference->functions) {
		write_change(stream, function == difference->functions ? "" : ",\n",
			     &function->total);
		write_change(stream, ",", &function->self);
	}
	fputc(']', stream);
}

void difference_write_flamegraph(FILE *stream, const struct difference *difference)
{
	const struct compared_recording *recordings = difference->recordings;
	SCOPED(free_pointer) char *before = text_escape(recordings[SIDE_BEFORE].name);
	SCOPED(free_pointer) char *after = text_escape(recordings[SIDE_AFTER].name);
	page_begin(stream);
	page_write_member(stream, "title", json_sprintf("From %s to %s", before, after));
	page_write_member(stream, "cpuOnly", json_boolean(difference->cpu_only));
	page_write_member(stream, "remarks", remarks_json(difference));
	page_write_member(stream, "frames", frames_json(difference));
	page_write_member(stream, "threads", json_array());
	write_paths(stream, difference);
	fputs("\"difference\":{", stream);
	page_write_member(stream, "elapsed",
			  json_pack("[II]", (json_int_t)recordings[SIDE_BEFORE].stats.elapsed,
				    (json_int_t)recordings[SIDE_AFTER].stats.elapsed));
	write_changes(stream, difference);
	fputc('}', stream);
	page_end(stream);
}
