/*
 * The Trace Event format. A frame is a complete event, and a stall a pair of asynchronous ones.
 *
 * Pairs of "B" and "E" would need no length in advance, but Chromium matches them across threads.
 */
#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "sampler/profile/time_order.h"
#include "ui/report/json.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/path_index.h"
#include "ui/report/profile/summary.h"
#include "ui/report/stall_text.h"
#include "ui/report/text.h"

#define WINDOW (10 * SECOND) // The events of this much time are sorted at once.
#define MAX_WINDOWS 100000
#define ROUNDING (2 * SPAN_GRAIN) // A gap of up to this does not end the frames around it.
#define REUSED_ID_OFFSET 10000000 // More than any ID.

struct event {
	struct span span;
	size_t sequence; // A caller comes before its callee.
	const struct thread_row *row;
	const struct path_frame *frame; // NULL for a stall.
	const struct stall *stall;
	char phase;
};

struct thread_row {
	const struct track *track;
	int64_t pid, tid; // As they are written.
	struct event *open; // A vector of the frames that have begun, root first.
	int64_t until; // How far they reach so far.
};

struct writer {
	FILE *stream;
	const struct tally *tally;
	struct paths paths;
	struct path_index index;
	char **frame_members; // A vector: the JSON of each frame's name and category.
	struct thread_row *rows; // A vector, in the order of the tracks.
	struct event *events; // A vector of those that are not written yet.
	size_t sequence;
	struct span window;
	// A first pass finds the frames that outlast their window, and the second all others.
	bool is_first_pass;
	bool has_written;
};

static int compare_ids(const void *left, const void *right)
{
	const struct thread_status *a = &(*(struct thread_row *const *)left)->track->status;
	const struct thread_status *b = &(*(struct thread_row *const *)right)->track->status;
	int order = COMPARE(a->pid, b->pid);
	order = order ? order : COMPARE(b->process, a->process);
	return order ? order : COMPARE(a->thread, b->thread);
}

static void begin_event(struct writer *writer)
{
	fputs(writer->has_written ? ",\n" : "\n", writer->stream);
	writer->has_written = true;
}

static void write_name(struct writer *writer, const struct thread_row *row, const char *kind,
		       const char *name)
{
	SCOPED(free_pointer) char *escaped = text_escape(name);
	begin_event(writer);
	json_write(writer->stream,
		   json_pack("{ss ss ss si sI sI s{ss}}", "name", kind, "cat", "__metadata", "ph",
			     "M", "ts", 0, "pid", (json_int_t)row->pid, "tid", (json_int_t)row->tid,
			     "args", "name", escaped));
}

// Readers know a process only by its ID, which an exec, or a sum of recordings, gives to several.
static void name_rows(struct writer *writer)
{
	struct thread_row **rows = NULL;
	vec_each(row, writer->rows)
		arrput(rows, row);
	vec_sort(rows, compare_ids);
	int64_t offset = 0;
	const struct thread_status *last = NULL;
	vec_each(entry, rows) {
		struct thread_row *row = *entry;
		const struct thread_status *status = &row->track->status;
		bool is_new = !last || last->pid != status->pid || last->process != status->process;
		if (is_new)
			offset = last && last->pid == status->pid ? offset + REUSED_ID_OFFSET : 0;
		row->pid = status->pid + offset;
		row->tid = status->tid + offset;
		const struct thread_time *known = tally_thread(writer->tally, status->thread);
		if (is_new)
			write_name(writer, row, "process_name",
				   owners_name_process(writer->tally, known && known->status
									      ? known->status
									      : status));
		write_name(writer, row, "thread_name", status->name.text);
		last = status;
	}
	arrfree(rows);
}

static void end_frames(struct writer *writer, struct thread_row *row, size_t depth)
{
	while (arrlenu(row->open) > depth) {
		struct event event = arrpop(row->open);
		event.span.end = row->until;
		if ((event.span.start < writer->window.start) == writer->is_first_pass)
			arrput(writer->events, event);
	}
}

static void add_slice(struct writer *writer, struct thread_row *row,
		      const struct timed_charge *slice)
{
	const struct path_share *share =
		path_index_find(&writer->index, row->track->status.thread, slice->stack);
	if (!share || slice->span.start / MICROSECOND == slice->span.end / MICROSECOND ||
	    !weight_of(slice->weight, writer->tally->query.cpu_only))
		return;
	struct path path = writer->paths.all[share->path];
	if (path.depth && path.frames[0]->is_process) {
		path.frames++;
		path.depth--;
	}
	bool adjoins = slice->span.start <= row->until + ROUNDING;
	size_t depth = 0;
	while (adjoins && depth < MIN(arrlenu(row->open), path.depth) &&
	       row->open[depth].frame == path.frames[depth])
		depth++;
	end_frames(writer, row, depth);
	for (; depth < path.depth; depth++)
		arrput(row->open, ((struct event){ slice->span, writer->sequence++, row,
						   path.frames[depth], .phase = 'X' }));
	row->until = slice->span.end;
}

static int compare_row(const void *number, const void *row)
{
	return COMPARE(*(const uint32_t *)number,
		       ((const struct thread_row *)row)->track->status.thread);
}

static void add_stalls(struct writer *writer)
{
	vec_each(stall, writer->tally->snapshot->stalls) {
		struct span span = span_overlap(stall->span, tally_span(writer->tally));
		const struct thread_row *row =
			bsearch(&stall->thread.number, writer->rows, arrlenu(writer->rows),
				sizeof(*row), compare_row);
		if (!row || !span_length(span))
			continue;
		struct event event = { span, .row = row, .stall = stall, .phase = 'b' };
		event.sequence = (size_t)(stall - writer->tally->snapshot->stalls);
		arrput(writer->events, event);
		event.span.start = span.end;
		event.phase = 'e';
		arrput(writer->events, event);
	}
}

