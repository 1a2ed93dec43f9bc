// There may be a million tasks that differ in nothing but their numbers. What they have in common
// is formatted once.
#include "ui/report/dump/tasks_json.h"

#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/memory_stream.h"
#include "ui/report/dump/dump_stack.h"
#include "ui/report/dump/frame.h"
#include "ui/report/json.h"

#define MAX_KEPT_BYTES (8 << 20)

struct likeness {
	const char *kind, *name, *state, *waits_on;
	const struct trace *trace, *creator;
	int64_t waited, waited_by_runtime;
	uint64_t is_system;
};

struct formatted {
	struct likeness likeness;
	char *text; // A whole object.
	size_t size;
	UT_hash_handle hh;
};

static void formatted_destroy(struct formatted *formatted)
{
	free(formatted->text);
	free(formatted);
}

static json_t *common_members(const struct runtime_task *task)
{
	json_t *object = json_object();
	json_put_text(object, "kind", task->kind);
	json_put_text(object, "name", task->name);
	json_put_text(object, "state", task->state);
	if (task->is_system)
		json_object_set_new(object, "system", json_true());
	json_t *wait = json_object();
	json_put_text(wait, "on", task->waits_on);
	if (task->waited_by_runtime) {
		json_put_number(wait, "at_least_us", task->waited / MICROSECOND);
		json_put_number(wait, "estimate_us", task->waited_by_runtime / MICROSECOND);
	}
	if (json_object_size(wait))
		json_object_set(object, "wait", wait);
	json_decref(wait);
	if (task->creator)
		json_object_set_new(object, "created_by", frame_place_json(task->creator->frames));
	json_put_text(object, "end", trace_end_text(task->trace->end));
	return object;
}

static struct formatted *format(const struct runtime_task *task)
{
	struct formatted *formatted = XCNEW(struct formatted);
	FILE *stream = memory_stream_open(&formatted->text, &formatted->size);
	dump_write_stack_json(stream, common_members(task), task->trace);
	memory_stream_close(stream);
	return formatted;
}

static void write_numbers(FILE *stream, const struct runtime_task *task)
{
	fprintf(stream, "{\"id\": %" PRIu64 ", ", task->id);
	if (task->tid)
		fprintf(stream, "\"tid\": %d, ", task->tid);
	if (task->creator_id)
		fprintf(stream, "\"parent\": %" PRIu64 ", ", task->creator_id);
	if (task_is_goroutine(task))
		return;
	fputs("\"awaited_by\": [", stream);
	vec_each(id, task->awaited_by)
		fprintf(stream, "%s%" PRId64, id == task->awaited_by ? "" : ", ", (int64_t)*id);
	fputs("], ", stream);
}

void tasks_write_json(FILE *stream, const struct runtime_task *tasks)
{
	struct formatted *kept = NULL;
	size_t kept_bytes = 0;
	vec_each(task, tasks) {
		struct likeness likeness = { task->kind,     task->name,
					     task->state,    task->waits_on,
					     task->trace,    task->creator,
					     task->waited,   task->waited_by_runtime,
					     task->is_system };
		struct formatted *formatted;
		HASH_FIND(hh, kept, &likeness, sizeof(likeness), formatted);
		if (!formatted) {
			if (kept_bytes > MAX_KEPT_BYTES) {
				hash_release(kept, formatted_destroy);
				kept_bytes = 0;
			}
			formatted = format(task);
			formatted->likeness = likeness;
			HASH_ADD(hh, kept, likeness, sizeof(likeness), formatted);
			kept_bytes += formatted->size;
		}
		fputs(task == tasks ? "" : ", ", stream);
		write_numbers(stream, task);
		fwrite(formatted->text + 1, 1, formatted->size - 1, stream);
	}
	hash_release(kept, formatted_destroy);
}
