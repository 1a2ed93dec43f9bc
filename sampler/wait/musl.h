// The locks of musl 1.2.
#pragma once

#include "sampler/wait/futex_call.h"

// As glibc_describe_futex().
bool musl_describe_futex(const struct futex *futex, struct wait *wait);
