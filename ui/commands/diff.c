// --diff: what changed between two recordings.
#include "resolve/base/scoped.h"
#include "sampler/profile/difference.h"
#include "ui/cli/message.h"
#include "ui/commands/commands.h"
#include "ui/load/recordings.h"
#include "ui/load/saved_names.h"
#include "ui/report/profile/formats.h"

struct comparing {
	struct recordings recordings;
	struct playback playbacks[SIDE_COUNT];
	struct profile profiles[SIDE_COUNT];
	struct difference_request request;
};

static struct error *open_both(struct comparing *comparing, const struct options *options)
{
	struct error *error = recordings_add_paths(&comparing->recordings, options->files, 0);
	for (unsigned side = 0; !error && side < SIDE_COUNT; side++) {
		error = recordings_play(&comparing->recordings, side, 1,
					&comparing->playbacks[side]);
		comparing->request.names[side] = comparing->recordings.files[side]->name;
	}
	if (error)
		return error;
	comparing->request.cpu_only = recordings_choose_cpu(&comparing->recordings);
	return NULL;
}

static struct error *read_side(struct comparing *comparing, enum side side)
{
	struct profile *profile = &comparing->profiles[side];
	struct playback *playback = &comparing->playbacks[side];
	profile_open(profile, NULL);
	profile->timeline.limits = TIMELINE_WHOLE;
	playback->cpu_only = comparing->request.cpu_only;
	struct batch_source source = playback_source(playback);
	profile_collect(profile, &source);
	comparing->request.snapshots[side] = profile_snapshot_take(profile);
	return TAKE(playback->error);
}

static struct error *write_difference(const struct difference_request *request,
				      const struct profile_format *format, struct output *output)
{
	struct error *error = output_begin(output);
	if (error)
		return error;
	struct difference difference = difference_compute(request);
	format->write_difference(output->stream, &difference);
	difference_release(&difference);
	return output_commit(output);
}

int command_diff(const struct options *options, struct output *output)
{
	struct error *error = recordings_check_output(options);
	if (error)
		return message_failure(error, STATUS_USAGE);
	struct resolver resolver;
	resolver_open(&resolver, options);
	struct comparing comparing = { .recordings.options = options,
				       .request.with_nodes = options->format->draws_stacks };
	error = open_both(&comparing, options);
	if (!error) {
		saved_names_improve(&comparing.recordings.sites, &resolver);
		error = read_side(&comparing, SIDE_BEFORE) ?: read_side(&comparing, SIDE_AFTER) ?:
			write_difference(&comparing.request, options->format, output);
	}
	int status = error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		profile_snapshot_drop(comparing.request.snapshots[side]);
		profile_release(&comparing.profiles[side]);
		playback_release(&comparing.playbacks[side]);
	}
	recordings_release(&comparing.recordings);
	resolver_close(&resolver, status);
	return status;
}
