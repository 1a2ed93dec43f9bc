#include "ui/live/advice.h"

#include "resolve/base/containers.h"

// Whether @path is where a distribution's packages put their files.
static bool is_packaged(const char *path)
{
	static const char *const prefixes[] = { "/usr/lib", "/usr/bin/", "/usr/sbin/",
						"/lib",	    "/bin/",	 "/sbin/" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	}
	return false;
}

char *advice_for_module(struct namer *namer, const struct place *place)
{
	if (place->site->kind == SITE_GENERATED && place->unnamed)
		return xstrdup(
			"JIT code has no names: run node with --perf-basic-prof, or have the "
			"runtime write /tmp/perf-PID.map");
	if (!place->site->image && place->unnamed && place->site->kind == SITE_NATIVE)
		return xasprintf("%s cannot be read; a dump (d) says why", place->module);
	if (!place->site->image || place->module[0] == '[' || !namer_wait(namer, 0))
		return NULL;
	struct names_status status = namer_status(namer, place->site->image);
	if (status.problem)
		return xasprintf("%s: %s", place->module, status.problem);
	if (status.detail > DETAIL_SYMBOLS)
		return NULL;
	return xasprintf("%s %s: %s", place->module,
			 status.detail < DETAIL_SYMBOLS ? "is stripped" : "has no lines",
			 is_packaged(place->site->image->path)
				 ? "install its debug package, or set DEBUGINFOD_URLS"
				 : "build it with -g, or give --debug-dir");
}
