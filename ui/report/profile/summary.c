#include "ui/report/profile/summary.h"

#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/report/time_text.h"

#define NOTABLE_PERCENT 3

const char *summary_approximation(const struct time_sums *sums, const struct recording_stats *stats,
				  bool cpu_only)
{
	int64_t stackless = weight_of(sums->by_kind[STACK_LABEL], cpu_only);
	if (stackless > weight_of(sums->total, cpu_only) / 100 * NOTABLE_PERCENT)
		return "some time has no stack, and is shown under names in [brackets]";
	return cpu_only ? NULL : stats->approximate;
}

char *summary_describe_quota(const struct recording_stats *stats)
{
	if (stats->cpu_quota <= 0)
		return NULL;
	return xasprintf(
		"threads wait for a CPU because their cgroup's quota is %.3g CPU%s; raise its "
		"cpu.max, or the container's CPU limit",
		stats->cpu_quota, stats->cpu_quota > 1 ? "s" : "");
}

char *summary_describe_timeline(const struct timeline *timeline)
{
	const char *remedy =
		timeline->limits.coarsens
			? "; --load with --from and --to reads a part of a saved recording in full"
			: "";
	if (timeline->overflowed)
		return xasprintf("the timeline is full, so it starts at %s%s",
				 time_text_offset(timeline->span.start, SECOND).text, remedy);
	return timeline->grain ? xasprintf("the timeline is full, so its times are right to %s%s",
					   time_text_length(timeline->grain).text, remedy)
			       : NULL;
}

static char *remark(const char *label, const char *reason)
{
	return reason ? xasprintf(", %s (%s)", label, reason) : xstrdup("");
}

void summary_print(const struct profile *profile, bool cpu_only, bool stuck)
{
	summary_print_sums(&profile->stats, &profile->sums, cpu_only, stuck);
}

void summary_print_sums(const struct recording_stats *stats, const struct time_sums *sums,
			bool cpu_only, bool stuck)
{
	if (stats->warning)
		message("%s", stats->warning);
	SCOPED(free_pointer) char *quota = summary_describe_quota(stats);
	if (quota)
		message("%s", quota);
	if (stuck)
		message("the recording ends after %.1f s: from then on, the kernel did not answer "
			"for this process",
			(double)stats->elapsed / (double)SECOND);
	SCOPED(free_pointer)
	char *rationed = remark("rate lowered", stats->rationed ? "stops are rationed" : NULL);
	SCOPED(free_pointer)
	char *approximate = remark("approximate", summary_approximation(sums, stats, cpu_only));
	SCOPED(free_pointer) char *biased = remark("biased", stats->biased);
	message("%" PRIu64 " samples, %" PRIu64
		" lost, %d%% complete, via %s, longest pause %" PRId64 " us%s%s%s",
		stats->samples, stats->lost, time_sums_percent_complete(sums, cpu_only),
		capture_method_text(stats->methods), stats->longest_pause / MICROSECOND, rationed,
		approximate, biased);
}
