#include "ui/report/stall_report.h"

#include "resolve/base/scoped.h"
#include "sampler/profile/stall_causes.h"
#include "ui/report/dump/wait_json.h"
#include "ui/report/json.h"
#include "ui/report/stall_text.h"
#include "ui/report/text.h"
#include "ui/report/time_text.h"

#define INDENT "                        " // Past the time and the length.
#define MAX_TEXT_FRAMES 24

// It was already under way when the recording began.
static bool began_earlier(const struct stall *stall)
{
	return !stall->span.start;
}

// The heaviest stack of the holder, or of a busy thread; NULL if there is none.
static const struct stack *cause_stack(const struct stall_cause *causes)
{
	const struct stall_cause *cause = stall_main_cause(causes);
	return cause ? cause->stack : NULL;
}

static const struct stack *own_stack(const struct stall *stall, const struct stall_cause *causes)
{
	return (stall->kind == ACTIVITY_RUNNING ? cause_stack(causes) : NULL) ?: stall->stack;
}

static void write_stack(FILE *stream, const char *title, const struct stack *stack)
{
	if (!stack || stack->kind == STACK_LABEL)
		return;
	struct stack_frame *frames = NULL;
	stack_list_frames(stack, false, &frames);
	// Every thread begins in the C library, which the first one enters from _start.
	if (arrlen(frames) > 2 &&
	    string_starts_with(frames[arrlen(frames) - 2].line->name, "__libc_start"))
		(void)arrpop(frames);
	while (arrlen(frames) > 1 && arrlast(frames).line->layer == LAYER_LIBC)
		(void)arrpop(frames);
	fprintf(stream, INDENT "%s: ", title);
	for (size_t i = 0; i < MIN(arrlenu(frames), MAX_TEXT_FRAMES); i++) {
		SCOPED(free_pointer) char *text = stall_frame_text(frames[i].line);
		fputs(i ? " <- " : "", stream);
		text_print(stream, text);
	}
	fputs(arrlen(frames) > MAX_TEXT_FRAMES ? " <- ...\n" : "\n", stream);
	arrfree(frames);
}

static void write_when(FILE *stream, const struct stall *stall, int64_t started_at)
{
	struct timespec start = clock_timespec(started_at + stall->span.start);
	SCOPED(free_pointer)
	char *length = concat(stall->is_open || began_earlier(stall) ? ">" : "",
			      time_text_length(span_length(stall->span)).text, NULL);
	fprintf(stream, "%s %9s  ", time_text_local(start).text, length);
}

void stall_write_text(FILE *stream, const struct stall *stall, int64_t started_at)
{
	SCOPED(free_pointer) char *what = stall_text(stall);
	SCOPED(free_pointer) char *why = stall_cause_text(stall);
	write_when(stream, stall, started_at);
	fprintf(stream, "%d ", stall->thread.tid);
	text_print(stream, stall->thread.name.text);
	fputc(' ', stream);
	text_print(stream, what);
	fputs(stall->is_open ? " (unfinished)\n" : "\n", stream);
	if (why) {
		fputs(INDENT, stream);
		text_print(stream, why);
		fputc('\n', stream);
	}
	struct stall_cause *causes = stall_list_causes(stall);
	write_stack(stream, "stack", own_stack(stall, causes));
	if (stall->kind == ACTIVITY_LOCK)
		write_stack(stream, "holder", cause_stack(causes));
	arrfree(causes);
}

static void put_line(json_t *object, const struct place *line)
{
	json_put_text(object, "function", line->unnamed ? NULL : line->name);
	json_put_text(object, "file", line->file);
	if (line->line)
		json_put_number(object, "line", line->line);
}

// @stack may be NULL.
static json_t *frames_json(const struct stack *stack)
{
	json_t *array = json_array();
	struct stack_frame *frames = NULL;
	if (stack)
		stack_list_frames(stack, false, &frames);
	vec_each(frame, frames) {
		const struct site *site = frame->site;
		json_t *object = json_object();
		put_line(object, frame->line);
		json_put_text(object, site->kind == SITE_RUNTIME ? "language" : "module",
			      site->module);
		if (frame->line->unnamed && site->kind == SITE_NATIVE)
			json_put_address(object, "address", site->address.v);
		json_object_set_new(object, "inlined", json_boolean(frame->inlined));
		json_array_append_new(array, object);
	}
	arrfree(frames);
	return array;
}

static json_t *causes_json(const struct stall_cause *causes)
{
	static const char *const activities[ACTIVITY_COUNT] = {
		[ACTIVITY_RUNNING] = "running", [ACTIVITY_QUEUED] = "cpu",
		[ACTIVITY_LOCK] = "lock",	[ACTIVITY_DISK] = "disk",
		[ACTIVITY_IDLE] = "blocked",
	};
	json_t *array = json_array();
	vec_each(cause, causes) {
		json_t *object = json_object();
		json_put_text(object, "activity", activities[cause->activity]);
		if (cause->line)
			put_line(object, cause->line);
		json_put_number(object, "time_us", cause->time / MICROSECOND);
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *wait_json(const struct stall *stall)
{
	if (stall->kind == ACTIVITY_LOCK || stall->kind == ACTIVITY_DISK)
		return wait_to_json(&stall->wait);
	return json_pack("{ss}", "kind", stall->kind == ACTIVITY_QUEUED ? "cpu" : "busy");
}

static json_t *holder_json(const struct stall *stall, const struct stall_cause *causes)
{
	json_t *object = json_object();
	json_put_number(object, "tid", stall->holder.tid);
	if (stall->holder.pid)
		json_put_number(object, "pid", stall->holder.pid);
	json_put_text(object, "name", stall->holder.name.text);
	json_put_number(object, "held_us", span_length(stall->held) / MICROSECOND);
	json_object_set_new(object, "frames", frames_json(cause_stack(causes)));
	json_object_set_new(object, "meanwhile", causes_json(causes));
	return object;
}

static void put_flag(json_t *object, const char *key, bool is_set)
{
	if (is_set)
		json_object_set_new(object, key, json_true());
}

void stall_write_json(FILE *stream, const struct stall *stall, int64_t started_at)
{
	struct stall_cause *causes = stall_list_causes(stall);
	json_t *object = json_object();
	json_put_text(object, "time",
		      time_text_utc(clock_timespec(started_at + stall->span.start)).text);
	json_put_number(object, "offset_us", stall->span.start / MICROSECOND);
	json_put_number(object, "duration_us", span_length(stall->span) / MICROSECOND);
	put_flag(object, "began_earlier", began_earlier(stall));
	put_flag(object, "unfinished", stall->is_open);
	json_put_number(object, "pid", stall->thread.pid);
	json_put_number(object, "tid", stall->thread.tid);
	json_put_text(object, "name", stall->thread.name.text);
	json_object_set_new(object, "wait", wait_json(stall));
	json_object_set_new(object, "frames", frames_json(own_stack(stall, causes)));
	put_flag(object, "frames_are_earlier", stall_has_earlier_stack(stall));
	if (stall->kind == ACTIVITY_RUNNING)
		json_object_set_new(object, "meanwhile", causes_json(causes));
	else if (stall->holder.tid)
		json_object_set_new(object, "holder", holder_json(stall, causes));
	json_write_line(stream, object);
	arrfree(causes);
}
