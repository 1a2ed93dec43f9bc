#include "ui/commands/rotation.h"

#include <malloc.h>

#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/commands/export.h"
#include "ui/commands/stall_printer.h"

#define SIGNAL_CHECK (100 * MILLISECOND)
#define SHORT_PATIENCE SECOND // While the namer is still at an earlier period.

struct error *rotation_open(const struct options *options, struct rotation *ret)
{
	*ret = (struct rotation){ 0 };
	return file_series_open(options->output, options->keep, &ret->files);
}

// An export is named and begun only at the end of its period.
static bool is_written_at_end(const struct rotation *rotation)
{
	const struct profile_format *format = rotation->session->options->format;
	return format && !format->is_recording;
}

static void begin_file(struct rotation *rotation, int64_t started_at)
{
	struct session *session = rotation->session;
	const struct profile_format *format = session->options->format;
	struct output *output = &rotation->files.output;
	file_series_next(&rotation->files, started_at);
	if (format && format->is_recording)
		rotation->error = saving_open(&rotation->saving, output, &session->profile,
					      session->sampling);
	else
		rotation->error = output_begin(output);
	if (!format && !rotation->error)
		rotation->error = output_publish(output);
	file_series_update(&rotation->files);
}

static bool take_batch(void *context, struct batch *ret)
{
	struct rotation *rotation = context;
	if (rotation->has_ended || !rotation->source.take(rotation->source.context, ret))
		return false;
	if (!rotation->has_begun && !is_written_at_end(rotation))
		begin_file(rotation, ret->stats.started_at);
	rotation->has_begun = true;
	rotation->has_ended = ret->ends_period;
	return true;
}

void rotation_start(struct rotation *rotation, struct session *session)
{
	rotation->session = session;
	rotation->source = session->source;
	session->source = (struct batch_source){ rotation, session->source.fd, take_batch };
}

// Meanwhile the recorder goes on, and keeps what it finds for its next batch.
static void await_names(struct rotation *rotation)
{
	struct session *session = rotation->session;
	int64_t patience = arrlen(rotation->retired) ? SHORT_PATIENCE : session_patience(session);
	int64_t deadline = clock_now() + patience;
	while (!namer_wait(session->resolver.namer, MIN(deadline, clock_now() + SIGNAL_CHECK))) {
		struct caught_signal caught = signals_take(session->signal_fd);
		if (caught.number == SIGTSTP)
			session_suspend(session);
		if (signal_ends_run(caught.number)) {
			deadline = MIN(deadline, clock_now() + SHORT_PATIENCE);
			session->ended_by = caught;
		}
		if (clock_now() < deadline)
			continue;
		if (!arrlen(rotation->retired))
			message(SESSION_NAMES_MISSING);
		return;
	}
}

static struct error *write_file(struct rotation *rotation)
{
	struct session *session = rotation->session;
	struct output *output = &rotation->files.output;
	if (!output->path)
		begin_file(rotation, session->profile.stats.started_at);
	if (rotation->error)
		return TAKE(rotation->error);
	if (rotation->saving.writer)
		return saving_finish(&rotation->saving);
	if (!session->options->format)
		return output_commit(output);
	return export_write(&session->profile, session->options, output);
}

static struct error *end_file(struct rotation *rotation)
{
	struct error *error = write_file(rotation);
	if (!error && rotation->failed_in_a_row)
		message("%s has been written, after %zu file%s that could not be",
			rotation->files.output.name, rotation->failed_in_a_row,
			rotation->failed_in_a_row > 1 ? "s" : "");
	rotation->failed_in_a_row = error ? rotation->failed_in_a_row + 1 : 0;
	saving_close(&rotation->saving);
	file_series_end_file(&rotation->files, !error);
	return error;
}

struct recording_stats rotation_stats(const struct rotation *rotation)
{
	struct recording_stats stats = rotation->session->profile.stats;
	stats.elapsed += rotation->stats.elapsed;
	stats.samples += rotation->stats.samples;
	stats.lost += rotation->stats.lost;
	stats.methods |= rotation->stats.methods;
	stats.longest_pause = MAX(stats.longest_pause, rotation->stats.longest_pause);
	return stats;
}

static void renew_profile(struct rotation *rotation)
{
	struct profile *profile = &rotation->session->profile;
	struct namer *namer = profile->namer;
	rotation->stats = rotation_stats(rotation);
	time_sums_merge(&rotation->sums, &profile->sums);
	struct retired_sites ended = { profile->sites, namer_end_round(namer) };
	arrput(rotation->retired, ended);
	profile->sites = (struct site_table){ 0 };
	struct timeline_limits limits = profile->timeline.limits;
	profile_release(profile);
	profile_open(profile, namer);
	profile->timeline.limits = limits;
	for (size_t i = arrlenu(rotation->retired); i--;) {
		if (namer_is_in_round(namer, rotation->retired[i].round))
			continue;
		site_table_release(&rotation->retired[i].table);
		arrdelswap(rotation->retired, i);
	}
	// Or the busiest period would set our size for good.
	malloc_trim(0);
}

static void end_period(struct rotation *rotation)
{
	await_names(rotation);
	struct error *lost_stalls = stall_printer_end_period(rotation->session->stalls);
	if (rotation->error)
		error_destroy(lost_stalls);
	else
		rotation->error = lost_stalls;
	struct error *error = end_file(rotation);
	if (error && rotation->failed_in_a_row == 1)
		message("%s. The next file will be tried all the same", error->message);
	error_destroy(error);
	// The closing line may be days away.
	const char *warning = rotation->session->profile.stats.warning;
	if (warning && !rotation->has_warned)
		message("%s", warning);
	rotation->has_warned |= warning != NULL;
	renew_profile(rotation);
	stall_printer_begin_period(rotation->session->stalls);
	rotation->has_begun = rotation->has_ended = false;
}

void rotation_collect(struct rotation *rotation, struct progress_line *progress)
{
	struct session *session = rotation->session;
	for (;;) {
		profile_collect(&session->profile, &session->source);
		file_series_update(&rotation->files);
		if (!rotation->has_ended)
			return;
		progress_clear(progress);
		end_period(rotation);
	}
}

struct error *rotation_finish(struct rotation *rotation)
{
	if (!rotation->has_begun)
		return NULL;
	struct session *session = rotation->session;
	if (!session->options->format)
		rotation->error = rotation->error ?: stall_printer_finish(session->stalls);
	return end_file(rotation)
		       ?: session->options->format ? stall_printer_finish(session->stalls)
						   : NULL;
}

void rotation_close(struct rotation *rotation)
{
	if (!rotation->files.pattern)
		return;
	saving_close(&rotation->saving);
	error_destroy(rotation->error);
	file_series_release(&rotation->files);
	vec_each(retired, rotation->retired)
		site_table_release(&retired->table);
	arrfree(rotation->retired);
}
