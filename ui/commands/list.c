// The list of processes, for livestack alone on a terminal.
#include "ui/list/list.h"

#include <locale.h>

#include "resolve/base/remote.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/cli/resolver.h"
#include "ui/cli/signals.h"
#include "ui/commands/commands.h"
#include "ui/live/terminal/screen.h"

int command_list(const struct options *options)
{
	setlocale(LC_CTYPE, ""); // It is not safe once there are other threads.
	struct error *error = screen_check();
	if (error)
		return message_failure(error, STATUS_FAILED);
	remote_set_timeout(options->timeout);
	SCOPED(close_fd) int signal_fd = signals_block();
	signals_on_terminal_stop(SIG_DFL);
	if (!list_show(signal_fd))
		resolver_abandon(STATUS_DONE);
	return STATUS_DONE;
}
