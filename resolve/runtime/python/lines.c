// The formats are in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
#include "resolve/runtime/python/lines.h"

enum {
	FIRST_ONE_LINE_FORM = 10,
	NO_COLUMNS_FORM = 13,
	LONG_FORM = 14,
	NO_LOCATION_FORM = 15,
	NO_LINE_STEP = -128,
};

// Up to 3.9, a pair says how far on the next line starts, and how far down it is.
static int64_t find_by_starts(struct cursor *table, int64_t line, uint64_t offset)
{
	for (uint64_t start = 0; (start += cursor_uint(table, 1)) <= offset && !table->failed;)
		line += cursor_int(table, 1);
	return line;
}

// In 3.10, a pair is the length and the line of one range.
static int64_t find_by_ranges(struct cursor *table, int64_t line, uint64_t offset)
{
	for (uint64_t end = 0; !table->failed;) {
		end += cursor_uint(table, 1);
		int64_t step = cursor_int(table, 1);
		line += step == NO_LINE_STEP ? 0 : step;
		if (end > offset)
			return step == NO_LINE_STEP ? 0 : line;
	}
	return 0;
}

static int64_t take_signed_varint(struct cursor *table)
{
	uint64_t value = 0;
	for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6) {
		byte = (unsigned)cursor_uint(table, 1);
		value |= (uint64_t)(byte & 63) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

// From 3.11 on, only the first byte of an entry has its top bit set. The columns are skipped.
static int64_t find_by_locations(struct cursor *table, int64_t line, uint64_t offset)
{
	for (uint64_t end = 0; !table->failed;) {
		unsigned first = (unsigned)cursor_uint(table, 1);
		if (!(first & 128))
			continue;
		unsigned form = first >> 3 & 15;
		if (form == NO_COLUMNS_FORM || form == LONG_FORM)
			line += take_signed_varint(table);
		else if (form >= FIRST_ONE_LINE_FORM && form != NO_LOCATION_FORM)
			line += form - FIRST_ONE_LINE_FORM;
		end += UINT64_C(2) * ((first & 7) + 1);
		if (end > offset)
			return form == NO_LOCATION_FORM ? 0 : line;
	}
	return 0;
}

unsigned python_line_at(unsigned minor, struct bytes table, int64_t first_line, uint64_t offset)
{
	struct cursor cursor = cursor_at(table, 0, false);
	int64_t line = (minor < 10    ? find_by_starts
			: minor == 10 ? find_by_ranges
				      : find_by_locations)(&cursor, first_line, offset);
	return line > 0 && line <= INT32_MAX ? (unsigned)line : 0;
}
