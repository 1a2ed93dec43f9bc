// What every command needs in order to unwind and to name.
#pragma once

#include "resolve/namer.h"
#include "sampler/dump/dumper.h"
#include "ui/cli/options.h"

// It must stay where it is.
struct resolver {
	const struct options *options;
	struct catalog *catalog;
	struct unwinder *unwinder;
	struct debug_search search;
	struct namer *namer;
};

void resolver_open(struct resolver *resolver, const struct options *options);

// Downloads end after half of --timeout, so that the names at hand still make it into the dump.
void resolver_open_for_dump(struct resolver *resolver, const struct options *options);

// Replace the namer, which must be idle, and so end its threads.
void resolver_renew_namer(struct resolver *resolver);

// For a dump of the vector @pids that starts now.
struct dump_request resolver_dump_request(const struct resolver *resolver, const pid_t *pids);

// False, with nothing freed, if a namer is still at work. That may never end.
bool resolver_try_close(struct resolver *resolver);

// Exits with @status at once if that fails.
void resolver_close(struct resolver *resolver, int status);

// Exit without freeing anything, which saves a tenth of the time of a small dump.
_Noreturn void resolver_exit(struct resolver *resolver, int status);

// Exit without even running destructors, for when some thread cannot be ended.
_Noreturn void resolver_abandon(int status);
