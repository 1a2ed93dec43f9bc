// A profile for reading: functions, processes, threads, and the stacks of the hottest functions.
#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/summary.h"
#include "ui/report/text.h"
#include "ui/report/wait_text.h"

#define MIN_PERCENT 0.05 // Less would print as 0.0%.
#define NOTABLE_QUEUED_SHARE 0.05 // Of the time that threads could have run.
#define MAX_OWNERS 20 // Threads, and processes.
#define MAX_STACKS 5
#define MIN_STACK_PERCENT 1.0
#define MAX_STACK_LINES 64
#define MAX_NAME_COLUMN 60

static double seconds(int64_t time)
{
	return (double)time / (double)SECOND;
}

static void write_function(FILE *stream, const struct tally *tally, const struct row *row,
			   int name_width, int module_width)
{
	const struct place *function = row->place;
	const struct wait *wait = row_wait(row);
	SCOPED(free_pointer)
	char *object =
		wait && wait->brief && wait->kind != WAIT_SLEEP ? wait_brief_text(wait) : NULL;
	fprintf(stream, "%5.1f%%  %5.1f%%  ", tally_percent(tally, row->self),
		tally_percent(tally, row->total));
	text_print_padded(stream, function->name, function->module[0] ? name_width : 0);
	fputs(function->module[0] ? "  " : "", stream);
	text_print_padded(stream, function->module, object ? module_width : 0);
	if (object) {
		fputs("  waits on ", stream);
		text_print(stream, object);
		fputs(row->several_waits ? ", and more" : "", stream);
	}
	fputc('\n', stream);
}

static void write_functions(FILE *stream, const struct tally *tally)
{
	int name_width = (int)strlen("FUNCTION"), module_width = 0;
	size_t left_out = 0;
	vec_each(row, tally->rows) {
		name_width = MAX(name_width, MIN(text_length(row->place->name), MAX_NAME_COLUMN));
		if (row_wait(row))
			module_width = MAX(module_width, text_length(row->place->module));
	}
	fprintf(stream, "\n  SELF   TOTAL  %-*s  MODULE\n", name_width, "FUNCTION");
	vec_each(row, tally->rows) {
		if (tally_percent(tally, row->total) < MIN_PERCENT)
			left_out++;
		else
			write_function(stream, tally, row, name_width, module_width);
	}
	if (left_out)
		fprintf(stream, "and %zu more, each under %.2f%%\n", left_out, MIN_PERCENT);
}

static double queued_share(const struct tally *tally)
{
	const struct time_sums *sums = &tally->sums;
	return tally->query.cpu_only
		       ? 0
		       : (double)sums->queued / (double)MAX(sums->queued + sums->total.cpu, 1);
}

static void write_times(FILE *stream, const struct tally *tally, const struct time_sums *sums,
			const char *name)
{
	fprintf(stream, "%8.3fs  ", seconds(sums->total.cpu));
	if (!tally->query.cpu_only)
		fprintf(stream, "%8.3fs  ", seconds(sums->total.wall));
	text_print(stream, name);
	if (queued_share(tally) >= NOTABLE_QUEUED_SHARE && sums->queued >= MILLISECOND)
		fprintf(stream, "  (%.3fs waiting for a CPU)", seconds(sums->queued));
	fputc('\n', stream);
}

static const char *times_heading(const struct tally *tally)
{
	return tally->query.cpu_only ? "      CPU  " : "      CPU       WALL  ";
}

static void write_groups(FILE *stream, const struct tally *tally, enum process_grouping grouping)
{
	struct group *groups = tally_list_groups(tally, grouping);
	fprintf(stream, "\nPROCESSES  %s%s\n", times_heading(tally),
		grouping == PER_CONTAINER ? "CONTAINER" : "PROGRAM");
	size_t shown = 0;
	for (; shown < MIN(arrlenu(groups), MAX_OWNERS); shown++) {
		const struct group *group = &groups[shown];
		if (tally->query.cpu_only && !group->sums.total.cpu)
			break;
		const char *name = group_name(group->member, grouping);
		SCOPED(free_pointer)
		char *text = group->hottest
				     ? xasprintf("%s  (hottest: %s)", name, group->hottest->name)
				     : NULL;
		fprintf(stream, "%9zu  ", group->processes);
		write_times(stream, tally, &group->sums, text ?: name);
	}
	if (arrlenu(groups) > shown)
		fprintf(stream, "and %zu more\n", arrlenu(groups) - shown);
	arrfree(groups);
}

// Threads that ended long ago may have been merged.
static void write_id(FILE *stream, pid_t id)
{
	if (id)
		fprintf(stream, "%8d  ", id);
	else
		fprintf(stream, "%8s  ", "ended");
}

