// The layouts are those of perf_event_open(2), for the sample type that is set here.
#include "sampler/capture/perf_record.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/target/procfs.h"

#define HEADER_BYTES sizeof(struct perf_event_header)
// Process, thread, time and two event IDs: first in a sample, last in other records.
#define IDENTITY_BYTES 32

// Our clock has the offset of our time namespace, and that of the records has not.
static int64_t clock_offset;

static void read_clock_offset(void)
{
	char text[128];
	char *rest = text + strlen("monotonic");
	if (procfs_read(AT_FDCWD, "/proc/self/timens_offsets", text, sizeof(text))) {
		clock_offset = strtoll(rest, &rest, 10) * SECOND;
		clock_offset += strtoll(rest, NULL, 10);
	}
}

struct perf_event_attr perf_attr_dummy(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type =
			PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

struct perf_event_attr perf_attr_sampling(int64_t period, uint32_t stack_bytes, bool with_kernel)
{
	const struct arch *host = arch_host(sizeof(long));
	struct perf_event_attr attr = perf_attr_dummy();
	attr.config = PERF_COUNT_SW_TASK_CLOCK;
	attr.sample_period = (uint64_t)period;
	attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_type |= with_kernel ? PERF_SAMPLE_CALLCHAIN : 0;
	attr.exclude_callchain_user = 1;
	attr.sample_regs_user = host ? host->perf.mask : 0;
	attr.sample_stack_user = stack_bytes;
	attr.exclude_kernel = 0;
	return attr;
}

void perf_attr_count_switches(struct perf_event_attr *attr)
{
	attr->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	// Asked for its period, such an event samples every switch. Its count takes the same room.
	attr->sample_type ^= PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ;
}

static int open_with(struct perf_event_attr *attr, int target, int cpu, unsigned long flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_clock_offset);
	for (;;) {
		int fd = (int)syscall(SYS_perf_event_open, attr, target, cpu, -1,
				      flags | PERF_FLAG_FD_CLOEXEC);
		if (fd < 0 && errno == EACCES && !attr->exclude_kernel)
			attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
		else if (fd < 0 && errno == EINVAL && attr->inherit_thread)
			attr->inherit_thread = 0; // Before Linux 5.13.
		else
			return fd;
	}
}

int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	return open_with(attr, tid, cpu, 0);
}

int perf_open_on_cpu(struct perf_event_attr *attr, int cgroup_fd, int cpu)
{
	return open_with(attr, cgroup_fd, cpu, cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP);
}

static struct cursor identity_of(struct bytes bytes)
{
	struct cursor header = cursor_at(bytes, 0, HOST_BIG_ENDIAN);
	bool is_sample = cursor_uint(&header, 4) == PERF_RECORD_SAMPLE;
	return cursor_at(bytes, is_sample ? HEADER_BYTES : bytes.size - IDENTITY_BYTES,
			 HOST_BIG_ENDIAN);
}

int64_t perf_record_time(struct bytes bytes)
{
	struct cursor identity = identity_of(bytes);
	cursor_take(&identity, 8);
	return cursor_int(&identity, 8) + clock_offset;
}

static void decode_sample(struct cursor *body, bool with_kernel, struct perf_record *record)
{
	struct capture *capture = &record->capture;
	*capture = (struct capture){ .time = record->time };
	cursor_take(body, 16);
	record->origin = (struct sample_origin){ .event = cursor_uint(body, 8) };
	record->origin.inherited = cursor_uint(body, 8) != record->origin.event;
	record->origin.period = cursor_int(body, 8);
	size_t chain_size = with_kernel ? 8 * (size_t)(uint16_t)cursor_uint(body, 8) : 0;
	record->callchain = (struct bytes){ cursor_take(body, chain_size), chain_size };
	uint64_t abi = cursor_uint(body, 8);
	const struct arch *arch = arch_host(abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE || !arch)
		return;
	// The slots have 64 bits whatever the target's ABI.
	for (unsigned i = 0; i < (unsigned)__builtin_popcountll(arch->perf.mask); i++) {
		uint64_t value = arch_wrap(arch, cursor_uint(body, 8));
		if (i == arch->perf.pc)
			capture->regs.pc = value;
		else
			regs_set(&capture->regs, arch->perf.regs[i], value);
	}
	uint64_t room = cursor_uint(body, 8);
	const uint8_t *stack = cursor_take(body, room);
	uint64_t copied = room ? cursor_uint(body, 8) : 0;
	capture->ranges[0] =
		(struct stack_range){ capture->regs.value[arch->sp], { stack, MIN(copied, room) } };
	capture->range_count = 1;
	capture->arch = arch;
}

