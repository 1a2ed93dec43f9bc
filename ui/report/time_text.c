#include "ui/report/time_text.h"

#include <stdio.h>

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

struct time_text time_text_length(int64_t length)
{
	struct time_text ret;
	if (length < SECOND - MILLISECOND / 2)
		snprintf(ret.text, sizeof(ret.text),
			 length < 10 * MILLISECOND ? "%.2g ms" : "%.0f ms",
			 (double)length / (double)MILLISECOND);
	else if (length < 2 * MINUTE)
		snprintf(ret.text, sizeof(ret.text), "%.3g s", (double)length / (double)SECOND);
	else
		snprintf(ret.text, sizeof(ret.text),
			 length < 100 * MINUTE ? "%.3g min" : "%.0f min",
			 (double)length / (double)MINUTE);
	return ret;
}

struct time_text time_text_floor(int64_t length)
{
	int64_t unit = length < 2 * MINUTE ? SECOND : length < 2 * HOUR ? MINUTE : HOUR;
	struct time_text ret;
	snprintf(ret.text, sizeof(ret.text), "%d %s", (int)(length / unit),
		 unit == SECOND	  ? "s"
		 : unit == MINUTE ? "min"
				  : "h");
	return ret;
}

struct time_text time_text_offset(int64_t time, int64_t precision)
{
	int digits = 0;
	int64_t unit = SECOND;
	for (; unit > precision && unit > MILLISECOND; unit /= 10)
		digits++;
	time = (time + unit / 2) / unit * unit;
	double seconds = (double)(time % MINUTE) / (double)SECOND;
	int width = digits ? 3 + digits : 2;
	struct time_text ret;
	if (time >= HOUR)
		snprintf(ret.text, sizeof(ret.text), "%dh%02dm%0*.*fs", (int)(time / HOUR),
			 (int)(time % HOUR / MINUTE), width, digits, seconds);
	else if (time >= MINUTE)
		snprintf(ret.text, sizeof(ret.text), "%dm%0*.*fs", (int)(time / MINUTE), width,
			 digits, seconds);
	else
		snprintf(ret.text, sizeof(ret.text), "%.*fs", digits, seconds);
	return ret;
}

struct time_text time_text_utc(struct timespec time)
{
	struct tm parts = { 0 };
	struct time_text ret;
	gmtime_r(&time.tv_sec, &parts);
	size_t length = strftime(ret.text, sizeof(ret.text), "%FT%T", &parts);
	snprintf(ret.text + length, sizeof(ret.text) - length, ".%06dZ",
		 (int)(time.tv_nsec / MICROSECOND));
	return ret;
}

struct time_text time_text_local(struct timespec time)
{
	struct tm parts = { 0 };
	struct time_text ret;
	localtime_r(&time.tv_sec, &parts);
	snprintf(ret.text, sizeof(ret.text), "%02d:%02d:%02d.%03d", parts.tm_hour, parts.tm_min,
		 parts.tm_sec, (int)(time.tv_nsec / MILLISECOND));
	return ret;
}

struct time_text time_text_span(struct span span)
{
	int64_t precision = span_length(span) / 20;
	struct time_text ret;
	snprintf(ret.text, sizeof(ret.text), "%.20s to %.20s",
		 time_text_offset(span.start, precision).text,
		 time_text_offset(span.end, precision).text);
	return ret;
}
