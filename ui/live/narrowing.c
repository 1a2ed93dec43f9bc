#include "ui/live/narrowing.h"

#include "ui/live/views/view.h"
#include "ui/report/stall_text.h"

uint64_t stall_key(const struct stall *stall)
{
	uint64_t key = (uint64_t)stall->span.start * UINT64_C(0x100000001b3) + stall->thread.number;
	return (key * ACTIVITY_COUNT + stall->kind) << 2 | 3;
}

static struct scope scope_of(const struct stalled_thread *thread)
{
	return (struct scope){ SCOPE_THREAD,
			       { thread->number, .pid = thread->pid, .tid = thread->tid,
				 .name = thread->name } };
}

void narrow_to(struct model *model, struct scope scope, struct span span)
{
	model->settings.scope = scope;
	model->settings.span = span;
	model->chosen_stall = 0;
	model->selections[VIEW_TOP] = (struct selection){ 0 };
	vec_clear(model->relatives);
	view_show(model, VIEW_TOP);
}

static void narrow_within(struct model *model, const struct stall *stall,
			  const struct stalled_thread *thread, struct span span)
{
	narrow_to(model, scope_of(thread), span);
	model->chosen_stall = stall_key(stall);
	// Either would hide a wait.
	model->settings.cpu_only = false;
	model->settings.filter.text[0] = '\0';
}

void narrow_to_stall(struct model *model, const struct stall *stall)
{
	narrow_within(model, stall, &stall->thread, stall->span);
}

void narrowing_forget_span(struct model *model)
{
	model->settings.span = (struct span){ 0 };
	model->chosen_stall = 0;
}

void narrowing_undo(struct model *model)
{
	if (model->settings.scope.kind == SCOPE_ALL || model->chosen_stall)
		narrowing_forget_span(model);
	model->settings.scope = (struct scope){ .kind = SCOPE_ALL };
}

static bool explains_selection(const struct model *model, const struct stall *stall)
{
	const struct tally *tally = model_tally(model);
	const struct selected *selected = &model->selected;
	const struct track *track = timeline_find(&tally->snapshot->timeline, stall->thread.number);
	if (!stall->holder.number || !track || stall->stack != selected->stack ||
	    !span_length(span_overlap(stall->span, tally_span(tally))))
		return false;
	return selected->thread ? selected->thread == stall->thread.number
				: tally_holds_track(tally, track);
}

const struct stall *narrowing_find_stall(const struct model *model)
{
	const struct stall *chosen = NULL;
	const struct stall *longest = NULL;
	vec_each(stall, model_tally(model)->snapshot->stalls) {
		chosen = stall_key(stall) == model->chosen_stall ? stall : chosen;
		longest = !longest && explains_selection(model, stall) ? stall : longest;
	}
	return longest && !(chosen && explains_selection(model, chosen)) ? longest : chosen;
}

// NULL if no thread of the recording is known to be.
static const struct stalled_thread *culprit_of(const struct stall *stall)
{
	return stall->kind == ACTIVITY_RUNNING ? &stall->thread
	       : stall->holder.number	       ? &stall->holder
					       : NULL;
}

static bool shows_culprit(const struct model *model, const struct stall *stall)
{
	return model->view != VIEW_TIMELINE && model->chosen_stall == stall_key(stall) &&
	       model->settings.scope.member.thread == culprit_of(stall)->number;
}

const char *narrowing_next_step(const struct model *model)
{
	const struct stall *stall = model->selected.stall;
	if (!stall || !culprit_of(stall))
		return NULL;
	if (!shows_culprit(model, stall))
		return stall->kind == ACTIVITY_RUNNING ? "cause" : "owner";
	return model->view != VIEW_SOURCE && stall_cause_place(stall) ? "its line" : NULL;
}

void narrowing_follow_stall(struct model *model)
{
	const struct stall *stall = model->selected.stall;
	const struct place *line = stall_cause_place(stall);
	if (shows_culprit(model, stall)) {
		model->selected = (struct selected){ .place = line, .line = line };
		view_show(model, VIEW_SOURCE);
		return;
	}
	bool is_busy = stall->kind == ACTIVITY_RUNNING;
	narrow_within(model, stall, culprit_of(stall), is_busy ? stall->span : stall->held);
	if (line)
		view_top_select(model, line);
	if (!is_busy)
		model_notify(model, "this is what %s did while %s waited%s",
			     stall->holder.name.text, stall->thread.name.text,
			     line ? "; o shows its line" : "");
}
