#include "sampler/capture/stack_copy.h"

#include <unistd.h>

#include "resolve/base/containers.h"
#include "resolve/base/strings.h"
#include "resolve/unwind/go_thread.h"
#include "sampler/capture/perf_record.h"

#define DEFAULT_BYTES (UINT64_C(16) << 10)
#define OTHER_STACK_BYTES (UINT64_C(128) << 10)
#define OTHER_STACK_SLACK 4096 // The thread will be interrupted at another depth next time.
#define GROWTH 8
#define GO_OBJECT_BYTES UINT64_C(256) // Covers what is read of a goroutine or a thread.
#define GO_BYTES (CAPTURE_RANGES * GO_OBJECT_BYTES + OTHER_STACK_BYTES)

static const struct mapping *mapping_at(const struct process *process, uint64_t address)
{
	return maptree_find(space_maps(process->space), (struct live_addr){ address });
}

// /proc/PID/mem reads through guard pages, and reading a device's memory may have effects.
static bool can_be_stack(const struct mapping *mapping)
{
	return mapping->readable && (!string_starts_with(mapping->path, "/dev/") ||
				     string_starts_with(mapping->path, "/dev/zero"));
}

// Where to stop. A stack that is newer than our maps has no known end.
static uint64_t stack_end(const struct process *process, uint64_t address, uint64_t size)
{
	const struct mapping *mapping = mapping_at(process, address);
	uint64_t end = address + size;
	if (mapping && !can_be_stack(mapping))
		return mapping->inode ? address : end;
	// Our maps may be out of date as to the end, but then a later read or a refresh mends that.
	return mapping ? MIN(end, mapping->end.v) : end;
}

size_t stack_copy_range(struct process *process, uint64_t address, uint8_t *buffer, size_t size)
{
	const struct mapping *mapping = mapping_at(process, address);
	if (mapping && mapping->inode && !can_be_stack(mapping))
		return 0;
	return proc_handle_read(&process->proc, (struct live_addr){ address }, buffer, size);
}

// A capture to which ranges are being added.
struct copier {
	struct process *process;
	struct capture *capture;
	uint8_t *next; // Has room for them.
};

static bool add_range(struct copier *copier, uint64_t start, uint64_t size)
{
	struct capture *capture = copier->capture;
	if (capture->range_count == CAPTURE_RANGES)
		return false;
	size = stack_copy_range(copier->process, start, copier->next, size);
	capture->ranges[capture->range_count++] =
		(struct stack_range){ start, { copier->next, size } };
	copier->next += size;
	return size;
}

static bool copy_go_object(void *context, uint64_t address, struct stack_range *ret)
{
	struct copier *copier = context;
	if (!add_range(copier, address, GO_OBJECT_BYTES))
		return false;
	*ret = copier->capture->ranges[copier->capture->range_count - 1];
	return true;
}

// Whatever this reads is added to the capture, so that the unwinder can read the same.
static bool copy_go_thread(struct copier *copier, uint64_t g, struct go_thread *ret)
{
	struct capture view = { .arch = copier->capture->arch,
				.fetch = copy_go_object,
				.context = copier };
	return go_thread_read(&(struct stack_reader){ .capture = &view }, g, ret);
}

// A Go thread runs another goroutine each time, so its other stack has to be looked up each time.
static void copy_other_go_stack(struct copier *copier, uint64_t g0, uint64_t sp)
{
	struct go_thread go;
	if (!copy_go_thread(copier, g0, &go) || !go.g)
		return;
	if (go_thread_on_goroutine(&go, sp)) {
		add_range(copier, go.system_sp, DEFAULT_BYTES);
		return;
	}
	// A call into the vDSO switches stacks without saving its place.
	bool whole = go.stack_end - go.stack_start <= DEFAULT_BYTES ||
		     !go_thread_on_goroutine(&go, go.suspended.sp);
	uint64_t size = go.stack_end - (whole ? go.stack_start : go.suspended.sp);
	add_range(copier, whole ? go.stack_end - MIN(size, OTHER_STACK_BYTES) : go.suspended.sp,
		  MIN(size, OTHER_STACK_BYTES));
}

