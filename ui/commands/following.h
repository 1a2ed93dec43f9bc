// What --trace and the dump of a launched program share: starting, signals, and the output.
#pragma once

#include "sampler/follow/follower.h"
#include "ui/cli/output.h"
#include "ui/cli/resolver.h"
#include "ui/commands/program.h"

struct following;

// Writes a call or a crash. It runs on a thread of its own, to which the namer then belongs.
typedef void finding_writer(struct following *following, const struct finding *finding,
			    FILE *stream);

struct following {
	const struct options *options;
	finding_writer *write;
	struct resolver resolver;
	struct follow_request request;
	struct follower *follower;
	struct handle *survivors; // A vector, once we have detached.
	struct program program;
	int signal_fd;
	bool timed_out; // -d has ended the following.
	bool stuck; // A thread cannot be ended.

	pthread_t writer;
	bool has_writer;
	struct output *destination;
	struct output output; // Stays open, with no stream until there is something to write.
	uint64_t written;
	bool noticed; // A notice has been printed.
	_Atomic bool output_failed;
};

/**
 * Attach or launch, follow until the end, -d or a signal, detach, and write all findings.
 * With NULL for @calls it looks for crashes. Returns 0, or else the exit status after a message.
 */
int following_run(struct following *following, const struct options *options,
		  const struct call_selection *calls, finding_writer *write,
		  const struct inheritance *inheritance, struct output *output);

// NULL, after a message, if it cannot be written.
struct output *following_open_output(struct following *following);

// End a launched program if -d ran out, or else wait for it. Returns its own status, or @status.
int following_close(struct following *following, int status);
