#include "resolve/image/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/library.h"
#include "resolve/base/scoped.h"

// libdebuginfod reports once a second, but 0.192 does so only after a server has answered.
#define MAX_REPORT_GAP (1250 * MILLISECOND)
#define WATCH_PERIOD (100 * MILLISECOND)
// A server may be slow to find one file. It is taken for dead only after so many in a row,
#define MAX_TIMEOUTS 2
#define MAX_TIMEOUTS_OF_KNOWN 8 // or so many if it has ever answered,
#define REST (60 * SECOND) // and only for this long.

struct debuginfod {
	int64_t patience, deadline;
	pthread_mutex_t lock; // Guards what follows.
	bool has_answered;
	unsigned timeouts; // Since it last did.
	int64_t rest_until;
	struct download_progress progress;
};

struct download {
	struct debuginfod *server;
	debuginfod_client *client;
	const struct build_id *id;
	const char *name;
	long done;
	_Atomic int64_t last_arrival, last_report;
	int fd; // Or an error number, negated.
	atomic_bool given_up;
};

static _Thread_local struct download *current;

struct debuginfod *debuginfod_create(int64_t patience, int64_t deadline)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[strspn(urls, " ")])
		return NULL;
	struct debuginfod *server = XCNEW(struct debuginfod);
	server->patience = patience;
	server->deadline = deadline;
	pthread_mutex_init(&server->lock, NULL);
	return server;
}

void debuginfod_destroy(struct debuginfod *server)
{
	free(server);
}

static void publish(struct debuginfod *server, struct download_progress progress)
{
	pthread_mutex_lock(&server->lock);
	server->progress = progress;
	pthread_mutex_unlock(&server->lock);
}

struct download_progress debuginfod_progress(struct debuginfod *server)
{
	if (!server)
		return (struct download_progress){ 0 };
	pthread_mutex_lock(&server->lock);
	struct download_progress progress = server->progress;
	pthread_mutex_unlock(&server->lock);
	return progress;
}

static bool gives_up(struct download *download, int64_t now)
{
	struct debuginfod *server = download->server;
	if (now > server->deadline || now - download->last_arrival > server->patience)
		download->given_up = true;
	return download->given_up;
}

static bool is_resting(struct debuginfod *server, int64_t now)
{
	pthread_mutex_lock(&server->lock);
	bool resting = now < server->rest_until;
	pthread_mutex_unlock(&server->lock);
	return resting;
}

static void note_outcome(struct debuginfod *server, bool timed_out)
{
	pthread_mutex_lock(&server->lock);
	server->has_answered |= !timed_out;
	server->timeouts = timed_out ? server->timeouts + 1 : 0;
	int64_t now = clock_now();
	if (now > server->deadline && timed_out)
		server->rest_until = NEVER;
	else if (server->timeouts >= (server->has_answered ? MAX_TIMEOUTS_OF_KNOWN : MAX_TIMEOUTS))
		server->rest_until = now + REST;
	pthread_mutex_unlock(&server->lock);
}

// Until the size is known, @done may count polls.
static int on_progress(debuginfod_client *client, long done, long total)
{
	(void)client;
	int64_t now = clock_now();
	current->last_report = now;
	if (total > 0 && done > current->done) {
		current->done = done;
		current->last_arrival = now;
	}
	publish(current->server,
		(struct download_progress){ current->name, current->done, MAX(total, 0) });
	return gives_up(current, now);
}

static void *run_download(void *download)
{
	current = download;
	current->fd = LOADED(debuginfod_find_debuginfo)(current->client, current->id->bytes,
							current->id->size, NULL);
	return NULL;
}

// A download that does not report cannot be told to stop, so it has a thread that can be cancelled.
static void watch_download(struct download *download)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, run_download, download) != 0) {
		run_download(download);
		return;
	}
	for (;;) {
		struct timespec until = clock_timespec(clock_read(CLOCK_REALTIME) + WATCH_PERIOD);
		if (pthread_timedjoin_np(thread, NULL, &until) == 0)
			return;
		int64_t now = clock_now();
		if (now - download->last_report < MAX_REPORT_GAP)
			continue;
		publish(download->server, (struct download_progress){ download->name, 0, 0 });
		if (gives_up(download, now))
			pthread_cancel(thread);
	}
}

static void remove_miss(const char *variable, const char *cache, const struct build_id *id)
{
	const char *base = getenv(variable);
	SCOPED(free_pointer)
	char *path =
		xasprintf("%s/%s/%s/debuginfo", base ? base : "", cache, build_id_format(id).hex);
	struct stat status;
	if (base && lstat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
		unlink(path);
}

/**
 * libdebuginfod 0.188 takes a cancelled download for "not found", which it records as an empty file
 * and believes for ten minutes. It does not tell which of these places has its cache.
 */
static void forget_cancelled(const struct build_id *id)
{
	remove_miss("DEBUGINFOD_CACHE_PATH", ".", id);
	remove_miss("HOME", ".debuginfod_client_cache", id);
	remove_miss("XDG_CACHE_HOME", "debuginfod_client", id);
	remove_miss("HOME", ".cache/debuginfod_client", id);
}

int debuginfod_fetch(struct debuginfod *server, const struct build_id *id, const char *name,
		     const char **problem)
{
	// It brings curl and TLS with it.
	debuginfod_client *client =
		library_load("libdebuginfod.so.1") ? LOADED(debuginfod_begin)() : NULL;
	if (!client) {
		*problem =
			"DEBUGINFOD_URLS needs libdebuginfod1, and a livestack that is not static";
		return -1;
	}
	int64_t now = clock_now();
	struct download download = { server, client, id,
				     name,   0,	     now,
				     now,    -1,     is_resting(server, now) };
	LOADED(debuginfod_set_progressfn)(client, on_progress);
	if (!download.given_up) {
		watch_download(&download);
		note_outcome(server, download.fd < 0 && download.given_up);
		if (download.fd < 0 && download.given_up)
			forget_cancelled(id);
	}
	int fd = download.fd;
	LOADED(debuginfod_end)(client);
	publish(server, (struct download_progress){ 0 });
	if (fd < 0 && download.given_up)
		*problem = "debuginfod did not deliver in time; raise --timeout";
	else if (fd < 0 && fd != -ENOENT)
		*problem = "debuginfod could not be reached; check DEBUGINFOD_URLS";
	return MAX(fd, -1);
}
