// "root;...;leaf MICROSECONDS", as flame graph tools read it.
#include <inttypes.h>

#include "resolve/base/clock.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/paths.h"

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

void profile_write_folded(FILE *stream, const struct profile_report *report)
{
	struct paths paths = paths_collect(report->tally, PATHS_OF_NAMES);
	vec_each(frame, paths.frames) {
		// Rust's [u8; 4] must not read as two frames.
		for (char *separator = (*frame)->name; (separator = strchr(separator, ';'));)
			*separator = ':';
	}
	vec_each(path, paths.all) {
		int64_t time = weight_of(path->weight, report->tally->query.cpu_only);
		if (time >= MICROSECOND / 2)
			write_line(stream, path, (time + MICROSECOND / 2) / MICROSECOND);
	}
	paths_release(&paths);
}
