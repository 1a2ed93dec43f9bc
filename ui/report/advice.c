#include "ui/report/advice.h"

#include <fnmatch.h>

#include "resolve/runtime/registry.h"

static const struct jit_advice unread_runtimes[] = {
	{ "@(dotnet|libcoreclr.so)", "start .NET with DOTNET_PerfMapEnabled=1", NULL },
	{ "?(lib)luajit*", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS", NULL },
	{ "beam.smp", "run erl with +JPperf true", NULL },
	{ "?(lib)ruby*", "run ruby with --yjit-perf", NULL },
};

static const char *remedy_for(const struct jit_advice *advice, const char *name, bool is_read)
{
	if (!advice->files || fnmatch(advice->files, name, FNM_EXTMATCH) != 0)
		return NULL;
	return is_read ? advice->remedy_if_read : advice->remedy;
}

const char *advice_find_runtime(const char *name, bool is_read)
{
	const char *remedy = NULL;
	for (size_t i = 0; !remedy && runtime_types[i]; i++)
		remedy = remedy_for(&runtime_types[i]->advice, name, is_read);
	for (size_t i = 0; !remedy && i < ARRAY_SIZE(unread_runtimes); i++)
		remedy = remedy_for(&unread_runtimes[i], name, is_read);
	return remedy;
}

char *advice_for_generated(const struct site *site, const char *runtime)
{
	// What a wild jump leads to is no code, and has no runtime.
	if (site->kind != SITE_GENERATED || strcmp(site->module, ANONYMOUS_CODE) != 0)
		return NULL;
	return xasprintf("JIT code has no names: %s",
			 runtime ? runtime : "have its runtime write /tmp/perf-PID.map");
}

char *advice_for_file(const char *path, enum name_detail detail)
{
	static const char packaged[] = "@(?(/usr)/@(lib*|bin|sbin)/*|*/libc.so*|*/ld-*.so*)";
	// No package has the symbols of an image that is no file, such as the vDSO.
	if (!image_name_is_file(path) || detail > DETAIL_SYMBOLS)
		return NULL;
	return xasprintf("%s %s: %s", lbasename(path),
			 detail < DETAIL_SYMBOLS ? "is stripped" : "has no lines",
			 fnmatch(packaged, path, FNM_EXTMATCH) == 0
				 ? "install its debug package, or set DEBUGINFOD_URLS"
				 : "build it with -g, or give --debug-dir");
}

// The frames of generated code may be all there are, so the name of the process counts too.
static const char *find_runtime(const struct tally *tally, const struct site *generated)
{
	vec_each(charge, tally->charges) {
		const struct stack *stack = charge->stack;
		bool holds = false, is_read = false;
		for (uint32_t i = 0; i < stack->depth; i++) {
			holds |= stack->sites[i] == generated;
			is_read |= stack->sites[i]->kind == SITE_RUNTIME;
		}
		if (!holds)
			continue;
		const char *runtime = NULL;
		for (uint32_t i = 0; !runtime && i < stack->depth; i++)
			runtime = advice_find_runtime(stack->sites[i]->module, is_read);
		const struct thread_time *thread = tally_thread(tally, charge->thread);
		return runtime || !thread
			       ? runtime
			       : advice_find_runtime(thread->status->process_name.text, is_read);
	}
	return NULL;
}

char *advice_for_place(struct namer *namer, const struct tally *tally, const struct place *place)
{
	if (!place)
		return NULL;
	const struct site *site = place->site;
	if (site->kind == SITE_GENERATED)
		return advice_for_generated(site, find_runtime(tally, site));
	if (site->kind == SITE_NATIVE && !site->image && place->unnamed)
		return xasprintf("%s cannot be read; a dump says why", site->module);
	if (!site->image || !namer_wait(namer, 0))
		return NULL;
	struct names_status status = namer_status(namer, site->image);
	if (status.detail == DETAIL_SYMBOLS && site->image->use->symbols_suffice)
		return NULL;
	return status.problem ? xasprintf("%s: %s", site->module, status.problem)
			      : advice_for_file(site->image->path, status.detail);
}
