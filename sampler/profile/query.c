#include "sampler/profile/query.h"

bool query_equal(const struct query *a, const struct query *b)
{
	return a->window == b->window && span_equal(a->span, b->span) &&
	       viewport_equal(a->viewport, b->viewport) && a->cpu_only == b->cpu_only &&
	       a->scope.kind == b->scope.kind && a->scope.member.thread == b->scope.member.thread &&
	       strcmp(a->filter.text, b->filter.text) == 0 && a->internals == b->internals &&
	       a->processes == b->processes && a->need == b->need && a->focus == b->focus &&
	       a->grouping == b->grouping && a->by_total == b->by_total && a->by_age == b->by_age &&
	       a->bottom_up == b->bottom_up;
}

struct span query_span(const struct query *query, const struct profile_snapshot *snapshot)
{
	struct span kept = snapshot->timeline.span;
	if (span_length(query->span))
		return span_overlap(query->span, kept);
	struct span recent = { snapshot->stats.elapsed - snapshot->lengths[WINDOW_RECENT],
			       kept.end };
	return query->window == WINDOW_RECENT ? span_overlap(recent, kept) : kept;
}

size_t pool_stem_length(const char *name)
{
	size_t length = strlen(name);
	while (length && name[length - 1] >= '0' && name[length - 1] <= '9')
		length--;
	return length;
}

int pool_compare(const struct thread_status *a, const struct thread_status *b)
{
	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	// The main thread has a job of its own, even if the others have its name.
	if ((a->tid == a->pid) != (b->tid == b->pid))
		return a->tid == a->pid ? -1 : 1;
	size_t length = pool_stem_length(a->name.text);
	int order = COMPARE(length, pool_stem_length(b->name.text));
	return order ? order : memcmp(a->name.text, b->name.text, length);
}

bool scope_holds(const struct scope *scope, const struct thread_status *thread)
{
	switch (scope->kind) {
	case SCOPE_PROCESS:
		return thread->process == scope->member.process;
	case SCOPE_POOL:
		return pool_compare(thread, &scope->member) == 0;
	case SCOPE_THREAD:
		return thread->thread == scope->member.thread;
	case SCOPE_PROGRAM:
		return strcmp(thread->process_name.text, scope->member.process_name.text) == 0;
	case SCOPE_CONTAINER:
		return strcmp(thread->container.text, scope->member.container.text) == 0;
	case SCOPE_ALL:
		break;
	}
	return true;
}

bool matcher_passes(struct matcher *matcher, const struct thread_status *thread,
		    const struct stack *stack)
{
	const char *filter = matcher->query->filter.text;
	if (!filter[0] || (thread && strcasestr(thread->name.text, filter)))
		return true;
	if (!stack)
		return false;
	stack_list_frames(stack, matcher->query->internals, &matcher->frames);
	vec_each(frame, matcher->frames) {
		if (place_matches_cached(frame->line, filter, &matcher->verdicts))
			return true;
	}
	return false;
}

void matcher_release(struct matcher *matcher)
{
	arrfree(matcher->verdicts);
	arrfree(matcher->frames);
}