static void decode_map(struct cursor *body, struct mapping *mapping)
{
	cursor_take(body, 8);
	*mapping = (struct mapping){ .start.v = cursor_uint(body, 8),
				     .readable = true,
				     .executable = true };
	mapping->end.v = mapping->start.v + cursor_uint(body, 8);
	mapping->offset = cursor_uint(body, 8);
	unsigned major = (unsigned)cursor_uint(body, 4);
	unsigned minor = (unsigned)cursor_uint(body, 4);
	mapping->device = makedev(major, minor);
	mapping->inode = cursor_uint(body, 8);
	cursor_take(body, 16); // The inode's generation, the protection and the flags.
	mapping->path = cursor_string(body);
	if (mapping->path && strcmp(mapping->path, "//anon") == 0)
		mapping->path = "";
	if (!mapping->inode)
		mapping->offset = 0;
	body->failed |= mapping->start.v >= mapping->end.v;
}

static void decode_name(struct cursor *body, struct perf_record *record)
{
	// One thread can rename another, and the trailer then names the wrong one.
	record->pid = (pid_t)cursor_uint(body, 4);
	record->tid = (pid_t)cursor_uint(body, 4);
	const char *name = cursor_string(body);
	record->name = (struct task_name){ "" };
	if (name)
		memcpy(record->name.text, name, strnlen(name, TASK_NAME_SIZE - 1));
}

static void decode_task(struct cursor *body, struct perf_record *record)
{
	record->pid = (pid_t)cursor_uint(body, 4);
	cursor_take(body, 4);
	record->tid = (pid_t)cursor_uint(body, 4);
	record->parent_tid = (pid_t)cursor_uint(body, 4);
}

static enum record_kind decode_body(struct cursor *body, bool with_kernel,
				    struct perf_record *record)
{
	uint64_t type = cursor_uint(body, 4);
	uint64_t misc = cursor_uint(body, 2);
	cursor_take(body, 2);
	switch (type) {
	case PERF_RECORD_SAMPLE:
		decode_sample(body, with_kernel, record);
		record->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
		return RECORD_SAMPLE;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
			return RECORD_SWITCH_IN;
		return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? RECORD_PREEMPTED
								  : RECORD_BLOCKED;
	case PERF_RECORD_MMAP2:
		decode_map(body, &record->mapping);
		record->mapping.reported_at = record->time;
		return RECORD_MAP;
	case PERF_RECORD_COMM:
		decode_name(body, record);
		return misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(body, record);
		return type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	case PERF_RECORD_LOST:
		cursor_take(body, 8);
		record->lost = cursor_uint(body, 8);
		return RECORD_LOST;
	default:
		return RECORD_OTHER;
	}
}

void perf_record_decode(struct bytes bytes, bool with_kernel, struct perf_record *ret)
{
	struct cursor identity = identity_of(bytes);
	ret->pid = (pid_t)cursor_uint(&identity, 4);
	ret->tid = (pid_t)cursor_uint(&identity, 4);
	ret->time = cursor_int(&identity, 8) + clock_offset;
	struct cursor body = cursor_at(bytes, 0, HOST_BIG_ENDIAN);
	ret->kind = decode_body(&body, with_kernel, ret);
	if (body.failed || identity.failed)
		ret->kind = RECORD_OTHER;
}
