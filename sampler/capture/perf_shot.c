#include "sampler/capture/perf_shot.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "resolve/base/clock.h"
#include "sampler/target/refusal.h"

#define SHOT_PERIOD (100 * MICROSECOND)
#define SHOT_RING_BYTES ((size_t)128 << 10)

struct error *perf_burst_arm(pid_t tid, struct perf_burst *burst, struct perf_ring *ret)
{
	struct perf_event_attr attr =
		perf_attr_sampling(burst->period, burst->stack_bytes, burst->with_kernel);
	attr.disabled = 1;
	attr.wakeup_events = 1;
	int fd = perf_open(&attr, tid, -1);
	if (fd < 0)
		return refusal_perf_open(errno);
	if (!perf_ring_open(ret, fd, burst->ring_bytes))
		return refusal_perf_ring(errno);
	burst->hides_kernel = attr.exclude_kernel;
	ioctl(fd, PERF_EVENT_IOC_REFRESH, burst->count);
	return NULL;
}

struct error *perf_shot_arm(pid_t tid, bool with_kernel, struct perf_ring *ret)
{
	struct perf_burst burst = { .count = 1,
				    .period = SHOT_PERIOD,
				    .stack_bytes = PERF_STACK_MAX,
				    .ring_bytes = SHOT_RING_BYTES,
				    .with_kernel = with_kernel };
	return perf_burst_arm(tid, &burst, ret);
}

bool perf_shot_take(struct perf_ring *ring, bool with_kernel, struct perf_record *ret)
{
	for (struct bytes bytes; (bytes = perf_ring_first(ring)).size;
	     perf_ring_drop(ring, bytes)) {
		perf_record_decode(bytes, with_kernel, ret);
		if (ret->kind == RECORD_SAMPLE && ret->capture.arch)
			return true;
	}
	return false;
}
