// "root;...;leaf MICROSECONDS", as flame graph tools read it.
#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/paths.h"
#include "ui/report/text.h"

static void write_line(FILE *stream, const struct path *path, int64_t microseconds)
{
	for (size_t i = 0; i < path->depth; i++) {
		fputs_unlocked(path->frames[i]->name, stream);
		if (path->frames[i]->is_kernel)
			fputs_unlocked("_[k]", stream);
		fputc_unlocked(i + 1 < path->depth ? ';' : ' ', stream);
	}
	fprintf(stream, "%" PRId64 "\n", microseconds);
}

static char *without_separators(char *name)
{
	for (char *separator = name; (separator = strchr(separator, ';'));)
		*separator = ':';
	return name;
}

void profile_write_folded(FILE *stream, const struct profile_report *report)
{
	// The format has no comments, but a stack without time changes no sum.
	const char *biased = report->tally->snapshot->stats.biased;
	SCOPED(free_pointer) char *reason = biased ? text_escape(biased) : NULL;
	if (reason)
		fprintf(stream, "[biased: %s] 0\n", without_separators(reason));
	struct paths paths = paths_collect(report->tally, PATHS_OF_NAMES);
	// Rust's [u8; 4] must not read as two frames.
	vec_each(frame, paths.frames)
		without_separators((*frame)->name);
	vec_each(path, paths.all) {
		int64_t time = weight_of(path->weight, report->tally->query.cpu_only);
		if (time >= MICROSECOND / 2)
			write_line(stream, path, (time + MICROSECOND / 2) / MICROSECOND);
	}
	paths_release(&paths);
}
