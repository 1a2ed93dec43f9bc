#include "sampler/list/cpu_sampler.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/runtime.h"
#include "sampler/capture/perf_shot.h"
#include "sampler/target/refusal.h"
#include "sampler/target/unwinding.h"

#define SAMPLES_A_PART 4
#define KEPT_SAMPLES ((size_t)2 * CPU_PARTS * SAMPLES_A_PART)
#define KEPT_FOR (5 * SECOND)
#define MIN_PERIOD (200 * MICROSECOND)
#define STACK_BYTES 8192
#define RING_BYTES ((size_t)64 << 10)
#define MAPS_TRUSTED_FOR (3 * SECOND)

// It varies, so that samples cannot keep step with a loop of the target's.
static int64_t choose_period(double cpu, unsigned samples)
{
	double factor = 0.8 + 0.4 * (double)(clock_now() % 997) / 997;
	return MAX((int64_t)(factor * cpu * (double)SAMPLING_TIME / samples), MIN_PERIOD);
}

static void disarm(struct sampled_thread *thread)
{
	if (thread->ring.page)
		close_fd(&thread->maps_fd);
	perf_ring_close(&thread->ring);
}

// It is an event of its own, since the other is off after its last sample.
static struct error *report_maps(struct sampled_thread *thread, pid_t tid)
{
	struct perf_event_attr attr = perf_attr_dummy();
	attr.mmap = attr.mmap2 = 1;
	thread->maps_fd = perf_open(&attr, tid, -1);
	if (thread->maps_fd < 0 ||
	    ioctl(thread->maps_fd, PERF_EVENT_IOC_SET_OUTPUT, thread->ring.fd) < 0)
		return refusal_perf_open(errno);
	thread->maps_reported_from = clock_now();
	return NULL;
}

static struct error *arm(struct cpu_sampler *sampler, struct sampled_thread *thread,
			 struct cpu_part part, unsigned samples)
{
	struct perf_burst burst = { .count = samples,
				    .period = choose_period(part.cpu, samples),
				    .stack_bytes = STACK_BYTES,
				    .ring_bytes = RING_BYTES };
	struct task task = task_at(sampler->process->proc.tasks_fd, part.tid);
	struct schedstat unused;
	// perf takes an ID, which may have passed to a thread of another process.
	if (!task_read_schedstat(&task, &unused))
		return NULL;
	struct error *error =
		perf_burst_arm(part.tid, &burst, &thread->ring) ?: report_maps(thread, part.tid);
	if (error || !task_read_schedstat(&task, &unused))
		disarm(thread);
	thread->samples_left = samples;
	sampler->hides_kernel = burst.hides_kernel;
	return error;
}

struct error *cpu_sampler_start(struct cpu_sampler *sampler, struct process *process,
				const struct cpu_part parts[CPU_PARTS])
{
	sampler->process = process;
	sampler->earlier_count = arrlenu(sampler->samples);
	sampler->unread_runtime = NULL;
	sampler->has_mapped_files = false;
	// No check of a stack shows a library that has been loaded where anonymous code was.
	if (clock_now() - process->maps_read.ran_at > MAPS_TRUSTED_FOR)
		process_refresh_if_cheap(process);
	struct error *refusal = NULL;
	bool any = false;
	for (unsigned first = 0, end = 0; first < CPU_PARTS && parts[first].tid; first = end) {
		while (end < CPU_PARTS && parts[end].tid == parts[first].tid)
			end++;
		struct sampled_thread *thread = &sampler->threads[first];
		struct error *error =
			arm(sampler, thread, parts[first], (end - first) * SAMPLES_A_PART);
		any |= thread->ring.page != NULL;
		if (error && !refusal && error->code != ESRCH)
			refusal = error;
		else
			error_destroy(error);
	}
	if (!any)
		return refusal;
	error_destroy(refusal);
	return NULL;
}

void cpu_sampler_watch(const struct cpu_sampler *sampler, struct pollfd **fds)
{
	for (size_t i = 0; i < CPU_PARTS; i++) {
		const struct perf_ring *ring = &sampler->threads[i].ring;
		if (ring->page)
			arrput(*fds, ((struct pollfd){ .fd = ring->fd, .events = POLLIN }));
	}
}

static void add_sample(struct cpu_sampler *sampler, const struct capture *capture,
		       struct trace *trace)
{
	struct process *process = sampler->process;
	process_unwind(process, capture, MAPS_POLLED, trace);
	if (trace->end == END_MAPS_CHANGED || !arrlen(trace->frames))
		return;
	if (trace->needs_stop)
		sampler->unread_runtime = space_runtime(process->space)->type->title;
	struct cpu_sample sample = { code_place_of_running(trace), capture->time,
				     trace->frames[0].module };
	if (sample.place.function)
		arrput(sampler->samples, sample);
}

static bool has_hung_up(const struct pollfd *fds, int fd)
{
	vec_each(polled, fds) {
		if (polled->fd == fd)
			return polled->revents & ~POLLIN;
	}
	return false;
}

static void drain(struct cpu_sampler *sampler, struct sampled_thread *thread, struct trace *trace)
{
	for (struct bytes bytes; (bytes = perf_ring_first(&thread->ring)).size;
	     perf_ring_drop(&thread->ring, bytes)) {
		struct perf_record record;
		perf_record_decode(bytes, false, &record);
		sampler->has_mapped_files |= record.kind == RECORD_MAP && record.mapping.inode;
		if (record.kind != RECORD_SAMPLE)
			continue;
		thread->samples_left -= thread->samples_left > 0;
		if (record.capture.arch && record.time >= thread->maps_reported_from)
			add_sample(sampler, &record.capture, trace);
	}
}

void cpu_sampler_collect(struct cpu_sampler *sampler, const struct pollfd *fds, struct trace *trace)
{
	for (size_t i = 0; i < CPU_PARTS; i++) {
		struct sampled_thread *thread = &sampler->threads[i];
		if (!thread->ring.page)
			continue;
		drain(sampler, thread, trace);
		if (!thread->samples_left || has_hung_up(fds, thread->ring.fd))
			disarm(thread);
	}
}

// Maps are checked after each sample. Where libraries come and go, a check may have passed by luck.
static bool maps_were_steady(const struct cpu_sampler *sampler)
{
	for (size_t i = sampler->earlier_count; i < arrlenu(sampler->samples); i++) {
		if (sampler->samples[i].module && sampler->samples[i].module->gone)
			return false;
	}
	return !sampler->has_mapped_files && sampler->execs == sampler->process->execs;
}

static void close_events(struct cpu_sampler *sampler)
{
	for (size_t i = 0; i < CPU_PARTS; i++)
		disarm(&sampler->threads[i]);
}

void cpu_sampler_finish(struct cpu_sampler *sampler)
{
	close_events(sampler);
	size_t count = arrlenu(sampler->samples);
	size_t old = maps_were_steady(sampler) ? count - MIN(count, KEPT_SAMPLES) : count;
	while (old < count && clock_now() - sampler->samples[old].time > KEPT_FOR)
		old++;
	if (old)
		arrdeln(sampler->samples, 0, old);
	sampler->execs = sampler->process->execs;
}

void cpu_sampler_release(struct cpu_sampler *sampler)
{
	close_events(sampler);
	arrfree(sampler->samples);
}
