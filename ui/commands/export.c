#include "ui/commands/export.h"

#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/report/advice.h"
#include "ui/report/profile/summary.h"

bool export_is_unwanted(const struct options *options)
{
	return !options->sampling.sought_stalls && !options->output && !options->format_chosen &&
	       isatty(STDOUT_FILENO);
}

struct error *export_check(const struct profile_format *format, const struct output *output)
{
	if (!format || !format->binary || !output->stream || !isatty(fileno(output->stream)))
		return NULL;
	return error_new(EINVAL,
			 "a %s profile is binary, and would garble the terminal; give -o FILE%s",
			 format->name, format->extension);
}

struct error *export_write(struct profile *profile, const struct options *options,
			   struct output *output)
{
	struct tally *tally = tally_whole(profile, options->sampling.cpu_only);
	tally->query.processes = options->grouping; // It has no part in the counting.
	SCOPED(free_pointer)
	char *advice = advice_for_place(profile->namer, tally, tally->nameless);
	options->format->write(output->stream, &(struct profile_report){ tally, advice });
	SCOPED(free_pointer) char *note = summary_describe_timeline(&tally->snapshot->timeline);
	if (note)
		message("%s", note);
	tally_destroy(tally);
	return output_commit(output);
}
