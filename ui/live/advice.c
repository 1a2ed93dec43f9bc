#include "ui/live/advice.h"

#include <glob.h>
#include <stdio.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/live/background_job.h"

struct origin {
	const struct image *image;
	char *package; // The one that installed it, or NULL.
};

struct advisor {
	struct background_job job;
	struct origin *origins; // A vector. The last one is the job's while that runs.
};

struct advisor *advisor_create(void)
{
	return XCNEW(struct advisor);
}

bool advisor_destroy(struct advisor *advisor)
{
	if (!background_job_settle(&advisor->job, SECOND))
		return false;
	vec_each(origin, advisor->origins)
		free(origin->package);
	arrfree(advisor->origins);
	free(advisor);
	return true;
}

// dpkg may list as /lib/x what is mapped as /usr/lib/x.
static bool lists_path(const char *list, const char *path)
{
	const char *unmerged = strncmp(path, "/usr/", 5) == 0 ? path + 4 : path;
	FILE *stream = fopen(list, "re");
	char line[PATH_MAX];
	bool found = false;
	while (stream && !found && fgets(line, sizeof(line), stream)) {
		line[strcspn(line, "\n")] = '\0';
		found = strcmp(line, path) == 0 || strcmp(line, unmerged) == 0;
	}
	if (stream)
		fclose(stream);
	return found;
}

static void find_package(void *context)
{
	struct origin *origin = context;
	const struct image *image = origin->image;
	// A container's file of the same path is not from our package.
	SCOPED(close_fd) int fd = file_open_in_view(OWN_VIEW, image->path);
	glob_t lists;
	if (!file_unchanged(fd, &image->status) ||
	    glob("/var/lib/dpkg/info/*.list", GLOB_NOSORT, NULL, &lists) != 0)
		return;
	for (size_t i = 0; i < lists.gl_pathc && !origin->package; i++) {
		const char *name = lbasename(lists.gl_pathv[i]);
		if (lists_path(lists.gl_pathv[i], image->path))
			origin->package = xstrndup(
				name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
	}
	globfree(&lists);
}

// NULL while it is being looked for.
static const struct origin *origin_of(struct advisor *advisor, const struct image *image)
{
	bool idle = background_job_settle(&advisor->job, 0);
	for (ptrdiff_t i = 0; i < arrlen(advisor->origins) - !idle; i++) {
		if (advisor->origins[i].image == image)
			return &advisor->origins[i];
	}
	if (idle) {
		arrput(advisor->origins, (struct origin){ .image = image });
		background_job_start(&advisor->job, find_package, &arrlast(advisor->origins));
	}
	return NULL;
}

static char *advise_package(const char *module, const char *lack, const char *package)
{
	if (!package)
		return xasprintf("%s %s: build it with -g, install its debug package, or give "
				 "--debug-dir",
				 module, lack);
	return xasprintf("%s %s: install %s-%s, or set DEBUGINFOD_URLS", module, lack, package,
			 strcmp(package, "libc6") == 0 ? "dbg" : "dbgsym");
}

char *advisor_advise(struct advisor *advisor, struct namer *namer, const struct term *term)
{
	if (strcmp(term->module, "[anon]") == 0)
		return xstrdup(
			"JIT code has no names: run node with --perf-basic-prof, or have the "
			"runtime write /tmp/perf-PID.map");
	if (!term->image && term->unnamed && term->module[0] != '[')
		return xasprintf("%s cannot be read; a dump (d) says why", term->module);
	if (!term->image || term->module[0] == '[' || !namer_wait(namer, 0))
		return NULL;
	struct names_status status = namer_status(namer, term->image);
	if (status.problem)
		return xasprintf("%s: %s", term->module, status.problem);
	const struct origin *origin =
		status.detail <= DETAIL_SYMBOLS ? origin_of(advisor, term->image) : NULL;
	if (!origin)
		return NULL;
	return advise_package(term->module,
			      status.detail < DETAIL_SYMBOLS ? "is stripped" : "has no lines",
			      origin->package);
}
