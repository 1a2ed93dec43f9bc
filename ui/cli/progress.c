#include "ui/cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"

#define ERASE_REST "\033[K"
#define MARGIN 3 // The terminal's echo of Ctrl-C must fit too.
#define FIRST_LINE_AT SECOND
#define LINE_SPACING 4 // Each line comes this many times later than the one before.

static bool may_write(void)
{
	struct termios mode;
	if (tcgetattr(STDERR_FILENO, &mode) < 0)
		return false;
	// A terminal that is not our controlling one has no foreground group. One that is not in
	// canonical mode is being drawn on by a full-screen program.
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return (foreground < 0 || foreground == getpgrp()) && mode.c_lflag & ICANON;
}

static bool can_erase(const struct progress_line *progress)
{
	const char *terminal = getenv("TERM");
	return !progress->shares_terminal && terminal && strcmp(terminal, "dumb") != 0;
}

static char *describe(const struct progress_line *progress, const struct recording_stats *stats)
{
	SCOPED(free_pointer)
	char *limit = progress->duration == NEVER
			      ? xstrdup("")
			      : xasprintf(" of %g", (double)progress->duration / (double)SECOND);
	return xasprintf("recording: %.1f%s s, %" PRIu64 " samples; Ctrl-C stops and saves",
			 (double)stats->elapsed / (double)SECOND, limit, stats->samples);
}

// A line that wrapped could not be rewritten.
static void redraw(const char *text)
{
	struct winsize size = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	SCOPED(free_pointer) char *line = xasprintf("livestack: %s", text);
	fprintf(stderr, "\r%.*s" ERASE_REST, size.ws_col - MARGIN, line);
}

void progress_show(struct progress_line *progress, const struct recording_stats *stats)
{
	if (stats->finished || !may_write())
		return;
	SCOPED(free_pointer) char *text = describe(progress, stats);
	if (can_erase(progress)) {
		redraw(text);
		progress->drawn = true;
	} else if (stats->elapsed >= MAX(progress->next_line_at, FIRST_LINE_AT)) {
		message("%s", text);
		progress->next_line_at = LINE_SPACING * stats->elapsed;
	}
}

void progress_clear(struct progress_line *progress)
{
	if (progress->drawn && may_write())
		fputs("\r" ERASE_REST, stderr);
	progress->drawn = false;
}
