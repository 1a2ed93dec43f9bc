#include "ui/cli/status.h"

#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <unistd.h>

#include "resolve/base/containers.h"
#include "ui/cli/output.h"
#include "ui/cli/signals.h"

static _Atomic bool concluded;

static _Noreturn void exit_out_of_memory(void)
{
	static const char text[] =
		"livestack: out of memory; raise ulimit -v, or ask for less with "
		"--thread, --max-frames or --no-lines\n";
	output_abandon();
	TEMP_FAILURE_RETRY(write(STDERR_FILENO, text, strlen(text)));
	_exit(STATUS_FAILED);
}

// libiberty and libdw call exit(1) when an allocation fails, and at no other time.
static void on_exit_by_library(void)
{
	if (!concluded)
		exit_out_of_memory();
}

// In places, libdw only asserts that an allocation succeeds.
static void on_abort(int number)
{
	if (errno == ENOMEM)
		exit_out_of_memory();
	raise(number);
}

// Threads tend to run out together, and a second exit() would overtake the first.
static void admit_one_thread(void)
{
	static pthread_mutex_t exiting = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&exiting);
}

void status_handle_out_of_memory(void)
{
	json_set_alloc_funcs(xmalloc, free);
	xatexit(admit_one_thread);
	atexit(on_exit_by_library);
	struct sigaction action = { .sa_handler = on_abort, .sa_flags = (int)SA_RESETHAND }, before;
	if (sigaction(SIGABRT, &action, &before) == 0 && before.sa_handler != SIG_DFL)
		sigaction(SIGABRT, &before, NULL);
}

int status_conclude(int status)
{
	concluded = true;
	fflush(NULL);
	if (status == STATUS_INTERRUPTED)
		signal_raise_default(SIGINT);
	return status_in_shell(status);
}
