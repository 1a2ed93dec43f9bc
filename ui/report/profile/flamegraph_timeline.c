#include "ui/report/profile/flamegraph_timeline.h"

#include <inttypes.h>

#include "resolve/base/scoped.h"
#include "ui/report/json.h"
#include "ui/report/profile/page.h"
#include "ui/report/profile/path_index.h"
#include "ui/report/profile/pieces.h"
#include "ui/report/profile/summary.h"
#include "ui/report/stall_text.h"
#include "ui/report/text.h"

// A piece takes about 40 bytes of the page.
#define SPARE_STACK_PIECES 200000
#define SPARE_LANE_PIECES 60000
#define MAX_STALL_PIECES 40000
#define MAX_STALLS 100

// @lanes may be NULL.
static void collect(const struct path_index *index, struct span span, struct pieces *stacks,
		    struct pieces *lanes)
{
	vec_each(track, index->tally->snapshot->timeline.tracks) {
		if (!tally_holds_track(index->tally, track))
			continue;
		struct track_reader reader = { .track = track, .span = span };
		for (const struct timed_charge *charge; (charge = track_read(&reader));) {
			const struct path_share *share =
				path_index_find(index, track->status.thread, charge->stack);
			if (!share)
				continue;
			struct piece piece = { { path_share_thread(share), (uint32_t)share->path },
					       charge->span,
					       charge->weight };
			pieces_add(stacks, &piece);
			piece.key.kind = charge->activity;
			piece.weight.cpu = 0;
			if (lanes)
				pieces_add(lanes, &piece);
		}
	}
}

static int64_t to_microseconds(int64_t time)
{
	return (time + MICROSECOND / 2) / MICROSECOND;
}

static void write_pieces(FILE *stream, const char *key, const struct pieces *pieces)
{
	fprintf(stream, "\"%s\":[", key);
	vec_each(piece, pieces->all)
		fprintf(stream,
			"%s\n%" PRIu32 ",%" PRIu32 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64,
			piece == pieces->all ? "" : ",", piece->key.kind, piece->key.thread,
			to_microseconds(piece->span.start),
			to_microseconds(span_length(piece->span)),
			to_microseconds(piece->weight.wall), to_microseconds(piece->weight.cpu));
	fputc(']', stream);
}

// Frees @text, which may be NULL.
static json_t *escaped_json(char *text)
{
	SCOPED(free_pointer) char *escaped = text_escape(text ? text : "");
	free(text);
	return json_string(escaped);
}

static json_t *span_json(struct span span)
{
	return json_pack("{sI sI}", "start", (json_int_t)span.start, "end", (json_int_t)span.end);
}

// Coarse steps would blur a stall, so it gets stacks of its own while there is *@room.
static void write_stall(FILE *stream, const struct path_index *index, const struct stall *stall,
			struct span span, size_t *room)
{
	fputc('{', stream);
	page_write_member(stream, "span", span_json(span));
	page_write_member(stream, "length", json_integer(span_length(stall->span)));
	page_write_member(stream, "isOpen", json_boolean(stall->is_open));
	page_write_member(stream, "thread", json_integer(stall->thread.number));
	page_write_member(
		stream, "threadName",
		escaped_json(xasprintf("%s (%d)", stall->thread.name.text, stall->thread.tid)));
	page_write_member(stream, "holder", json_integer(stall->holder.number));
	page_write_member(stream, "text", escaped_json(stall_text(stall)));
	page_write_member(stream, "cause", escaped_json(stall_cause_text(stall)));
	struct pieces stacks = { .step = NEVER };
	if (*room)
		collect(index, span, &stacks, NULL);
	if (arrlenu(stacks.all) > *room)
		pieces_release(&stacks);
	*room -= stacks.all ? arrlenu(stacks.all) : *room;
	write_pieces(stream, "stacks", &stacks);
	pieces_release(&stacks);
	fputc('}', stream);
}

static void write_stalls(FILE *stream, const struct path_index *index, size_t room)
{
	const struct tally *tally = index->tally;
	size_t count = 0;
	fputs("\"stalls\":[", stream);
	vec_each(stall, tally->snapshot->stalls) {
		struct span span = span_overlap(stall->span, tally_span(tally));
		const struct thread_time *thread = tally_thread(tally, stall->thread.number);
		bool in_scope = tally->query.scope.kind == SCOPE_ALL || (thread && thread->status);
		if (!span_length(span) || !in_scope || count++ >= MAX_STALLS)
			continue;
		fputs(count > 1 ? ",\n" : "", stream);
		write_stall(stream, index, stall, span, &room);
	}
	fputs("],\n", stream);
	page_write_member(stream, "hasMoreStalls", json_boolean(count > MAX_STALLS));
}

void flamegraph_write_timeline(FILE *stream, const struct tally *tally, const struct paths *paths)
{
	const struct profile_snapshot *snapshot = tally->snapshot;
	if (!span_length(tally_span(tally)) || !paths->shares)
		return;
	struct path_index index = path_index_build(paths, tally);
	struct pieces stacks = { .step = SPAN_GRAIN, .spare = SPARE_STACK_PIECES };
	struct pieces lanes = { .step = SPAN_GRAIN, .spare = SPARE_LANE_PIECES };
	collect(&index, tally_span(tally), &stacks, &lanes);

	fputs("\"timeline\":{", stream);
	page_write_member(stream, "span", span_json(tally_span(tally)));
	page_write_member(stream, "period", json_integer(snapshot->stats.period));
	page_write_member(stream, "remark",
			  escaped_json(summary_describe_timeline(&snapshot->timeline)));
	page_write_member(stream, "stackStep", json_integer(stacks.step));
	page_write_member(stream, "laneStep", json_integer(lanes.step));
	page_write_member(stream, "shortestStall", json_integer(snapshot->stats.shortest_stall));
	write_stalls(stream, &index, stacks.step > SPAN_GRAIN ? MAX_STALL_PIECES : 0);
	write_pieces(stream, "stacks", &stacks);
	fputs(",\n", stream);
	write_pieces(stream, "lanes", &lanes);
	fputs("},\n", stream);
	pieces_release(&stacks);
	pieces_release(&lanes);
	path_index_release(&index);
}
