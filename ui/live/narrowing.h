// Narrowing the views to a span or a stall, and the way from a stall to its cause.
#pragma once

#include "ui/live/model.h"

// The same for a stall in every snapshot, and never 0.
uint64_t stall_key(const struct stall *stall);

// Show Top, of that @scope and @span alone.
void narrow_to(struct model *model, struct scope scope, struct span span);
void narrow_to_stall(struct model *model, const struct stall *stall);

void narrowing_forget_span(struct model *model);

// Widen by one step: to all threads, and then to all time. A stall is undone at once.
void narrowing_undo(struct model *model);

// The stall that explains what is selected outside the Timeline view, or NULL.
const struct stall *narrowing_find_stall(const struct model *model);

// What following the selected stall leads to next, as a word for the footer; NULL for nowhere.
const char *narrowing_next_step(const struct model *model);

// Go from the selected stall to the time of the thread that caused it, and from there to its line.
void narrowing_follow_stall(struct model *model);