void stack_copy(struct process *process, const struct copy_plan *plan, struct capture *capture,
		uint8_t **buffer)
{
	const struct arch *arch = capture->arch;
	uint64_t sp = capture->regs.value[arch->sp];
	uint64_t starts[CAPTURE_RANGES] = { sp - MIN(sp, arch->red_zone) };
	uint64_t ends[CAPTURE_RANGES] = { stack_end(process, sp, MAX(plan->bytes, DEFAULT_BYTES)) };
	size_t total = ends[0] - starts[0];
	capture->range_count = 1 + plan->other_count;
	for (unsigned i = 0; i < plan->other_count; i++) {
		starts[i + 1] = plan->others[i].start;
		ends[i + 1] = stack_end(process, starts[i + 1], plan->others[i].size);
		total += ends[i + 1] - starts[i + 1];
	}
	arrsetcap(*buffer, total + 1 + (plan->g0 ? GO_BYTES : 0));
	uint8_t *next = *buffer;
	for (unsigned i = 0; i < capture->range_count; i++) {
		size_t size = stack_copy_range(process, starts[i], next, ends[i] - starts[i]);
		// The red zone may lie in a page that the stack has not grown into.
		if (!size && i == 0) {
			starts[0] = sp;
			size = stack_copy_range(process, sp, next, ends[0] - sp);
		}
		capture->ranges[i] = (struct stack_range){ starts[i], { next, size } };
		next += size;
	}
	if (plan->g0)
		copy_other_go_stack(&(struct copier){ process, capture, next }, plan->g0, sp);
}

static bool grow(uint64_t *size, uint64_t needed)
{
	uint64_t before = *size;
	*size = MIN(MAX(before, needed * GROWTH), STACK_COPY_MAX);
	return *size > before && needed < STACK_COPY_MAX;
}

// The thread has run on by now, but its g0 stays the same. A wrong one is mended the next time.
static bool learn_g0(struct copy_plan *plan, struct process *process, const struct arch *arch,
		     uint64_t g)
{
	uint8_t buffer[CAPTURE_RANGES * GO_OBJECT_BYTES];
	struct go_thread go = { .g0 = g };
	if (g != plan->g0)
		copy_go_thread(
			&(struct copier){ process, &(struct capture){ .arch = arch }, buffer }, g,
			&go);
	if (!go.g0 || go.g0 == plan->g0)
		return false;
	plan->g0 = go.g0;
	return true;
}

bool copy_plan_extend(struct copy_plan *plan, struct process *process,
		      const struct capture *capture, const struct trace *trace)
{
	if (trace->goroutine && learn_g0(plan, process, capture->arch, trace->goroutine))
		return true;
	// A capture by perf was not made by the plan, which would have had the goroutine.
	if (trace->goroutine && capture->range_count <= 1 + plan->other_count)
		return false;
	uint64_t missing = trace->missing;
	uint64_t sp = capture->regs.value[capture->arch->sp];
	const struct mapping *mapping = mapping_at(process, missing);
	if (!mapping || !can_be_stack(mapping))
		return false;
	if (missing >= sp && mapping == mapping_at(process, sp) && missing - sp < STACK_COPY_MAX)
		return grow(&plan->bytes, missing - sp);
	for (unsigned i = 0; i < plan->other_count; i++) {
		uint64_t start = plan->others[i].start;
		if (missing >= start && mapping == mapping_at(process, start) &&
		    missing - start < STACK_COPY_MAX)
			return grow(&plan->others[i].size, missing - start);
	}
	if (plan->other_count == ARRAY_SIZE(plan->others))
		plan->other_count = 0;
	plan->others[plan->other_count].start =
		missing - MIN(missing - mapping->start.v, OTHER_STACK_SLACK);
	plan->others[plan->other_count++].size = OTHER_STACK_BYTES;
	return true;
}

bool stack_fill_gaps(struct process *process, const struct capture *capture, uint64_t missing)
{
	uint64_t sp = capture->regs.value[capture->arch->sp];
	uint64_t gap = sp + capture->ranges[0].bytes.size;
	// The main stack may have grown since we read the maps.
	const struct mapping *stack = mapping_at(process, missing);
	const struct mapping *below = mapping_at(process, gap);
	if (missing < gap || missing - sp >= PERF_STACK_MAX ||
	    (stack && (stack->inode || !stack->readable)) || (below && below != stack))
		return false;
	uint64_t end = stack ? MIN(sp + PERF_STACK_MAX, stack->end.v) : missing + 1;
	uint8_t byte;
	for (uint64_t at = gap; at < end; at = (at | (uint64_t)(getpagesize() - 1)) + 1) {
		if (!stack_copy_range(process, at, &byte, 1))
			return at > gap;
	}
	return true;
}