static void write_processes(FILE *stream, const struct tally *tally)
{
	struct process_time *processes = owners_list_processes(tally);
	fprintf(stream, "\n%8s  %8s  %sPROCESS\n", "PID", "THREADS", times_heading(tally));
	for (size_t i = 0; i < MIN(arrlenu(processes), MAX_OWNERS); i++) {
		const struct thread_time *time = &processes[i].time;
		write_id(stream, time->status->pid);
		if (time->status->pid)
			fprintf(stream, "%8zu  ", processes[i].threads);
		else
			fprintf(stream, "%8s  ", "");
		write_times(stream, tally, &time->sums, owners_name_process(tally, time->status));
	}
	if (arrlenu(processes) > MAX_OWNERS)
		fprintf(stream, "and %zu more\n", arrlenu(processes) - MAX_OWNERS);
	arrfree(processes);
}

static void write_threads(FILE *stream, const struct tally *tally, bool with_pids)
{
	struct thread_time *threads = owners_list_threads(tally);
	fprintf(stream, "\n%s%8s  %sTHREAD\n", with_pids ? "     PID  " : "", "TID",
		times_heading(tally));
	for (size_t i = 0; i < MIN(arrlenu(threads), MAX_OWNERS); i++) {
		if (with_pids)
			write_id(stream, threads[i].status->pid);
		write_id(stream, threads[i].status->tid);
		write_times(stream, tally, &threads[i].sums, threads[i].status->name.text);
	}
	if (arrlenu(threads) > MAX_OWNERS)
		fprintf(stream, "and %zu more\n", arrlenu(threads) - MAX_OWNERS);
	arrfree(threads);
}

static void write_frame(FILE *stream, const struct stack_frame *frame, int width)
{
	const struct place *line = frame->line;
	fputs("  ", stream);
	text_print_padded(stream, line->name, width);
	fputs("  ", stream);
	text_print(stream, line->file ? lbasename(line->file) : line->module);
	if (line->file)
		fprintf(stream, ":%u", line->line);
	fputs(frame->inlined ? " (inlined)\n" : "\n", stream);
}

static void write_stack(FILE *stream, const struct tally *tally, const struct row *row)
{
	fputs("\nHottest stack of ", stream);
	text_print(stream, row->place->name);
	fputc('\n', stream);
	struct stack_frame *frames = NULL;
	stack_list_frames(row->hottest->stack, tally->query.internals, &frames);
	size_t shown = MIN(arrlenu(frames), MAX_STACK_LINES);
	int width = 0;
	for (size_t i = 0; i < shown; i++)
		width = MAX(width, MIN(text_length(frames[i].line->name), MAX_NAME_COLUMN));
	for (size_t i = 0; i < shown; i++)
		write_frame(stream, &frames[i], width);
	if (arrlenu(frames) > shown)
		fputs("  ...\n", stream);
	arrfree(frames);
}

static void write_remark(FILE *stream, const char *label, const char *text)
{
	if (!text)
		return;
	fprintf(stream, "%s: ", label);
	text_print(stream, text);
	fputc('\n', stream);
}

void profile_write_text(FILE *stream, const struct profile_report *report)
{
	const struct tally *tally = report->tally;
	SCOPED(free_pointer) char *title = owners_describe(tally);
	fprintf(stream, "livestack " LIVESTACK_VERSION " profile  %s\n", title);
	fprintf(stream, "%.2f s recorded; shares are of %.2f s of %s time, summed over threads\n",
		seconds(tally_length(tally)), seconds(tally->total),
		tally->query.cpu_only ? "CPU" : "wall-clock");
	const struct recording_stats *stats = &tally->snapshot->stats;
	if (queued_share(tally) >= NOTABLE_QUEUED_SHARE)
		fprintf(stream,
			"waiting for a CPU: %.2f s, or %.0f%% of the time that threads could run\n",
			seconds(tally->sums.queued), 100 * queued_share(tally));
	SCOPED(free_pointer) char *quota = summary_describe_quota(stats);
	write_remark(stream, "throttled", quota);
	write_remark(stream, "biased", stats->biased);
	write_remark(stream, "approximate",
		     summary_approximation(&tally->sums, stats, tally->query.cpu_only));
	write_remark(stream, "hint", report->advice);
	enum process_grouping grouping = tally->query.processes
						 ?: stats_are_of_scope(stats) ? PER_PROGRAM
									      : PER_PROCESS;
	if (grouping != PER_PROCESS)
		write_groups(stream, tally, grouping);
	write_functions(stream, tally);
	bool several = owners_span_processes(tally);
	if (several || owners_have_commands(tally))
		write_processes(stream, tally);
	write_threads(stream, tally, several);
	for (size_t i = 0; i < MIN(arrlenu(tally->rows), MAX_STACKS); i++) {
		const struct row *row = &tally->rows[i];
		if (row->hottest->stack->kind != STACK_LABEL &&
		    tally_percent(tally, row->self) >= MIN_STACK_PERCENT)
			write_stack(stream, tally, row);
	}
}