static void write_stall_members(FILE *stream, const struct event *event)
{
	const struct stall *stall = event->stall;
	json_t *members =
		json_pack("{ss sI}", "cat", "stall", "id", (json_int_t)event->sequence + 1);
	SCOPED(free_pointer) char *text = stall_text(stall);
	SCOPED(free_pointer) char *name = xasprintf("%s %s", stall->thread.name.text, text);
	SCOPED(free_pointer) char *cause = stall_cause_text(stall);
	json_put_text(members, "name", name);
	json_t *arguments = json_object();
	if (event->phase == 'b')
		json_put_text(arguments, "cause", cause);
	json_object_set_new(members, "args", arguments);
	json_dumpf(members, stream, JSON_EMBED | JSON_COMPACT | JSON_ENSURE_ASCII);
	json_decref(members);
}

static void write_event(struct writer *writer, const struct event *event)
{
	int64_t start = event->span.start / MICROSECOND;
	begin_event(writer);
	fprintf(writer->stream,
		"{\"ph\":\"%c\",\"ts\":%" PRId64 ",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",",
		event->phase, start, event->row->pid, event->row->tid);
	if (event->stall)
		write_stall_members(writer->stream, event);
	else
		fprintf(writer->stream, "\"dur\":%" PRId64 ",%s",
			event->span.end / MICROSECOND - start,
			writer->frame_members[event->frame->index]);
	fputc('}', writer->stream);
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	return COMPARE(a->span.start, b->span.start) ?: COMPARE(a->phase, b->phase) ?: COMPARE(a->sequence, b->sequence);
}

static void write_events_before(struct writer *writer, int64_t time)
{
	vec_sort(writer->events, compare_events);
	size_t count = 0;
	for (; count < arrlenu(writer->events) && writer->events[count].span.start < time; count++)
		write_event(writer, &writer->events[count]);
	if (count)
		arrdeln(writer->events, 0, count);
}

// The first @time or later at which there may be a charge. A sum of recordings has long gaps.
static int64_t skip_gap(const struct writer *writer, int64_t time)
{
	int64_t next = NEVER;
	vec_each(row, writer->rows) {
		vec_each(chunk, row->track->chunks) {
			if ((*chunk)->bounds.end > time)
				next = MIN(next, (*chunk)->bounds.start);
		}
	}
	return MAX(next, time);
}

static void pass_through_time(struct writer *writer, bool is_first_pass)
{
	writer->is_first_pass = is_first_pass;
	writer->sequence = 0;
	struct span span = tally_span(writer->tally);
	int64_t length = MAX(WINDOW, span_length(span) / MAX_WINDOWS);
	for (int64_t start = span.start, next; start < span.end; start = next) {
		writer->window = (struct span){ start, MIN(start + length, span.end) };
		next = skip_gap(writer, writer->window.end);
		bool is_last = next >= span.end;
		vec_each(row, writer->rows) {
			struct timed_charge *slices = track_in_order(row->track, writer->window);
			vec_each(slice, slices)
				add_slice(writer, row, slice);
			arrfree(slices);
			if (is_last)
				end_frames(writer, row, 0);
		}
		if (!is_first_pass)
			write_events_before(writer, is_last ? NEVER : writer->window.end);
	}
}

static void write_events(struct writer *writer)
{
	vec_each(frame, writer->paths.frames) {
		json_t *members = json_pack("{ss ss}", "name", (*frame)->name, "cat",
					    (*frame)->module[0] ? (*frame)->module : "label");
		arrput(writer->frame_members,
		       json_dumps(members, JSON_EMBED | JSON_COMPACT | JSON_ENSURE_ASCII));
		json_decref(members);
	}
	name_rows(writer);
	add_stalls(writer);
	pass_through_time(writer, true);
	pass_through_time(writer, false);
}

static json_t *describe_recording(const struct tally *tally)
{
	const struct recording_stats *stats = &tally->snapshot->stats;
	SCOPED(free_pointer) char *title = owners_describe(tally);
	SCOPED(free_pointer) char *note = summary_describe_timeline(&tally->snapshot->timeline);
	json_t *facts = json_pack("{ss ss ss}", "exporter", "livestack " LIVESTACK_VERSION, "name",
				  title, "time", tally->query.cpu_only ? "cpu" : "wall");
	json_put_number(facts, "started_at_us", stats->started_at / MICROSECOND);
	json_put_number(facts, "longest_dropped_stall_us",
			tally->snapshot->longest_dropped_stall / MICROSECOND);
	json_put_text(facts, "biased", stats->biased);
	json_put_text(facts, "note", note);
	return json_pack("{so}", "otherData", facts);
}

void profile_write_trace(FILE *stream, const struct profile_report *report)
{
	const struct tally *tally = report->tally;
	struct writer writer = { stream, tally, .paths = paths_collect(tally, PATHS_IN_FULL) };
	writer.index = path_index_build(&writer.paths, tally);
	vec_each(track, tally->snapshot->timeline.tracks) {
		if (tally_holds_track(tally, track))
			arrput(writer.rows, (struct thread_row){ .track = track });
	}
	// Perfetto tells the format by how the file starts.
	fputs("{\"traceEvents\":[", stream);
	if (writer.rows)
		write_events(&writer);
	json_end_array(stream, describe_recording(tally));
	fputc('\n', stream);
	vec_each(members, writer.frame_members)
		free(*members);
	arrfree(writer.frame_members);
	arrfree(writer.events);
	vec_each(row, writer.rows)
		arrfree(row->open);
	arrfree(writer.rows);
	path_index_release(&writer.index);
	paths_release(&writer.paths);
}
