// Samples and scheduling events of some processes' threads, from one ring a CPU, in order of time.
#pragma once

#include <poll.h>

#include "resolve/base/error.h"
#include "sampler/capture/perf_set.h"
#include "sampler/target/scope.h"

#define PERF_SMALL_COPY 16384U

struct perf_settings {
	int64_t period;
	bool with_switches;
	bool with_kernel; // Callchains in samples.
	bool with_children; // Follow new processes too.
	bool from_exec; // Stay off until the thread calls exec.
	bool short_copy; // Of the stack, rather than let small rings hold few samples.
	size_t extra_fds; // For each role of perf_stream_add().
};

// More samples of a thread that is covered.
struct perf_extra {
	enum perf_role role;
	int64_t period;
	bool small_copy; // Of the stack, so that a ring holds more samples.
	bool from_exec;
};

struct perf_stream;

struct error *perf_stream_open(const struct perf_settings *settings, struct perf_stream **ret);
void perf_stream_close(struct perf_stream *stream);

// Follow @tid and whatever it starts, until @ret is closed. False with errno set on failure.
bool perf_stream_cover(struct perf_stream *stream, pid_t tid, int64_t period,
		       struct perf_set **ret);

// In place of that: follow all threads of @scope, with one event for each CPU. False if refused.
bool perf_stream_cover_cpus(struct perf_stream *stream, const struct process_scope *scope,
			    int64_t period);

// NULL on failure, or past the role's descriptors. The set is closed with the stream, if not
// before.
struct perf_set *perf_stream_add(struct perf_stream *stream, pid_t tid,
				 const struct perf_extra *extra);

// The shortest period whose samples the rings hold for long enough.
int64_t perf_stream_least_period(const struct perf_stream *stream, bool small_copy);

// How many descriptors covering a thread takes.
size_t perf_stream_cost(const struct perf_stream *stream);

struct perf_limits {
	size_t ring_bytes, copy_bytes;
	bool rings_are_small, copy_is_short; // For lack of locked memory.
	bool can_shorten_copy; // The setting short_copy would change it.
};

struct perf_limits perf_stream_limits(const struct perf_stream *stream);

// Whether a CPU has come online since it was opened. Threads are not followed there.
bool perf_stream_lacks_cpu(const struct perf_stream *stream);

// Without privileges, no sample is taken while a thread is in the kernel.
bool perf_stream_hides_kernel(const struct perf_stream *stream);

// Add the descriptors that become readable when a ring is filling up to the vector @fds, unless
// a drain after @timeout is soon enough.
void perf_stream_watch(const struct perf_stream *stream, int64_t timeout, struct pollfd **fds);

typedef void perf_handler(void *context, struct perf_record *record);

// Hand on the records stamped up to @horizon, which must have passed.
void perf_stream_drain(struct perf_stream *stream, int64_t horizon, perf_handler *handle,
		       void *context);
