#include "ui/cli/option_values.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define LONGEST_TIME (INT64_C(365) * 24 * 3600 * SECOND)

struct error *value_parse_count(const char *text, long lowest, long highest, long *ret)
{
	char *end;
	*ret = strtol(text, &end, 10);
	if (end == text || *end || *ret < lowest || *ret > highest)
		return error_new(EINVAL, "a whole number from %ld to %ld", lowest, highest);
	return NULL;
}

static bool parse_time(const char *text, int64_t least, int64_t *ret)
{
	static const struct {
		const char *suffix;
		int64_t length;
	} units[] = { { "", SECOND },
		      { "s", SECOND },
		      { "ms", MILLISECOND },
		      { "m", 60 * SECOND },
		      { "h", 3600 * SECOND } };
	char *suffix;
	double number = strtod(text, &suffix);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double time = number * (double)units[i].length;
		if (suffix > text && strcmp(suffix, units[i].suffix) == 0 &&
		    time >= (double)least && time <= (double)LONGEST_TIME) {
			*ret = (int64_t)time;
			return true;
		}
	}
	return false;
}

struct error *value_parse_offset(const char *text, int64_t *ret)
{
	if (parse_time(text, 0, ret))
		return NULL;
	return error_new(EINVAL, "a time from 0 to a year, such as 10, 1.5, 500ms or 2m");
}

struct error *value_parse_time(const char *text, int64_t *ret)
{
	if (parse_time(text, MILLISECOND, ret))
		return NULL;
	return error_new(EINVAL, "a time from 1ms to a year, such as 10, 1.5, 500ms or 2m");
}

struct error *value_parse_choice(const char *text, const char *const *choices, size_t *ret)
{
	SCOPED(free_pointer) char *list = xstrdup("");
	for (*ret = 0; choices[*ret]; ++*ret) {
		if (strcmp(text, choices[*ret]) == 0)
			return NULL;
		SCOPED(free_pointer) char *earlier = list;
		list = xasprintf("%s%s%s", earlier,
				 !*ret		     ? ""
				 : choices[*ret + 1] ? ", "
						     : " or ",
				 choices[*ret]);
	}
	return error_new(EINVAL, "%s", list);
}
