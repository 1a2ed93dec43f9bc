// The list of processes, for livestack alone on a terminal.
#include "ui/list/list.h"

#include <locale.h>

#include "resolve/base/clock.h"
#include "resolve/base/remote.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/cli/signals.h"
#include "ui/commands/commands.h"
#include "ui/commands/resolver.h"
#include "ui/live/terminal/screen.h"

#define REMOTE_TIMEOUT (2 * SECOND) // A filesystem that does not answer delays all of one look.

int command_list(void)
{
	setlocale(LC_CTYPE, ""); // It is not safe once there are other threads.
	struct error *error = screen_check();
	if (error)
		return message_failure(error, STATUS_FAILED);
	remote_set_timeout(REMOTE_TIMEOUT);
	SCOPED(close_fd) int signal_fd = signals_block();
	signals_on_terminal_stop(SIG_DFL);
	if (!list_show(signal_fd))
		resolver_abandon(STATUS_DONE);
	return STATUS_DONE;
}
