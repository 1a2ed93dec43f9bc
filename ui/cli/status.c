#include "ui/cli/status.h"

#include <stdio.h>

#include "ui/cli/signals.h"

int status_conclude(int status)
{
	fflush(NULL);
	if (status == STATUS_INTERRUPTED)
		signal_suffer(SIGINT);
	return status_in_shell(status);
}
