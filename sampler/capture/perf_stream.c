#include "sampler/capture/perf_stream.h"

#include <fcntl.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/perf_ring.h"
#include "sampler/target/cpus.h"
#include "sampler/target/refusal.h"

#define RING_MIN ((size_t)128 << 10)
#define RING_DEFAULT ((size_t)512 << 10) // What kernel.perf_event_mlock_kb grants for each CPU.
#define RING_FULL ((size_t)4 << 20) // The copy of the stack is sized for this, on any machine.
#define RINGS_AMPLE ((size_t)8 << 20) // Up to this total, rings are larger than they must be.
#define RINGS_FOR_STARTS ((size_t)32 << 20)
#define MIN_SAMPLES 8 // In a ring that is too small for RING_SPAN.
#define RING_SPAN (30 * MILLISECOND) // A ring holds at least this long a run of samples.
#define STACK_MIN 8192
#define MAX_UNWATCHED (25 * MILLISECOND) // Records other than samples have no known rate.

struct cpu_ring {
	int cpu;
	struct perf_ring ring;
	struct bytes first;
	int64_t first_time;
};

struct perf_stream {
	struct perf_event_attr attr;
	struct cpu_ring *rings; // A vector.
	struct cpu_ring **busy; // A vector: those that have records, during a drain.
	struct cpu_ring *in_hand; // Its first record is being handled.
	struct cpus cpus;
	struct perf_limits limits;
	int64_t period;
	size_t extra_fds;
	struct perf_sets sets;
};

static void close_rings(struct perf_stream *stream)
{
	vec_each(ring, stream->rings)
		perf_ring_close(&ring->ring);
	arrfree(stream->rings);
}

// The rings belong to idle events on ourselves, so that they outlive any thread of the target.
static struct error *open_rings(struct perf_stream *stream, size_t bytes, bool *too_large)
{
	struct perf_event_attr attr = perf_attr_dummy();
	attr.disabled = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)bytes / 4;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!cpus_hold(&stream->cpus, cpu))
			continue;
		struct cpu_ring ring = { .cpu = cpu };
		int fd = perf_open(&attr, getpid(), cpu);
		// ENODEV: the CPU has gone offline.
		if (fd < 0 && errno == ENODEV && stream->rings)
			continue;
		if (fd < 0)
			return refusal_perf_open(errno);
		*too_large = !perf_ring_open(&ring.ring, fd, bytes);
		if (*too_large)
			return refusal_perf_ring(errno);
		arrput(stream->rings, ring);
	}
	return NULL;
}

// A record takes its whole size in the ring, but only the bytes in use are copied.
static uint32_t stack_bytes_for(size_t ring_bytes, int64_t period)
{
	size_t share = ring_bytes / (size_t)MAX(RING_SPAN / period, 4);
	return (uint32_t)MIN(MAX(share, STACK_MIN), PERF_STACK_MAX) & ~7U;
}

static size_t choose_ring_bytes(size_t cpus, const struct perf_settings *settings)
{
	int64_t period = settings->period;
	size_t ample = (size_t)(4 * RING_SPAN / period + 16) * PERF_STACK_MAX;
	size_t bytes = RING_DEFAULT;
	while ((bytes < ample && 2 * bytes * cpus <= RINGS_AMPLE) ||
	       stack_bytes_for(bytes, period) < stack_bytes_for(RING_FULL, period))
		bytes *= 2;
	// New programs are sampled much faster at first, as far as the rings allow.
	while ((settings->from_exec || settings->with_children) && bytes < RING_FULL &&
	       2 * bytes * cpus <= RINGS_FOR_STARTS)
		bytes *= 2;
	return bytes;
}

// Small rings keep the full copy for as long as we empty them in time.
static struct perf_limits limits_for(size_t ring_bytes, const struct perf_settings *settings)
{
	size_t full = stack_bytes_for(RING_FULL, settings->period);
	size_t safe = stack_bytes_for(ring_bytes, settings->period);
	size_t copy = settings->short_copy ? safe : MAX(safe, MIN(full, ring_bytes / MIN_SAMPLES));
	return (struct perf_limits){ .ring_bytes = ring_bytes,
				     .copy_bytes = copy,
				     .rings_are_small = safe < full,
				     .copy_is_short = copy<full, .can_shorten_copy = copy> safe };
}

