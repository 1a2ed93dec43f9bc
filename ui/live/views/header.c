#include "ui/live/views/header.h"

#include <inttypes.h>
#include <math.h>

#include "resolve/base/scoped.h"
#include "ui/cli/status.h"
#include "ui/live/views/view.h"
#include "ui/live/waiting.h"
#include "ui/report/time_text.h"

#define RATE_TOLERANCE 0.05
#define ACTIVITY_WIDTH 25 // That the tabs make room for.

struct thread_count {
	int threads, processes, stopped;
	double cpu_load, queued_load;
};

static struct thread_count count_threads(const struct profile_snapshot *snapshot)
{
	struct thread_count count = { 0 };
	vec_each(thread, snapshot->threads) {
		if (!snapshot_lists(snapshot, thread))
			continue;
		count.threads++;
		count.processes += thread->status.tid == thread->status.pid;
		count.stopped += thread->status.state == 'T';
		count.cpu_load += thread->cpu_load;
		count.queued_load += thread->queued_load;
	}
	return count;
}

// Returns the room that it leaves.
static int draw_state(const struct model *model, bool stopped, struct pen pen)
{
	const struct recording_stats *stats = &model_tally(model)->snapshot->stats;
	stopped |= stats->finished;
	SCOPED(free_pointer)
	char *text = model->paused	      ? xstrdup("PAUSED")
		     : stats->hosts	      ? xstrdup("SAVED")
		     : stats->has_exit_status ? xasprintf("EXITED %d", stats->exit_status)
		     : stats->target_exited   ? xstrdup("EXITED")
					      : xstrdup(stopped ? "STOPPED" : "LIVE");
	int start = pen.column = MAX(pen.end - (int)strlen(text), 0);
	pen_print(pen_in(&pen, model->paused || stopped ? STYLE_WARNING : STYLE_KEY), "%s", text);
	return MAX(start - 1, 0);
}

static char *describe_window(const struct model *model)
{
	const struct profile_snapshot *snapshot = model_tally(model)->snapshot;
	struct span shown = span_overlap(viewport_span(model_tally(model)->lanes.viewport),
					 snapshot->timeline.span);
	if (model->view == VIEW_TIMELINE && span_length(shown))
		return xasprintf("%s on view", time_text_length(span_length(shown)).text);
	if (span_length(model->settings.span))
		return xasprintf(
			"span %s",
			time_text_length(span_length(query_span(&model->settings, snapshot))).text);
	enum window window = model->settings.window;
	int64_t seconds = (snapshot->lengths[window] + SECOND / 2) / SECOND;
	const char *word = window == WINDOW_RECENT ? "last"
			   : snapshot->was_reset   ? "since reset"
						   : "all";
	if (seconds >= 600)
		return xasprintf("%s %" PRId64 "m", word, seconds / 60);
	return xasprintf("%s %" PRId64 "s", word, seconds);
}

static void draw_title(const struct model *model, struct pen pen)
{
	const struct profile_snapshot *snapshot = model_tally(model)->snapshot;
	struct thread_count count = count_threads(snapshot);
	pen.end = draw_state(model, count.threads && count.stopped == count.threads, pen);
	const struct tally *tally = model_tally(model);
	if (span_length(tally->query.span) && tally->query.need != NEED_LANES)
		count.cpu_load = (double)tally->span_cpu / (double)MAX(tally_length(tally), 1);
	SCOPED(free_pointer) char *window = describe_window(model);
	SCOPED(free_pointer)
	char *who = count.processes > 1 || stats_are_of_scope(&snapshot->stats)
			    ? xasprintf("%d process%s", count.processes,
					count.processes == 1 ? "" : "es")
			    : xasprintf("pid %d", snapshot->stats.pid);
	SCOPED(free_pointer)
	char *facts = xasprintf("  %s  %d thread%s  cpu %.0f%%  ", who, count.threads,
				count.threads == 1 ? "" : "s", 100 * count.cpu_load);
	const char *clock = model->settings.cpu_only ? "wall [CPU]" : "[WALL] cpu";
	const char *name = snapshot->stats.name.text;
	int needed = pen_measure(name) + (int)(strlen(facts) + strlen(clock) + 2 + strlen(window));
	pen_cell(pen_in(&pen, STYLE_KEY), needed + 11 <= pen_room(&pen) ? 11 : 0, "livestack");
	pen_print(pen_in(&pen, STYLE_STRONG), "%s", name);
	pen_print(pen_in(&pen, STYLE_PLAIN), "%s", facts);
	pen_print(pen_in(&pen, STYLE_STRONG), "%s  %s", clock, window);
}

static void draw_status(const struct model *model, struct pen pen)
{
	const struct tally *tally = model_tally(model);
	const struct recording_stats *stats = &tally->snapshot->stats;
	int asked = (int)(SECOND / stats->period);
	double rate = tally->snapshot->rate;
	if (rate > 0 && fabs(rate - asked) > MAX(asked * RATE_TOLERANCE, 1))
		pen_print(&pen, "%.0f of ", rate);
	pen_print(&pen, "%d Hz%s via %s  ", asked, stats->rationed ? " (lowered)" : "",
		  capture_method_text(stats->methods));
	int complete = time_sums_percent_complete(&tally->sums, tally->query.cpu_only);
	pen_print(pen_in(&pen, complete < 90 ? STYLE_WARNING : STYLE_FAINT), "%d%% complete  ",
		  complete);
	pen_print(pen_in(&pen, stats->lost ? STYLE_WARNING : STYLE_FAINT), "%" PRIu64 " lost  ",
		  stats->lost);
	SCOPED(free_pointer)
	char *pause = xasprintf("pause %" PRId64 " us  ", stats->longest_pause / MICROSECOND);
	SCOPED(free_pointer) char *cost = xasprintf("own cpu %.1f%%", 100 * model->own_load);
	bool fits = (int)(strlen(pause) + strlen(cost)) <= pen_room(&pen);
	pen_print(pen_in(&pen, STYLE_FAINT), "%s%s", pause, cost + (fits ? 0 : strlen("own ")));
}

