/*
 * When the time passed that a ledger still owes.
 *
 * The ledger alone decides how much each stack gets. A backlog only says where in time that goes.
 */
#pragma once

#include <stdbool.h>

#include "sampler/record/span.h"

// An @amount of time, spread over @span. A backlog is a vector of them, oldest first.
struct piece {
	const void *debt; // The ledger's counter that it is a part of.
	int64_t amount;
	struct span span;
};

// Whether @later can join @earlier without moving time by as much as a @period.
bool piece_can_join(const struct piece *earlier, const struct piece *later, int64_t period);

void backlog_add(struct piece **backlog, struct piece piece, int64_t period);
void backlog_transfer(struct piece *backlog, const void *from, const void *to);

// All of @debt as one piece. Its amount is 0 if there is none.
struct piece backlog_sum(const struct piece *backlog, const void *debt);

// Remove at most @amount from the start of the oldest piece of @debt, which must have one.
struct piece backlog_take(struct piece *backlog, const void *debt, int64_t amount);
void backlog_drop(struct piece *backlog, const void *debt);

// If an unbroken piece ends with @tail, that part of it becomes a piece of @debt.
void backlog_split(struct piece **backlog, struct span tail, const void *debt);
