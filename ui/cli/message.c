#include "ui/cli/message.h"

#include <stdarg.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/signals.h"
#include "ui/report/text.h"

#define PROGRESS_INTERVAL (250 * MILLISECOND)
#define PROGRESS_REPEAT (2 * SECOND)

void message(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_pointer) char *text = xvasprintf(format, arguments);
	va_end(arguments);
	SCOPED(free_pointer) char *escaped = text_escape(text);
	fprintf(stderr, "livestack: %s\n", escaped);
}

int message_failure(struct error *error, int status)
{
	if (error->code != EPIPE)
		message("%s", error->message);
	error_destroy(error);
	return status;
}

bool message_await_names(struct namer *namer, const struct debug_search *search, int64_t deadline,
			 int signal_fd)
{
	int64_t next_message = 0;
	while (!namer_wait(namer, MIN(deadline, clock_now() + PROGRESS_INTERVAL))) {
		if (clock_now() >= deadline ||
		    (signal_fd >= 0 && signal_ends_run(signals_take(signal_fd).number)))
			return false;
		struct download_progress progress = debuginfod_progress(search->server);
		if (!progress.name || clock_now() < next_message)
			continue;
		next_message = clock_now() + PROGRESS_REPEAT;
		if (progress.total)
			message("fetching debug information for %s from debuginfod: %ld of %ld KiB",
				progress.name, progress.done / 1024, progress.total / 1024);
		else
			message("asking debuginfod for the debug information of %s", progress.name);
	}
	return true;
}
