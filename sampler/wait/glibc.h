// The locks of glibc's nptl, from 2.17 on.
#pragma once

#include "sampler/wait/futex_call.h"

/**
 * Complete @wait, whose kind has been set from the caller's role and whose address is the futex's.
 *
 * False if the object fails a check of its layout. @wait then has no owner.
 */
bool glibc_describe_futex(const struct futex *futex, struct wait *wait);
