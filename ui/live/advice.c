#include "ui/live/advice.h"

#include "resolve/base/containers.h"

// Whether @path is where a distribution's packages put their files.
static bool is_packaged(const char *path)
{
	static const char *const places[] = { "/usr/lib", "/usr/bin/", "/usr/sbin/",
					      "/lib",	  "/bin/",     "/sbin/" };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (strncmp(path, places[i], strlen(places[i])) == 0)
			return true;
	}
	return false;
}

char *advice_for_module(struct namer *namer, const struct term *term)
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
	if (status.detail > DETAIL_SYMBOLS)
		return NULL;
	return xasprintf("%s %s: %s", term->module,
			 status.detail < DETAIL_SYMBOLS ? "is stripped" : "has no lines",
			 is_packaged(term->image->path)
				 ? "install its debug package, or set DEBUGINFOD_URLS"
				 : "build it with -g, or give --debug-dir");
}
