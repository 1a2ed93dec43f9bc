// Lines on standard error.
#pragma once

#include <errno.h>

#include "resolve/base/error.h"
#include "resolve/image/debugfile.h"
#include "resolve/namer.h"
#include "ui/cli/status.h"

void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Print @error, unless it is a closed pipe, as after `| head`. Frees it, and returns @status.
int message_failure(struct error *error, int status);

// As namer_wait(), but tell of downloads meanwhile. A signal from @signal_fd (or -1) ends the wait.
bool message_await_names(struct namer *namer, const struct debug_search *search, int64_t deadline,
			 int signal_fd);
