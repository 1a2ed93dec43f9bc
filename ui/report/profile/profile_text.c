// A profile for reading: functions, processes, threads, and the stacks of the hottest functions.
#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/functions.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/stack_lines.h"
#include "ui/report/text.h"

#define MIN_PERCENT 0.05 // Less would print as 0.0%.
#define MAX_OWNERS 20 // Threads, and processes.
#define MAX_STACKS 5
#define MIN_STACK_PERCENT 1.0
#define MAX_STACK_LINES 64
#define MAX_NAME_COLUMN 60

static double seconds(int64_t time)
{
	return (double)time / (double)SECOND;
}

static void write_functions(FILE *stream, const struct functions *functions)
{
	int width = (int)strlen("FUNCTION");
	vec_each(function, functions->ranked)
		width = MAX(width, MIN(text_length((*function)->key.name), MAX_NAME_COLUMN));
	fprintf(stream, "\n  SELF   TOTAL  %-*s  MODULE\n", width, "FUNCTION");
	size_t left_out = 0;
	vec_each(entry, functions->ranked) {
		const struct function *function = *entry;
		double total = functions_percent(functions, function->total);
		left_out += total < MIN_PERCENT;
		if (total < MIN_PERCENT)
			continue;
		fprintf(stream, "%5.1f%%  %5.1f%%  ", functions_percent(functions, function->self),
			total);
		text_print_padded(stream, function->key.name, function->key.module[0] ? width : 0);
		fputs(function->key.module[0] ? "  " : "", stream);
		text_print(stream, function->key.module);
		fputc('\n', stream);
	}
	if (left_out)
		fprintf(stream, "and %zu more, each under %.2f%%\n", left_out, MIN_PERCENT);
}

static void write_times(FILE *stream, struct weight weight, bool cpu_only)
{
	fprintf(stream, "%8.3fs  ", seconds(weight.cpu));
	if (!cpu_only)
		fprintf(stream, "%8.3fs  ", seconds(weight.wall));
}

static const char *times_heading(bool cpu_only)
{
	return cpu_only ? "      CPU  " : "      CPU       WALL  ";
}

static void write_processes(FILE *stream, const struct profile_report *report)
{
	struct owning_process *processes = owners_list_processes(report->profile);
	fprintf(stream, "\n%8s  %8s  %sPROCESS\n", "PID", "THREADS",
		times_heading(report->cpu_only));
	for (size_t i = 0; i < MIN(arrlenu(processes), MAX_OWNERS); i++) {
		fprintf(stream, "%8d  %8zu  ", processes[i].pid, processes[i].threads);
		write_times(stream, processes[i].weight, report->cpu_only);
		text_print(stream, processes[i].name);
		fputc('\n', stream);
	}
	if (arrlenu(processes) > MAX_OWNERS)
		fprintf(stream, "and %zu more\n", arrlenu(processes) - MAX_OWNERS);
	arrfree(processes);
}

static void write_threads(FILE *stream, const struct profile_report *report, bool with_pids)
{
	const struct profile_thread **threads = owners_list_threads(report->profile);
	fprintf(stream, "\n%s%8s  %sTHREAD\n", with_pids ? "     PID  " : "", "TID",
		times_heading(report->cpu_only));
	for (size_t i = 0; i < MIN(arrlenu(threads), MAX_OWNERS); i++) {
		if (with_pids)
			fprintf(stream, "%8d  ", threads[i]->status.pid);
		fprintf(stream, "%8d  ", threads[i]->status.tid);
		write_times(stream, threads[i]->weight, report->cpu_only);
		text_print(stream, threads[i]->status.name.text);
		fputc('\n', stream);
	}
	if (arrlenu(threads) > MAX_OWNERS)
		fprintf(stream, "and %zu more\n", arrlenu(threads) - MAX_OWNERS);
	arrfree(threads);
}

static void write_stack(FILE *stream, const struct function *function)
{
	fputs("\nHottest stack of ", stream);
	text_print(stream, function->key.name);
	fputc('\n', stream);
	struct stack_line *lines = stack_lines_list(function->hottest, MAX_STACK_LINES + 1);
	int width = 0;
	vec_each(line, lines)
		width = MAX(width, MIN(text_length(line->function), MAX_NAME_COLUMN));
	for (size_t i = 0; i < MIN(arrlenu(lines), MAX_STACK_LINES); i++) {
		fputs("  ", stream);
		text_print_padded(stream, lines[i].function, width);
		fputs("  ", stream);
		text_print(stream, lines[i].source[0] ? lines[i].source : lines[i].module);
		fputs(lines[i].inlined ? " (inlined)\n" : "\n", stream);
	}
	if (arrlenu(lines) > MAX_STACK_LINES)
		fputs("  ...\n", stream);
	stack_lines_free(lines);
}

void profile_write_text(FILE *stream, const struct profile_report *report)
{
	const struct profile *profile = report->profile;
	struct functions functions = { 0 };
	functions_tally(&functions, profile, report->cpu_only);
	SCOPED(free_pointer) char *title = owners_describe(report);
	fprintf(stream, "livestack " LIVESTACK_VERSION " profile  %s\n", title);
	fprintf(stream, "%.2f s recorded; shares are of %.2f s of %s time, summed over threads\n",
		seconds(profile->stats.elapsed), seconds(functions.total),
		report->cpu_only ? "CPU" : "wall-clock");
	write_functions(stream, &functions);
	bool several = owners_span_processes(profile);
	if (several)
		write_processes(stream, report);
	write_threads(stream, report, several);
	for (size_t i = 0; i < MIN(arrlenu(functions.ranked), MAX_STACKS); i++) {
		const struct function *function = functions.ranked[i];
		if (function->hottest->kind != STACK_LABEL &&
		    functions_percent(&functions, function->self) >= MIN_STACK_PERCENT)
			write_stack(stream, function);
	}
	functions_release(&functions);
}
