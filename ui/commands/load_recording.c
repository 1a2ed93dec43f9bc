// --load of recordings: the live view on their sum, or an export of it.
#include <locale.h>

#include "resolve/base/scoped.h"
#include "sampler/profile/read_ahead.h"
#include "ui/cli/message.h"
#include "ui/commands/commands.h"
#include "ui/commands/export.h"
#include "ui/commands/saving.h"
#include "ui/commands/stall_printer.h"
#include "ui/live/live.h"
#include "ui/live/terminal/screen.h"
#include "ui/load/recordings.h"
#include "ui/load/saved_names.h"
#include "ui/report/profile/summary.h"

struct loading {
	struct options options; // With what the files imply.
	struct resolver resolver;
	struct recordings recordings;
	struct playback playback;
	struct read_ahead ahead;
	struct profile profile;
	struct batch_source source;
};

static struct error *read_all(struct loading *loading)
{
	profile_collect(&loading->profile, &loading->source);
	return TAKE(loading->playback.error);
}

static void suspend(void *context)
{
	(void)context;
	signal_raise_default(SIGTSTP);
}

static struct error *show(struct loading *loading)
{
	struct error *error = read_all(loading);
	if (error)
		return error;
	SCOPED(close_fd) int signal_fd = signals_block();
	signals_on_terminal_stop(SIG_DFL);
	struct live_input input = { .options = &loading->options,
				    .profile = &loading->profile,
				    .source = loading->source,
				    .transcript =
					    &(struct transcript){ .read_fd = -1, .write_fd = -1 },
				    .signal_fd = signal_fd,
				    .deadline = NEVER,
				    .suspend = suspend };
	if (!live_show(&input, &(struct caught_signal){ 0 }))
		resolver_abandon(STATUS_DONE);
	return NULL;
}

static struct error *save(struct loading *loading, struct output *output)
{
	SCOPED(saving_close) struct saving saving;
	return saving_open(&saving, output, &loading->profile, NULL) ?:
		       read_all(loading) ?: saving_finish(&saving);
}

static struct error *export(struct loading *loading, struct output *output)
{
	const struct options *options = &loading->options;
	loading->playback.cpu_only = options->sampling.cpu_only;
	loading->playback.hides_commands = !options->sampling.with_commands;
	if (!options->format)
		return read_all(loading);
	if (options->format->is_recording)
		return save(loading, output);
	return read_all(loading) ?: output_begin(output) ?:
		       export_write(&loading->profile, options,
				    output);
}

static struct error *export_with_stalls(struct loading *loading, struct output *output)
{
	struct stall_printer *printer;
	struct error *error = stall_printer_create(&loading->options, &loading->profile,
						   &loading->source, output, -1, &printer);
	error = error ?: export(loading, output) ?: stall_printer_finish(printer);
	stall_printer_destroy(printer);
	return error;
}

static struct error *open_files(struct loading *loading, struct input *first)
{
	struct recordings *recordings = &loading->recordings;
	struct error *error =
		recordings_add(recordings, first)
			?: recordings_add_paths(recordings, loading->options.files, 1);
	if (error)
		return error;
	recordings_drop_copies(recordings);
	if ((error = recordings_play(recordings, 0, arrlenu(recordings->files),
				     &loading->playback)))
		return error;
	saved_names_improve(&recordings->sites, &loading->resolver);
	loading->options.sampling.cpu_only = recordings_choose_cpu(recordings);
	return NULL;
}

static struct error *check_usage(struct options *options, const struct output *output)
{
	struct error *error = options_check_load(options, true) ?: options_choose_format(options);
	return error ?: export_check(options->format, output) ?: recordings_check_output(options);
}

int command_load_recordings(const struct options *options, struct input *first,
			    struct output *output)
{
	struct loading loading = { .options = *options, .recordings.options = options };
	struct error *error = check_usage(&loading.options, output);
	if (error)
		return message_failure(error, STATUS_USAGE);
	bool shown = export_is_unwanted(options);
	if (shown)
		setlocale(LC_CTYPE, ""); // It is not safe once there are other threads.
	resolver_open(&loading.resolver, options);
	error = (shown ? screen_check() : NULL) ?: open_files(&loading, first);
	profile_open(&loading.profile, loading.resolver.namer);
	loading.ahead.source = playback_source(&loading.playback);
	loading.source = read_ahead_source(&loading.ahead);
	if (shown || (loading.options.format && loading.options.format->needs_time))
		loading.profile.timeline.limits = TIMELINE_WHOLE;
	if (!error)
		error = shown ? show(&loading) : export_with_stalls(&loading, output);
	if (!error)
		summary_print(&loading.profile, loading.options.sampling.cpu_only, false);
	int status = error ? message_failure(error, STATUS_FAILED) : STATUS_DONE;
	profile_release(&loading.profile);
	playback_release(&loading.playback);
	recordings_release(&loading.recordings);
	resolver_close(&loading.resolver, status);
	return status;
}
