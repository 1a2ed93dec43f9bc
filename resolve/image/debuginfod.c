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

struct debuginfod {
	int64_t patience, deadline;
	atomic_bool given_up;
	pthread_mutex_t lock;
	struct download_progress progress;
};

struct download {
	struct debuginfod *server;
	const char *name;
	long done;
	int64_t last_arrival;
};

static _Thread_local struct download current;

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

// Called about once a second at the least. Until the size is known, @done may count polls.
static int on_progress(debuginfod_client *client, long done, long total)
{
	(void)client;
	struct debuginfod *server = current.server;
	int64_t now = clock_now();
	if (total > 0 && done > current.done) {
		current.done = done;
		current.last_arrival = now;
	}
	publish(server, (struct download_progress){ current.name, current.done, MAX(total, 0) });
	if (now > server->deadline || now - current.last_arrival > server->patience)
		server->given_up = true;
	return server->given_up;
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
	current = (struct download){ server, name, 0, clock_now() };
	LOADED(debuginfod_set_progressfn)(client, on_progress);
	int fd = -1;
	if (!server->given_up) {
		fd = LOADED(debuginfod_find_debuginfo)(client, id->bytes, id->size, NULL);
		if (fd < 0 && server->given_up)
			forget_cancelled(id);
	}
	LOADED(debuginfod_end)(client);
	publish(server, (struct download_progress){ 0 });
	if (fd < 0 && server->given_up)
		*problem = "debuginfod did not deliver in time; raise --timeout";
	else if (fd < 0 && fd != -ENOENT)
		*problem = "debuginfod could not be reached; check DEBUGINFOD_URLS";
	return MAX(fd, -1);
}