struct error *perf_stream_open(const struct perf_settings *settings, struct perf_stream **ret)
{
	struct perf_stream *stream = XCNEW(struct perf_stream);
	stream->cpus = cpus_online();
	size_t bytes = choose_ring_bytes(cpus_count(&stream->cpus), settings);
	for (;; bytes /= 2) {
		bool too_large = false;
		struct error *error = open_rings(stream, bytes, &too_large);
		if (!error)
			break;
		close_rings(stream);
		if (!too_large || bytes == RING_MIN) {
			free(stream);
			return error;
		}
		error_destroy(error);
	}
	stream->limits = limits_for(bytes, settings);
	stream->period = settings->period;
	stream->extra_fds = settings->extra_fds;
	struct perf_event_attr *attr = &stream->attr;
	*attr = perf_attr_sampling(settings->period, (uint32_t)stream->limits.copy_bytes,
				   settings->with_kernel);
	attr->inherit = 1;
	attr->inherit_thread = !settings->with_children;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->context_switch = settings->with_switches;
	attr->disabled = attr->enable_on_exec = settings->from_exec;
	*ret = stream;
	return NULL;
}

void perf_stream_close(struct perf_stream *stream)
{
	if (!stream)
		return;
	perf_sets_release(&stream->sets);
	close_rings(stream);
	arrfree(stream->busy);
	free(stream);
}

static struct perf_set *open_set(struct perf_stream *stream, enum perf_role role,
				 struct perf_event_attr *attr, pid_t tid)
{
	struct perf_set *set = perf_set_create(&stream->sets, role);
	vec_each(ring, stream->rings) {
		if (!perf_set_add(set, attr, perf_open(attr, tid, ring->cpu), ring->ring.fd)) {
			perf_set_close(set);
			return NULL;
		}
	}
	return set;
}

bool perf_stream_cover(struct perf_stream *stream, pid_t tid, int64_t period, struct perf_set **ret)
{
	stream->attr.sample_period = (uint64_t)period;
	*ret = open_set(stream, PERF_MAIN_TIMER, &stream->attr, tid);
	if (!*ret)
		return false;
	stream->attr.disabled = stream->attr.enable_on_exec = 0;
	return true;
}

bool perf_stream_cover_cpus(struct perf_stream *stream, const struct process_scope *scope,
			    int64_t period)
{
	SCOPED(close_fd)
	int cgroup_fd =
		scope->directory ? descriptor_open(AT_FDCWD, scope->directory, O_RDONLY) : -1;
	if (!scope_suits_cpu_events(scope) || (scope->directory && cgroup_fd < 0))
		return false;
	struct perf_event_attr attr = stream->attr;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = (uint64_t)period;
	attr.exclude_idle = 1;
	attr.inherit = attr.inherit_thread = 0;
	struct perf_set *set = perf_set_create(&stream->sets, PERF_MAIN_TIMER);
	vec_each(ring, stream->rings) {
		if (!perf_set_add(set, &attr, perf_open_on_cpu(&attr, cgroup_fd, ring->cpu),
				  ring->ring.fd)) {
			perf_set_close(set);
			return false;
		}
	}
	stream->attr.exclude_kernel = attr.exclude_kernel;
	return true;
}

static uint32_t copy_size(const struct perf_stream *stream, bool small_copy)
{
	return MIN(stream->attr.sample_stack_user, small_copy ? PERF_SMALL_COPY : PERF_STACK_MAX);
}

