#include "ui/live/saving.h"

#include <ctype.h>
#include <fcntl.h>

#include "resolve/base/scoped.h"
#include "ui/commands/quiet_dump.h"

#define MAX_DUMPS_A_SECOND 100

struct phrase saving_propose(const struct moment *moment, const char *extension)
{
	struct task_name name = moment->stats.name;
	for (char *at = name.text; *at; at++)
		*at = (char)(isalnum((uint8_t)*at) || (*at == '-' && at > name.text) ? *at : '_');
	char stamp[32];
	struct tm now;
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&(time_t){ time(NULL) }, &now));
	struct phrase path;
	snprintf(path.text, sizeof(path.text), "%s-%s%s", name.text[0] ? name.text : "livestack",
		 stamp, extension);
	return path;
}

static struct error *cannot_write(const char *path)
{
	if (errno == EEXIST)
		return error_new(errno, "%s exists; choose another name", path);
	return error_new(errno, "cannot write %s: %m", path);
}

static void build_profile(const struct saving *saving, struct profile *profile)
{
	const struct moment *moment = saving->moment;
	struct glossary glossary = { 0 };
	struct sieve sieve = { .moment = moment, .query = &saving->query, .glossary = &glossary };
	struct recording_stats stats = moment->stats;
	struct charge *charges = NULL;
	struct thread_status *threads = NULL;
	stats.elapsed = moment->lengths[saving->query.window];
	stats.started_at += moment->stats.elapsed - stats.elapsed;
	vec_each(charge, moment->charges[saving->query.window]) {
		if (sieve_covers(&sieve, charge) && sieve_passes(&sieve, charge))
			arrput(charges, *charge);
	}
	vec_each(thread, moment->threads) {
		if (scope_holds(&saving->query.scope, &thread->status))
			arrput(threads, thread->status);
	}
	profile_sum(profile, threads, charges, &stats);
	arrfree(threads);
	arrfree(charges);
	sieve_release(&sieve);
	glossary_release(&glossary);
}

static void export(void *context)
{
	struct saving *saving = context;
	const char *path = saving->path.text;
	FILE *stream = fopen(path, "wxe");
	if (!stream) {
		saving->error = cannot_write(path);
		return;
	}
	struct profile profile = { 0 };
	build_profile(saving, &profile);
	saving->format->write(
		stream, &(struct profile_report){ .profile = &profile,
						  .pid = saving->pid,
						  .cpu_only = saving->query.cpu_only,
						  .period = saving->options->sampling.period });
	bool failed = ferror(stream);
	if (fclose(stream) != 0 || failed) {
		saving->error = cannot_write(path);
		unlink(path);
	}
	profile_release(&profile);
}

// Create the file, with a number in its name if need be.
static bool claim_name(struct phrase *path)
{
	struct phrase first = *path;
	int stem = (int)strcspn(first.text, ".");
	for (int number = 2; number < MAX_DUMPS_A_SECOND; number++) {
		SCOPED(close_fd)
		int fd = open(path->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (fd >= 0 || errno != EEXIST)
			return fd >= 0;
		snprintf(path->text, sizeof(path->text), "%.*s-%d%.32s", stem, first.text, number,
			 first.text + stem);
	}
	return false;
}

static void dump(void *context)
{
	struct saving *saving = context;
	if (!claim_name(&saving->path))
		saving->error = cannot_write(saving->path.text);
	else if ((saving->error = quiet_dump(saving->options, saving->pids, saving->path.text)))
		unlink(saving->path.text);
}

void saving_export(struct saving *saving, const struct session *session, const struct tally *tally,
		   const struct profile_format *format, const struct phrase *path)
{
	*saving = (struct saving){ .path = *path,
				   .options = session->options,
				   .format = format,
				   .pid = session->pid,
				   .moment = moment_hold(tally->moment),
				   .query = tally->query };
	background_job_start(&saving->job, export, saving);
}

void saving_dump(struct saving *saving, const struct session *session, const struct phrase *path)
{
	*saving = (struct saving){ .path = *path,
				   .options = session->options,
				   .pids = session_list_living(session) };
	background_job_start(&saving->job, dump, saving);
}

char *saving_finish(struct saving *saving, int64_t patience, int *code)
{
	if (!background_job_finish(&saving->job, patience))
		return NULL;
	moment_drop(TAKE(saving->moment));
	arrfree(saving->pids);
	*code = saving->error ? saving->error->code : 0;
	char *line = saving->error ? xstrdup(saving->error->message)
				   : xasprintf("saved %s", saving->path.text);
	error_destroy(TAKE(saving->error));
	return line;
}
