// A recording of a tally's span, or else of all its snapshot, whatever else its query selects.
#include "sampler/saved/snapshot_writer.h"
#include "ui/report/profile/formats.h"

void profile_write_recording(FILE *stream, const struct profile_report *report)
{
	const struct tally *tally = report->tally;
	struct writer *writer = writer_create(
		stream, (struct writer_settings){ .namer = tally->snapshot->profile->namer,
						  .with_commands = !tally->query.hides_commands,
						  .is_exact = true });
	snapshot_write_recording(
		tally->snapshot,
		span_length(tally->query.span) ? tally_span(tally) : (struct span){ 0 }, writer);
	writer_destroy(writer);
}
