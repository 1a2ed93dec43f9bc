#include "ui/live/save_job.h"

#include <ctype.h>
#include <fcntl.h>

#include "resolve/base/scoped.h"

#define MAX_DUMPS_A_SECOND 100

struct phrase save_job_propose_name(const struct profile_snapshot *snapshot, const char *extension)
{
	struct task_name name = snapshot->stats.name;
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

static void export(void *context)
{
	struct save_job *job = context;
	const char *path = job->path.text;
	FILE *stream = fopen(path, "wxe");
	if (!stream) {
		job->error = cannot_write(path);
		return;
	}
	tally_count(job->tally);
	job->format->write(stream, &(struct profile_report){ job->tally, job->advice });
	bool failed = ferror(stream);
	if (fclose(stream) != 0 || failed) {
		job->error = cannot_write(path);
		unlink(path);
	}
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
	struct save_job *job = context;
	if (!claim_name(&job->path))
		job->error = cannot_write(job->path.text);
	else if ((job->error = job->input->dump(job->input->options, job->pids, job->path.text)))
		unlink(job->path.text);
}

void save_job_export(struct save_job *job, const struct tally *tally, const char *advice,
		     const struct profile_format *format, const struct phrase *path)
{
	struct query query = tally->query;
	if (query.need == NEED_LANES && !span_length(query.span))
		query.span = viewport_span(tally->lanes.viewport);
	query.need = NEED_ROWS;
	query.focus = NULL;
	query.grouping = BY_FUNCTION;
	query.by_total = false;
	*job = (struct save_job){ .path = *path,
				  .format = format,
				  .advice = advice ? xstrdup(advice) : NULL,
				  .tally = tally_create(tally->snapshot, &query) };
	background_job_start(&job->background, export, job);
}

// A vector of the processes that lived at the last batch; the first one if none is known to.
static pid_t *list_living(const struct profile *profile)
{
	pid_t *pids = NULL;
	vec_each(thread, profile->threads) {
		bool wanted = thread->status.state != 'X';
		vec_each(pid, pids)
			wanted &= *pid != thread->status.pid;
		if (wanted)
			arrput(pids, thread->status.pid);
	}
	if (!pids)
		arrput(pids, profile->stats.pid);
	return pids;
}

void save_job_dump(struct save_job *job, const struct live_input *input, const struct phrase *path)
{
	*job = (struct save_job){ .path = *path,
				  .input = input,
				  .pids = list_living(input->profile) };
	background_job_start(&job->background, dump, job);
}

char *save_job_finish(struct save_job *job, int64_t patience, int *code)
{
	if (!background_job_finish(&job->background, patience))
		return NULL;
	tally_destroy(TAKE(job->tally));
	free(TAKE(job->advice));
	arrfree(job->pids);
	*code = job->error ? job->error->code : 0;
	char *line =
		job->error ? xstrdup(job->error->message) : xasprintf("saved %s", job->path.text);
	error_destroy(TAKE(job->error));
	return line;
}
