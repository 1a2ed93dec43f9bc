#include "sampler/record/wait_errors.h"

#include <string.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

// For each wait, as measured in a virtual machine.
#define BLIND_TIME (7 * MICROSECOND / 4)
#define MIXED_UP_TIME (25 * MICROSECOND)
#define MIN_PEEKS 4 // At the rarer kind,
#define MAX_RATIO 8 // and the most at the other for each of those.

void wait_errors_count(struct wait_errors *errors, struct wait_count *count, int64_t waits,
		       bool may_mix)
{
	errors->blind += waits * BLIND_TIME;
	count->unjudged += may_mix ? waits : 0;
	uint64_t fewer = MIN(count->sleep_peeks, count->other_peeks);
	if (fewer < MIN_PEEKS || MAX(count->sleep_peeks, count->other_peeks) > MAX_RATIO * fewer)
		return;
	errors->mixed_up += count->unjudged * MIXED_UP_TIME;
	count->unjudged = 0;
}

void wait_count_peek(struct wait_count *count, const char *call)
{
	if (call && strstr(call, "nanosleep"))
		count->sleep_peeks++;
	else if (call)
		count->other_peeks++;
}
