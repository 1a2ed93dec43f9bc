#include "ui/load/runtime.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/load/frames.h"

static const char *end_word(unsigned index)
{
	return trace_end_text((enum trace_end)index);
}

static int64_t read_time(struct field microseconds)
{
	return field_number(microseconds, INT64_MAX / MICROSECOND) * MICROSECOND;
}

static struct runtime_task read_task(const struct field *saved, struct snapshot *snapshot)
{
	struct field wait = field_member(saved, "wait");
	struct runtime_task task = {
		.id = (uint64_t)field_number(field_required(saved, "id"), INT64_MAX),
		.kind = field_text(field_required(saved, "kind")) ?: "",
		.name = field_text(field_member(saved, "name")),
		.state = field_text(field_required(saved, "state")) ?: "",
		.waits_on = field_text(field_member(&wait, "on")),
		.tid = (pid_t)field_number(field_member(saved, "tid"), INT32_MAX),
		.waited = read_time(field_member(&wait, "at_least_us")),
		.waited_by_runtime = read_time(field_member(&wait, "estimate_us")),
		.is_system = field_flag(field_member(saved, "system")),
		.creator_id = (uint64_t)field_number(field_member(saved, "parent"), INT64_MAX),
		.trace = task_list_add_trace(&snapshot->runtime.tasks),
	};
	task.trace->end =
		field_choice(field_member(saved, "end"), end_word, END_CALLER_MISSING + 1);
	struct field creator = field_member(saved, "created_by");
	if (creator.value && !json_is_null(creator.value)) {
		task.creator = task_list_add_trace(&snapshot->runtime.tasks);
		frames_read_one(creator, snapshot, task.creator);
	}
	struct field awaiters = field_member(saved, "awaited_by");
	field_each(id, &awaiters)
		arrput(task.awaited_by, (uint64_t)field_number(id, INT64_MAX));
	frames_read(field_required(saved, "frames"), snapshot, task.trace);
	return task;
}

void restore_runtime(const struct field *process, struct snapshot *snapshot)
{
	struct field runtime = field_member(process, "runtime");
	snapshot->runtime.name = field_text(field_member(&runtime, "name"));
	snapshot->runtime.version = field_text(field_member(&runtime, "version"));
	snapshot->runtime.note = field_text(field_member(&runtime, "note"));
	struct field tasks = field_member(process, "tasks");
	field_each(saved, &tasks) {
		struct runtime_task task = read_task(&saved, snapshot);
		arrput(snapshot->runtime.tasks.tasks, task);
	}
	vec_sort(snapshot->runtime.tasks.tasks, compare_leading_key);
}

static void drop_runtime_frames(struct trace *trace)
{
	struct trace dropped = { 0 };
	size_t kept = 0;
	vec_each(frame, trace->frames) {
		if (frame->via == VIA_RUNTIME)
			arrput(dropped.frames, *frame);
		else
			trace->frames[kept++] = *frame;
	}
	arrsetlen(trace->frames, kept);
	frames_release(&dropped);
	trace_release(&dropped);
}

void restore_choose_frames(struct snapshot *snapshot, enum frames_mode mode)
{
	struct trace **traces = snapshot_list_traces(snapshot);
	vec_each(trace, traces) {
		vec_each(frame, (*trace)->frames)
			frame->is_plumbing &= mode == FRAMES_MIXED;
		if (mode == FRAMES_NATIVE)
			drop_runtime_frames(*trace);
	}
	arrfree(traces);
	if (mode != FRAMES_NATIVE)
		return;
	vec_each(trace, snapshot->runtime.tasks.traces)
		frames_release(*trace);
	task_list_release(&snapshot->runtime.tasks);
}
