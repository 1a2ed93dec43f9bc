// A recording of all that a tally's snapshot has, whatever its query selects.
#include "sampler/saved/snapshot_writer.h"
#include "ui/report/profile/formats.h"

void profile_write_recording(FILE *stream, const struct profile_report *report)
{
	const struct tally *tally = report->tally;
	struct writer *writer = writer_create(
		stream, (struct writer_settings){ .namer = tally->snapshot->profile->namer,
						  .with_commands = !tally->query.hides_commands,
						  .is_exact = true });
	snapshot_write_recording(tally->snapshot, writer);
	writer_destroy(writer);
}
