#include "sampler/list/code_place.h"

#include "resolve/base/containers.h"
#include "resolve/runtime/registry.h"

static bool is_in_libc(const struct site *site)
{
	return site->kind == SITE_NATIVE &&
	       (image_name_is_libc(site->module) || image_name_is_vdso(site->module));
}

struct code_place code_place_of_running(const struct trace *trace)
{
	struct site *innermost = NULL;
	struct site *called = NULL;
	vec_each(frame, trace->frames) {
		if (frame->is_plumbing)
			continue;
		if (!frame->site)
			break;
		if (!is_in_libc(frame->site))
			return called ? (struct code_place){ called, frame->site }
				      : (struct code_place){ frame->site, NULL };
		called = frame->site;
		innermost = innermost ?: called;
	}
	return (struct code_place){ innermost, NULL };
}

static int rank_of(const struct site *site)
{
	if (site->kind != SITE_RUNTIME)
		return !is_in_libc(site) && site->kind != SITE_LABEL &&
		       !string_starts_with(site->module, "libstdc++") &&
		       !string_starts_with(site->module, "libc++");
	const struct naming *naming = site->naming;
	return runtime_is_library_file(site->module, naming->frames[0].file) ? 2 : 3;
}

struct site *code_place_of_waiting(const struct trace *trace)
{
	struct site *found = NULL;
	int best = 0;
	vec_each(frame, trace->frames) {
		int rank = frame->site && !frame->is_plumbing ? rank_of(frame->site) : 0;
		found = rank > best ? frame->site : found;
		best = MAX(best, rank);
	}
	return found;
}

const char *code_place_name(const struct site *site)
{
	const struct naming *naming = site ? site->naming : NULL;
	return naming && naming->symbol ? naming->frames[naming->count - 1].function : NULL;
}