// Tabs lose their names from Output leftwards, and Timeline last. This is the view that is @nth to
// lose it, and also the other way round.
static unsigned nth_to_shrink(unsigned nth)
{
	return (VIEW_COUNT + VIEW_OUTPUT - nth) % VIEW_COUNT;
}

// How many must go without their names, so that the tabs fit in @room.
static unsigned count_nameless_tabs(const struct model *model, int room)
{
	for (unsigned i = 0; i < VIEW_COUNT; i++)
		room -= 4 + (int)strlen(views[i]->name);
	unsigned count = 0;
	for (; room < 0 && count < VIEW_COUNT; count++) {
		unsigned view = nth_to_shrink(count);
		room += view == model->view ? 0 : 1 + (int)strlen(views[view]->name);
	}
	return count;
}

static void draw_tabs(const struct model *model, struct pen pen)
{
	const char *internals = model->settings.internals ? " +internals" : "";
	double queued = count_threads(model_tally(model)->snapshot).queued_load;
	SCOPED(free_pointer)
	char *starved = queued >= NOTABLE_QUEUED_LOAD && model->view != VIEW_OUTPUT &&
					!span_length(model->settings.span)
				? xasprintf(" waiting for a CPU %.0f%%", 100 * queued)
				: xstrdup("");
	int needed = (int)(strlen(internals) + strlen(starved)) +
		     (model->activity ? MIN(1 + pen_measure(model->activity), ACTIVITY_WIDTH) : 0);
	unsigned nameless = count_nameless_tabs(model, pen_room(&pen) - needed);
	for (unsigned i = 0; i < VIEW_COUNT; i++) {
		if (i == model->view) {
			pen_print(pen_in(&pen, STYLE_INVERSE), "[%u %s]", i + 1, views[i]->name);
		} else {
			bool has_name = nth_to_shrink(i) >= nameless;
			pen_print(pen_in(&pen, STYLE_KEY), " %u", i + 1);
			pen_print(pen_in(&pen, STYLE_PLAIN), has_name ? " %s " : " ",
				  views[i]->name);
		}
	}
	pen_print(pen_in(&pen, STYLE_FAINT), "%s", internals);
	pen_print(pen_in(&pen, STYLE_WARNING), "%s", starved);
	if (model->activity)
		pen_print(pen_in(&pen, STYLE_FAINT), " %s", model->activity);
}

static void draw_narrowing(const struct model *model, struct pen pen)
{
	const struct scope *scope = &model->settings.scope;
	const struct thread_status *member = &scope->member;
	const char *name = member->name.text;
	const char *filter = model->settings.filter.text;
	pen_print(&pen, " Only");
	if (scope->kind == SCOPE_PROCESS)
		pen_print(&pen, " process %d %s", member->pid, member->process_name.text);
	else if (scope->kind == SCOPE_PROGRAM)
		pen_print(&pen, " the program %s", group_name(member, PER_PROGRAM));
	else if (scope->kind == SCOPE_CONTAINER)
		pen_print(&pen, " %s", group_name(member, PER_CONTAINER));
	else if (scope->kind == SCOPE_POOL)
		pen_print(&pen, " the pool %.*s*", (int)pool_stem_length(name), name);
	else if (scope->kind == SCOPE_THREAD)
		pen_print(&pen, " thread %d %s", member->tid, name);
	const struct tally *tally = model_tally(model);
	const char *comma = scope->kind == SCOPE_ALL ? "" : ",";
	if (span_length(model->settings.span)) {
		pen_print(&pen, "%s %s", comma, time_text_span(model->settings.span).text);
		comma = ",";
	}
	if (filter[0])
		pen_print(&pen, "%s what matches '%s'", comma, filter);
	if (filter[0] && tally->unfiltered && view_is_ready(model))
		pen_print(&pen, ": %.1f%% of the time",
			  100 * (double)tally->total / (double)tally->unfiltered);
	pen_print(pen_in(&pen, STYLE_FAINT), "  (Esc widens)");
}

static bool is_narrowed(const struct model *model)
{
	return model->settings.scope.kind != SCOPE_ALL || model->settings.filter.text[0] ||
	       span_length(model->settings.span);
}

int header_rows(const struct model *model)
{
	SCOPED(free_pointer)
	char *deadlock = waiting_describe_deadlock(model_tally(model)->snapshot);
	return 3 + (deadlock != NULL) + is_narrowed(model);
}

void header_draw(const struct model *model, struct area area)
{
	draw_title(model, pen_at(area, 0, STYLE_PLAIN));
	draw_status(model, pen_at(area, 1, STYLE_FAINT));
	draw_tabs(model, pen_at(area, 2, STYLE_PLAIN));
	SCOPED(free_pointer)
	char *deadlock = waiting_describe_deadlock(model_tally(model)->snapshot);
	struct pen pen = pen_at(area, 3, STYLE_ALARM);
	if (deadlock)
		pen_cell(&pen, pen_room(&pen), deadlock);
	if (is_narrowed(model))
		draw_narrowing(model, pen_at(area, deadlock ? 4 : 3, STYLE_WARNING));
}
