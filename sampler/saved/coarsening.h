/*
 * Makes the charges of a crowded thread fewer and shorter to write.
 *
 * A thread that is short of CPUs changes its state several times for each sample. No weight is
 * changed here: charges of one stack are joined, and spans are moved to a grid. Less than a period
 * of the thread's time, of all its stacks together, is moved past any instant.
 */
#pragma once

#include "sampler/saved/row_coder.h"

// The step of the grid, for a recording at that @period.
int64_t coarsening_grain(int64_t period);

// Takes @count charges of one thread in the @batch, in order of their starts. Returns how many are
// left, at the front. A thread with fewer charges than samples keeps them as they are.
size_t coarsen_charges(const struct saved_header *header, struct span batch,
		       struct saved_row *charges, size_t count);
