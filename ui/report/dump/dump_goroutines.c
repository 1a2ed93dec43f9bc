#include "ui/report/dump/dump_goroutines.h"

#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/dump/dump_stack.h"
#include "ui/report/dump/frame.h"
#include "ui/report/text.h"
#include "ui/report/time_text.h"

#define IDS_SHOWN 5
// Go collects at least every two minutes, so its estimate is seldom further off than this.
#define USUAL_DOUBT (180 * SECOND)

static void write_waited(FILE *stream, const struct task_group *group)
{
	const struct runtime_task *oldest = group->tasks[0];
	int64_t least = oldest->waited;
	vec_each(task, group->tasks) {
		oldest = (*task)->waited_by_runtime > oldest->waited_by_runtime ? *task : oldest;
		least = MIN(least, (*task)->waited);
	}
	if (oldest->waited < SECOND)
		return;
	struct time_text longest = time_text_floor(oldest->waited);
	bool is_common = strcmp(time_text_floor(least).text, longest.text) == 0;
	fprintf(stream, ", %sfor at least %s", is_common ? "" : "the oldest ", longest.text);
	if (oldest->waited_by_runtime - oldest->waited > USUAL_DOUBT)
		fprintf(stream, " (%s by Go's estimate)",
			time_text_floor(oldest->waited_by_runtime).text);
}

static void write_creator(FILE *stream, const struct task_group *group)
{
	const struct runtime_task *first = group->tasks[0];
	if (!first->creator)
		return;
	fputs("; created by ", stream);
	frame_write_place(stream, first->creator->frames);
	vec_each(task, group->tasks) {
		if (!first->creator_id || (*task)->creator_id != first->creator_id)
			return;
	}
	fprintf(stream, " in goroutine %" PRIu64, first->creator_id);
}

static void write_members(FILE *stream, const struct task_group *group)
{
	size_t count = arrlenu(group->tasks);
	for (size_t i = 0; i < MIN(count, IDS_SHOWN); i++) {
		fprintf(stream, "%s%" PRIu64, i ? ", " : "  IDs ", group->tasks[i]->id);
		if (group->tasks[i]->tid)
			fprintf(stream, " on thread %d", group->tasks[i]->tid);
	}
	if (count > IDS_SHOWN)
		fprintf(stream, " and %zu more", count - IDS_SHOWN);
	fputc('\n', stream);
}

static void write_group(FILE *stream, const struct task_group *group)
{
	const struct runtime_task *first = group->tasks[0];
	size_t count = arrlenu(group->tasks);
	if (count > 1)
		fprintf(stream, "\n%zu goroutines: ", count);
	else
		fprintf(stream, "\nGoroutine %" PRIu64 ": ", first->id);
	SCOPED(free_pointer) char *state = task_describe_state(first);
	text_print(stream, state);
	if (count == 1 && first->tid)
		fprintf(stream, " on thread %d", first->tid);
	write_waited(stream, group);
	write_creator(stream, group);
	fputc('\n', stream);
	if (count > 1)
		write_members(stream, group);
	dump_write_trace(stream, first->trace);
	if (first->trace->end != END_COMPLETE)
		fprintf(stream, "  incomplete: %s\n", trace_end_text(first->trace->end));
}

// Before Go 1.20 the state does not tell a mutex from a WaitGroup, but this function does.
static bool waits_for_mutex(const struct task_group *group)
{
	vec_each(frame, group->tasks[0]->trace->frames) {
		const struct naming *naming = frame->site->naming;
		const char *symbol = naming && naming->symbol ? naming->symbol : "";
		if (strstr(symbol, "sync.runtime_Semacquire") && strstr(symbol, "Mutex"))
			return true;
	}
	return false;
}

static void write_counts(FILE *stream, const struct task_group *groups)
{
	size_t shown = 0;
	size_t folded = 0;
	size_t on_mutexes = 0;
	vec_each(group, groups) {
		*(task_is_folded(group->tasks[0]) ? &folded : &shown) += arrlenu(group->tasks);
		on_mutexes += waits_for_mutex(group) ? arrlenu(group->tasks) : 0;
	}
	fprintf(stream, "\n%zu goroutine%s", shown, shown == 1 ? "" : "s");
	if (on_mutexes)
		fprintf(stream, ", of which %zu wait%s for a mutex", on_mutexes,
			on_mutexes == 1 ? "s" : "");
	if (folded)
		fprintf(stream, "; --frames all shows %zu more, of the runtime's own", folded);
	fputc('\n', stream);
}

// The largest group may be a leak, and those that wait for a mutex a deadlock, so they come first.
void dump_write_goroutines(FILE *stream, const struct task_group *groups)
{
	write_counts(stream, groups);
	const struct task_group *largest = NULL;
	for (int pass = 0; pass < 2; pass++) {
		vec_each(group, groups) {
			if (task_is_folded(group->tasks[0]))
				continue;
			largest = largest ?: group;
			bool is_early = (group == largest && arrlen(group->tasks) > 1) ||
					waits_for_mutex(group);
			if (is_early == (pass == 0))
				write_group(stream, group);
		}
	}
}
