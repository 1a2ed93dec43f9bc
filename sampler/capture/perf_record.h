// The perf events that livestack opens, and the records that they write.
#pragma once

#include <linux/perf_event.h>

#include "resolve/space/maps.h"
#include "resolve/unwind/capture.h"
#include "sampler/target/task.h"

#define PERF_STACK_MAX 65528 // The most that a record has room for.

enum record_kind {
	RECORD_OTHER,
	RECORD_SAMPLE,
	RECORD_SWITCH_IN,
	RECORD_PREEMPTED,
	RECORD_BLOCKED,
	RECORD_MAP,
	RECORD_RENAME,
	RECORD_EXEC,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_LOST,
};

// What an event is for.
enum perf_role {
	PERF_MAIN_TIMER, // Inherited. It also reports switches, mappings and threads.
	PERF_OWN_TIMER, // Of one thread alone.
	PERF_FAST_TIMER, // Inherited.
	PERF_SWITCH_OUT, // Samples one thread as it leaves the CPU. Its period is a count of
			 // switches.
	PERF_SWITCHES, // Reports the switches of one thread, where the main timer does not.
	PERF_ROLES
};

struct sample_origin {
	uint64_t event; // The kernel's ID of the event that we opened.
	bool inherited; // The sample is from a copy of it.
	int64_t period;
	struct perf_set *set; // This and the next are set by perf_sets_identify().
	enum perf_role role;
};

struct perf_record {
	enum record_kind kind;
	int64_t time;
	pid_t pid, tid;
	union {
		struct {
			struct capture capture; // Its arch is NULL if there are no user registers.
			struct sample_origin origin;
			bool in_kernel;
			struct bytes callchain; // Addresses in the kernel, of 64 bits each.
		};
		struct mapping mapping; // Its path is not interned.
		struct task_name name;
		pid_t parent_tid;
		uint64_t lost;
	};
};

// An event that writes no samples, with the clock and the trailer that decoding expects.
struct perf_event_attr perf_attr_dummy(void);

// The same, with a sample every @period of CPU time. @with_kernel adds its callchain.
struct perf_event_attr perf_attr_sampling(int64_t period, uint32_t stack_bytes, bool with_kernel);

// Turn an @attr from perf_attr_sampling() into one that counts context switches instead of time.
void perf_attr_count_switches(struct perf_event_attr *attr);

/**
 * perf_event_open(), which first gives up what is refused and can be done without: kernel
 * time, and inheritance by threads only. @attr keeps those changes. Returns -1 with errno set.
 */
int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu);

// The same for whatever runs on @cpu: in the cgroup of that directory, or for -1, in any.
int perf_open_on_cpu(struct perf_event_attr *attr, int cgroup_fd, int cpu);

// @with_kernel is as for the event. The result points into @bytes.
void perf_record_decode(struct bytes bytes, bool with_kernel, struct perf_record *ret);
int64_t perf_record_time(struct bytes bytes);
