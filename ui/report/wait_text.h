// A wait in words. The caller frees each text, and escapes it: it may hold the target's.
#pragma once

#include "sampler/wait/wait_data.h"

// Such as "mutex cache_lock", "/etc/passwd" or "30 s". NULL if it is not known.
char *wait_object_text(const struct wait *wait);

// The object, and then such as " held by 10054". NULL if it is not known.
char *wait_full_text(const struct wait *wait);

// For a narrow column, such as "cache_lock" or "tcp :5432". Failing that, the call's name or "".
char *wait_brief_text(const struct wait *wait);
