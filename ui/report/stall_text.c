#include "ui/report/stall_text.h"

#include "resolve/base/scoped.h"
#include "resolve/image/naming.h"
#include "sampler/profile/stall_causes.h"
#include "ui/report/time_text.h"
#include "ui/report/wait_text.h"

#define MAX_CAUSES 3
#define NOTABLE_PERCENT 10

char *stall_frame_text(const struct place *line)
{
	return line->file && line->layer != LAYER_LIBC
		       ? xasprintf("%s %s:%u", line->name, source_file_name(line->file), line->line)
		       : xstrdup(line->name);
}

char *stall_line_text(const struct place *line)
{
	SCOPED(free_pointer) char *text = line ? stall_frame_text(line) : NULL;
	return text ? concat(" in ", text, NULL) : xstrdup("");
}

// A stack's own wait has no more than a brief object, and no length.
static char *awaited_text(enum activity activity, const struct wait *wait)
{
	if (activity == ACTIVITY_QUEUED)
		return xstrdup("a CPU");
	SCOPED(free_pointer) char *object = wait ? wait_object_text(wait) : NULL;
	if (activity == ACTIVITY_LOCK || !wait)
		return xstrdup(object ? object : "a lock");
	const char *call = wait->syscall ? wait->syscall : "page fault";
	return object ? xasprintf("the disk (%s, %s)", call, object)
		      : xasprintf("the disk (%s)", call);
}

char *stall_text(const struct stall *stall)
{
	if (stall->kind == ACTIVITY_RUNNING) {
		SCOPED(free_pointer) char *place = stall_line_text(stall_common_line(stall));
		return concat("was busy", place, NULL);
	}
	SCOPED(free_pointer) char *place = stall_line_text(stack_own_line(stall->stack));
	SCOPED(free_pointer) char *awaited = awaited_text(stall->kind, &stall->wait);
	return concat("waited for ", awaited,
		      place[0] && stall_has_earlier_stack(stall) ? ", last seen" : "", place, NULL);
}

static char *doing_text(const struct stall_cause *cause)
{
	const struct wait *wait = cause->stack->wait;
	if (cause->activity == ACTIVITY_RUNNING)
		return xstrdup("running");
	if (cause->activity != ACTIVITY_IDLE) {
		SCOPED(free_pointer) char *awaited = awaited_text(cause->activity, wait);
		return concat("waiting for ", awaited, NULL);
	}
	if (wait && wait->kind == WAIT_SLEEP)
		return xstrdup("sleeping");
	SCOPED(free_pointer) char *brief = wait ? wait_brief_text(wait) : NULL;
	return brief && brief[0] ? concat("blocked on ", brief, NULL) : xstrdup("blocked");
}

// Where a thread is preempted is chance, so its waits for a CPU count as one cause. That keeps a
// line only if it has most of their time. Returns whether there were several.
static bool sum_queued(struct stall_cause **causes)
{
	struct stall_cause sum = { .activity = ACTIVITY_QUEUED };
	int64_t at_line = 0;
	size_t count = 0;
	for (size_t i = arrlenu(*causes); i--;) {
		if ((*causes)[i].activity != ACTIVITY_QUEUED)
			continue;
		at_line = (*causes)[i].time;
		sum = (struct stall_cause){ ACTIVITY_QUEUED, (*causes)[i].line, (*causes)[i].stack,
					    sum.time + at_line };
		arrdel(*causes, i);
		count++;
	}
	if (2 * at_line <= sum.time)
		sum.line = NULL;
	size_t index = vec_bisect(cause, *causes, cause->time >= sum.time);
	if (count)
		vec_insert(*causes, index, sum);
	return count > 1;
}

// Such as "running in compact cache.cc:140 (80%), sleeping in flush log.c:9 (20%)", or NULL.
static char *causes_text(const struct stall *stall)
{
	struct stall_cause *causes = stall_list_causes(stall);
	bool is_summed = sum_queued(&causes);
	double total = (double)stall_explained_time(stall);
	char *text = NULL;
	for (size_t i = 0; i < MIN(arrlenu(causes), MAX_CAUSES); i++) {
		double percent = 100 * (double)causes[i].time / total;
		if (i && percent < NOTABLE_PERCENT)
			break;
		SCOPED(free_pointer) char *doing = doing_text(&causes[i]);
		SCOPED(free_pointer) char *place = stall_line_text(causes[i].line);
		SCOPED(free_pointer) char *before = text;
		bool is_mostly =
			is_summed && causes[i].activity == ACTIVITY_QUEUED && causes[i].line;
		text = xasprintf("%s%s%s%s%s (%.0f%%)", i ? before : "", i ? ", " : "", doing,
				 is_mostly ? " mostly" : "", place, percent);
	}
	arrfree(causes);
	return text;
}

static char *holder_text(const struct stall *stall)
{
	const struct stalled_thread *holder = &stall->holder;
	if (stall->wait.owner_state == OWNER_EXITED)
		return holder->tid ? xasprintf("held by %d, which has exited", holder->tid)
				   : xstrdup("held by a thread that has exited");
	if (!holder->tid)
		return NULL;
	char part[64] = "";
	if (span_length(stall->held) < span_length(stall->span) / 100 * (100 - NOTABLE_PERCENT))
		snprintf(part, sizeof(part), " for about %s",
			 time_text_length(span_length(stall->held)).text);
	if (holder->number)
		return xasprintf("held%s by %d %s", part, holder->tid, holder->name.text);
	return xasprintf("held%s by %s%d, which was not recorded", part,
			 stall->wait.kind == WAIT_FILE_LOCK ? "process " : "", holder->tid);
}

char *stall_cause_text(const struct stall *stall)
{
	SCOPED(free_pointer) char *causes = causes_text(stall);
	if (stall->kind == ACTIVITY_RUNNING)
		return TAKE(causes);
	char *holder = holder_text(stall);
	return holder && causes ? reconcat(holder, holder, ", which was ", causes, NULL) : holder;
}

const struct place *stall_cause_place(const struct stall *stall)
{
	struct stall_cause *causes = stall_list_causes(stall);
	const struct stall_cause *cause = stall_main_cause(causes);
	const struct place *line = cause ? cause->line : NULL;
	arrfree(causes);
	return line;
}