struct perf_set *perf_stream_add(struct perf_stream *stream, pid_t tid,
				 const struct perf_extra *extra)
{
	if (stream->sets.fds[extra->role] + perf_stream_cost(stream) >= stream->extra_fds)
		return NULL;
	struct perf_event_attr attr = stream->attr;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.context_switch = 0;
	attr.sample_period = (uint64_t)extra->period;
	attr.sample_stack_user = copy_size(stream, extra->small_copy);
	attr.inherit = extra->role == PERF_FAST_TIMER;
	attr.inherit_thread &= attr.inherit;
	attr.enable_on_exec = extra->from_exec;
	attr.disabled = extra->from_exec || extra->role == PERF_SWITCH_OUT;
	if (extra->role == PERF_SWITCH_OUT)
		perf_attr_count_switches(&attr);
	if (extra->role == PERF_SWITCHES) {
		attr = perf_attr_dummy();
		attr.context_switch = 1;
	}
	struct perf_set *set = open_set(stream, extra->role, &attr, tid);
	// If a child has all of its parent's events, the kernel swaps the two threads' events
	// rather than switch them, and ours could end with the child. So one is not inherited.
	struct perf_event_attr anchor = perf_attr_dummy();
	if (set && attr.inherit)
		perf_set_add(set, &anchor, perf_open(&anchor, tid, -1), -1);
	return set;
}

int64_t perf_stream_least_period(const struct perf_stream *stream, bool small_copy)
{
	return RING_SPAN * copy_size(stream, small_copy) / (int64_t)stream->limits.ring_bytes;
}

size_t perf_stream_cost(const struct perf_stream *stream)
{
	return arrlenu(stream->rings);
}

struct perf_limits perf_stream_limits(const struct perf_stream *stream)
{
	return stream->limits;
}

bool perf_stream_lacks_cpu(const struct perf_stream *stream)
{
	struct cpus all = cpus_online();
	CPU_OR_S(sizeof(all), all.words, all.words, stream->cpus.words);
	return cpus_count(&all) > cpus_count(&stream->cpus);
}

bool perf_stream_hides_kernel(const struct perf_stream *stream)
{
	return stream->attr.exclude_kernel;
}

// A wake-up costs as much as ten samples, and a ring asks for one however recently it was drained.
static bool has_room_for(const struct perf_stream *stream, int64_t time)
{
	for (enum perf_role role = 0; role < PERF_ROLES; role++) {
		if (role != PERF_MAIN_TIMER && stream->sets.fds[role])
			return false;
	}
	// RING_SPAN is kept in reserve, for a drain that is late.
	size_t samples = stream->limits.ring_bytes / stream->limits.copy_bytes;
	return stream->limits.ring_bytes >= RING_FULL &&
	       time <= MIN((int64_t)samples * stream->period - RING_SPAN, MAX_UNWATCHED);
}

void perf_stream_watch(const struct perf_stream *stream, int64_t timeout, struct pollfd **fds)
{
	if (has_room_for(stream, timeout))
		return;
	vec_each(ring, stream->rings)
		arrput(*fds, ((struct pollfd){ .fd = ring->ring.fd, .events = POLLIN }));
}

static bool load_first(struct cpu_ring *ring, int64_t horizon)
{
	ring->first = perf_ring_first(&ring->ring);
	ring->first_time = ring->first.size ? perf_record_time(ring->first) : NEVER;
	return ring->first_time <= horizon;
}

void perf_stream_drain(struct perf_stream *stream, int64_t horizon, perf_handler *handle,
		       void *context)
{
	// The thread of the last drain may have been given up in the middle of a record.
	if (stream->in_hand)
		perf_ring_drop(&stream->in_hand->ring, stream->in_hand->first);
	stream->in_hand = NULL;
	vec_clear(stream->busy);
	vec_each(ring, stream->rings) {
		if (load_first(ring, horizon))
			arrput(stream->busy, ring);
	}
	while (arrlen(stream->busy)) {
		size_t oldest = 0;
		for (size_t i = 1; i < arrlenu(stream->busy); i++) {
			if (stream->busy[i]->first_time < stream->busy[oldest]->first_time)
				oldest = i;
		}
		struct cpu_ring *ring = stream->busy[oldest];
		stream->in_hand = ring;
		struct perf_record record;
		perf_record_decode(ring->first, stream->attr.sample_type & PERF_SAMPLE_CALLCHAIN,
				   &record);
		if (record.kind != RECORD_SAMPLE ||
		    perf_sets_identify(&stream->sets, &record.origin))
			handle(context, &record);
		stream->in_hand = NULL;
		perf_ring_drop(&ring->ring, ring->first);
		if (!load_first(ring, horizon))
			arrdelswap(stream->busy, oldest);
	}
}
