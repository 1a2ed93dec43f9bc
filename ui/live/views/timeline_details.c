#include "ui/live/views/timeline_details.h"

#include "resolve/base/scoped.h"
#include "sampler/profile/stall_causes.h"
#include "ui/live/short_command.h"
#include "ui/live/views/lane.h"
#include "ui/report/stall_text.h"
#include "ui/report/time_text.h"

#define COMMAND_WIDTH 50

bool lane_has_thread(const struct lane *lane, uint32_t thread)
{
	for (size_t i = 0; i <= lane->members; i++) {
		if (lane[i].track->status.thread == thread)
			return true;
	}
	return false;
}

struct lane_details lane_details_count(const struct lane *lane, struct span cell, int column)
{
	struct lane_details details = { .span = cell,
					.activity = lane_shown_activity(&lane->cells[column]) };
	struct charge *charges = NULL;
	for (size_t i = lane->members > 0; i <= lane->members; i++)
		track_sum(lane[i].track, cell, &charges);
	int64_t heaviest = 0;
	vec_each(charge, charges) {
		enum activity activity = stack_activity(charge->stack, charge->weight.cpu);
		details.times[activity] += charge->weight.wall;
		if (activity == details.activity && charge->weight.wall > heaviest) {
			heaviest = charge->weight.wall;
			details.stack = charge->stack;
		}
	}
	arrfree(charges);
	return details;
}

char *lane_describe_name(const struct lane *lane)
{
	const char *name = lane->track->status.name.text;
	int stem = (int)pool_stem_length(name);
	return lane->members
		       ? xasprintf("%.*s%s ×%zu", stem, name, name[stem] ? "*" : "", lane->members)
		       : xstrdup(name);
}

static char *describe_times(const struct lane_details *details)
{
	int64_t total = 0;
	for (size_t i = 0; i < ACTIVITY_COUNT; i++)
		total += details->times[i];
	char *text = NULL;
	for (enum activity i = 0; total && i < ACTIVITY_COUNT; i++) {
		double percent = 100 * (double)details->times[i] / (double)total;
		if (percent <= 0.5)
			continue;
		bool has_stack = details->stack && i == details->activity;
		SCOPED(free_pointer)
		char *place = stall_line_text(has_stack ? stack_own_line(details->stack) : NULL);
		SCOPED(free_pointer) char *before = text;
		text = xasprintf("%s%s%s %.0f%%%s%s%s", before ? before : "", before ? ", " : "",
				 lane_activity_text(i), percent, place[0] ? " (most" : "", place,
				 place[0] ? ")" : "");
	}
	return text ? text : xstrdup("nothing is recorded");
}

// Among several processes, a main thread goes by its command line.
static char *describe_thread(const struct lane *lane, const struct profile_snapshot *snapshot)
{
	const struct thread_status *status = &lane->track->status;
	const struct profile_thread *known = threads_find(snapshot->threads, status->thread);
	bool has_command = known && known->status.command && status->tid == status->pid &&
			   snapshot->stats.processes > 1;
	SCOPED(free_pointer)
	char *name = has_command ? short_command(known->status.command, COMMAND_WIDTH)
				 : lane_describe_name(lane);
	return lane->members ? TAKE(name) : xasprintf("%d %s", status->tid, name);
}

char *lane_describe(const struct lane *lane, const struct lane_details *details,
		    const struct profile_snapshot *snapshot)
{
	SCOPED(free_pointer) char *thread = describe_thread(lane, snapshot);
	SCOPED(free_pointer) char *times = describe_times(details);
	return xasprintf("%s, %s: %s", time_text_span(details->span).text, thread, times);
}

char *stall_describe(const struct stall *stall, const struct recording_stats *stats,
		     struct area area)
{
	struct time_text start =
		time_text_local(clock_timespec(stats->started_at + stall->span.start));
	SCOPED(free_pointer) char *text = stall_text(stall);
	SCOPED(free_pointer) char *cause = stall_cause_text(stall);
	SCOPED(free_pointer)
	char *whole = xasprintf(
		"%s, %d %s %s%s%s%s", start.text, stall->thread.tid, stall->thread.name.text, text,
		stall->is_open ? " (not over yet)" : "", cause ? "; " : "", cause ? cause : "");
	return cause && pen_measure_wrapped(area.columns, whole) > area.rows
		       ? xasprintf("%s, %s", start.text, cause)
		       : TAKE(whole);
}
