#include "ui/cli/resolver.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "resolve/base/clock.h"
#include "resolve/base/remote.h"
#include "ui/cli/status.h"

#define FIRST_HEAP_BYTES (1900 << 10) // Less than a huge page, which would be cleared whole.

static void open_until(struct resolver *resolver, const struct options *options,
		       int64_t download_deadline)
{
	remote_set_timeout(options->timeout);
	resolver->options = options;
	resolver->catalog = catalog_create();
	resolver->unwinder = unwinder_create(resolver->catalog, &options->unwinding);
	resolver->search =
		(struct debug_search){ options->unwinding.debug_dirs,
				       debuginfod_create(options->timeout, download_deadline),
				       options->unwinding.locals, !options->no_cache };
	resolver->namer = namer_create(&resolver->search, !options->no_lines);
}

void resolver_open(struct resolver *resolver, const struct options *options)
{
	open_until(resolver, options, NEVER);
}

void resolver_open_for_dump(struct resolver *resolver, const struct options *options)
{
	// A thread's heap would otherwise grow by one page and one call at a time.
	mallopt(M_TOP_PAD, FIRST_HEAP_BYTES);
	open_until(resolver, options, clock_now() + options->timeout / 2);
}

void resolver_renew_namer(struct resolver *resolver)
{
	namer_destroy(resolver->namer);
	resolver->namer = namer_create(&resolver->search, !resolver->options->no_lines);
}

struct dump_request resolver_dump_request(const struct resolver *resolver, const pid_t *pids)
{
	return (struct dump_request){ .pids = pids,
				      .catalog = resolver->catalog,
				      .unwinder = resolver->unwinder,
				      .settings = &resolver->options->sampling,
				      .deadline = clock_now() + resolver->options->timeout };
}

bool resolver_try_close(struct resolver *resolver)
{
	if (!namer_wait(resolver->namer, 0))
		return false;
	namer_destroy(resolver->namer);
	debuginfod_destroy(resolver->search.server);
	unwinder_destroy(resolver->unwinder);
	catalog_destroy(resolver->catalog);
	return true;
}

void resolver_close(struct resolver *resolver, int status)
{
	if (!resolver_try_close(resolver))
		resolver_abandon(status);
}

_Noreturn void resolver_exit(struct resolver *resolver, int status)
{
	if (!namer_wait(resolver->namer, 0))
		resolver_abandon(status);
	exit(status_conclude(status));
}

_Noreturn void resolver_abandon(int status)
{
	_exit(status_conclude(status));
}
