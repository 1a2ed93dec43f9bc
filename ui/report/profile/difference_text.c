// A difference for reading: the functions whose own time changed most, and then their callers.
#include <math.h>

#include "ui/report/profile/formats.h"
#include "ui/report/text.h"

#define MIN_ROWS 15 // Changes within the noise fill a table up to this many.
#define MAX_NAME_COLUMN 60

struct table_row {
	const struct function_change *function;
	const struct change *change;
};

static double per_second(double rate)
{
	return rate * (double)(SECOND / MILLISECOND);
}

static void write_recording(FILE *stream, const char *label,
			    const struct compared_recording *recording)
{
	const struct recording_stats *stats = &recording->stats;
	fprintf(stream, "%-8s", label);
	text_print(stream, recording->name);
	fprintf(stream, "  %.2f s of process %d ", (double)stats->elapsed / (double)SECOND,
		stats->pid);
	text_print(stream, stats->name.text);
	if (stats->processes > 1)
		fprintf(stream, " and %zu more", stats->processes - 1);
	fputs(stats->hosts[0] ? " on " : "", stream);
	text_print(stream, stats->hosts);
	fputc('\n', stream);
}

static void write_remark(FILE *stream, const char *label, const char *side, const char *text)
{
	if (!text)
		return;
	fprintf(stream, "%s, %s: ", label, side);
	text_print(stream, text);
	fputc('\n', stream);
}

static int compare_rows(const void *left, const void *right)
{
	const struct table_row *a = left;
	const struct table_row *b = right;
	int order = COMPARE(fabs(change_of_rate(b->change)), fabs(change_of_rate(a->change)));
	return order ? order : COMPARE(a->function, b->function);
}

// A vector, largest change first. Of total times, only significant ones that say something more.
static struct table_row *list_rows(const struct difference *difference, bool total)
{
	struct table_row *rows = NULL;
	vec_each(function, difference->functions) {
		const struct change *self = &function->self;
		bool has_own = self->time[SIDE_BEFORE] || self->time[SIDE_AFTER];
		bool calls = memcmp(function->total.time, self->time, sizeof(self->time)) != 0;
		if (total ? function->total.is_significant && calls
			  : self->is_significant || (has_own && arrlen(rows) < MIN_ROWS))
			arrput(rows,
			       ((struct table_row){ function, total ? &function->total : self }));
	}
	vec_sort(rows, compare_rows);
	return rows;
}

static void write_row(FILE *stream, const struct table_row *row, int name_width)
{
	const struct change *change = row->change;
	const double *share = change->share;
	fprintf(stream, "%c%+9.1f %8.1f %8.1f %8.1f  %+6.1f %6.1f%% %6.1f%%  ",
		change->is_significant ? ' ' : '~', per_second(change_of_rate(change)),
		per_second(change->noise), per_second(change->rate[SIDE_BEFORE]),
		per_second(change->rate[SIDE_AFTER]),
		100 * (share[SIDE_AFTER] - share[SIDE_BEFORE]), 100 * share[SIDE_BEFORE],
		100 * share[SIDE_AFTER]);
	const char *module = row->function->module;
	text_print_padded(stream, row->function->name, module[0] ? name_width : 0);
	fputs(module[0] ? "  " : "", stream);
	text_print(stream, module);
	fputc('\n', stream);
}

// Frees the vector @rows.
static void write_table(FILE *stream, const char *title, struct table_row *rows)
{
	int name_width = (int)strlen("FUNCTION");
	vec_each(row, rows)
		name_width =
			MAX(name_width, MIN(text_length(row->function->name), MAX_NAME_COLUMN));
	if (rows)
		fprintf(stream,
			"\n    %-35sSHARE\n"
			"    CHANGE    NOISE   BEFORE    AFTER  CHANGE  BEFORE   AFTER  %-*s  "
			"MODULE\n",
			title, name_width, "FUNCTION");
	vec_each(row, rows)
		write_row(stream, row, name_width);
	arrfree(rows);
}

static void write_verdict(FILE *stream, const struct difference *difference)
{
	size_t count = 0;
	vec_each(function, difference->functions)
		count += function->self.is_significant || function->total.is_significant;
	if (count)
		fprintf(stream, "%zu function%s", count, count == 1 ? "" : "s");
	fprintf(stream, "%s changed by more than the sampling noise; ~ marks a change within it\n",
		count ? "" : "no function");
}

void difference_write_text(FILE *stream, const struct difference *difference)
{
	static const char *const sides[] = { [SIDE_BEFORE] = "before", [SIDE_AFTER] = "after" };
	fputs("livestack " LIVESTACK_VERSION " difference\n", stream);
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		write_recording(stream, sides[side], &difference->recordings[side]);
	fprintf(stream,
		"%s time for each second recorded, summed over threads: %.1f ms before, %.1f ms "
		"after\n",
		difference->cpu_only ? "CPU" : "wall-clock",
		per_second(difference->whole.rate[SIDE_BEFORE]),
		per_second(difference->whole.rate[SIDE_AFTER]));
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		const struct recording_stats *stats = &difference->recordings[side].stats;
		write_remark(stream, "too short", sides[side],
			     difference->recordings[side].too_short);
		write_remark(stream, "biased", sides[side], stats->biased);
		write_remark(stream, "approximate", sides[side],
			     difference->cpu_only ? NULL : stats->approximate);
	}
	write_verdict(stream, difference);
	write_table(stream, "SELF TIME, MS A SECOND", list_rows(difference, false));
	write_table(stream, "TOTAL TIME, MS A SECOND", list_rows(difference, true));
}
