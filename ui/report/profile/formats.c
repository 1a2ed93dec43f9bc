#include "ui/report/profile/formats.h"

#include <errno.h>

#include "resolve/base/scoped.h"
#include "ui/cli/option_values.h"

const struct profile_format profile_formats[] = {
	{ "text", ".txt", "a report for reading", profile_write_text, difference_write_text,
	  .shows_waits = true },
	{ "folded", ".folded", "a line for each stack", profile_write_folded, .binary = false },
	{ "flamegraph", ".html", "a page for any browser", profile_write_flamegraph,
	  difference_write_flamegraph, .draws_stacks = true, .shows_waits = true,
	  .needs_time = true },
	{ "speedscope", ".speedscope.json", "for speedscope, thread by thread",
	  profile_write_speedscope, .needs_time = true },
	{ "pprof", ".pb.gz", "for go tool pprof, Pyroscope and Parca", profile_write_pprof,
	  .binary = true },
	{ "trace", ".trace.json", "in order of time, for Perfetto", profile_write_trace,
	  .shows_waits = true, .needs_time = true },
	{ "recording", ".livestack", "all so far, for --load and --diff", profile_write_recording,
	  .binary = true, .shows_waits = true, .is_recording = true },
	{ 0 },
};

// Text under one of these names would only confuse whatever opens the file.
static const char *const foreign_extensions[] = { ".htm", ".svg", ".json", ".gz", ".pb", ".pprof" };

struct error *format_by_name(const char *name, const struct profile_format **ret)
{
	const char *names[ARRAY_SIZE(profile_formats)];
	for (size_t i = 0; i < ARRAY_SIZE(profile_formats); i++)
		names[i] = profile_formats[i].name;
	size_t index;
	struct error *error = value_parse_choice(name, names, &index);
	if (!error)
		*ret = &profile_formats[index];
	return error;
}

static bool ends_with(const char *text, const char *end)
{
	return text && strlen(text) >= strlen(end) &&
	       strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

static struct error *refuse_extension(const char *extension)
{
	SCOPED(free_pointer) char *known = xstrdup(profile_formats[0].extension);
	for (const struct profile_format *format = profile_formats + 1; format->name; format++)
		known = reconcat(known, known, format[1].name ? ", " : " or ", format->extension,
				 NULL);
	return error_new(EINVAL, "no profile format goes with %s; use %s, or give --format",
			 extension, known);
}

struct error *format_by_extension(const char *path, const struct profile_format **ret)
{
	for (*ret = profile_formats; (*ret)->name; ++*ret) {
		if (ends_with(path, (*ret)->extension))
			return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(foreign_extensions); i++) {
		if (ends_with(path, foreign_extensions[i]))
			return refuse_extension(foreign_extensions[i]);
	}
	*ret = &profile_formats[0];
	return NULL;
}
