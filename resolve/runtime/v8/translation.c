#include "resolve/runtime/v8/translation.h"

#define MAX_OPERANDS 6
#define MAX_OPERATIONS 65536
#define MAX_FRAMES 256

struct operation {
	uint64_t opcode, operands[MAX_OPERANDS];
};

// A record may repeat runs of operations from the same places in an earlier one, its basis.
struct reader {
	const struct v8_translation_format *format;
	size_t opcode_count;
	struct cursor own, basis;
	uint64_t repeats;
};

static struct operation take(const struct reader *reader, struct cursor *cursor)
{
	struct operation operation = { .opcode = cursor_uint(cursor, 1) >>
						 !reader->format->has_basis };
	if (operation.opcode >= reader->opcode_count)
		return operation;
	for (int i = 0; i < reader->format->operand_counts[operation.opcode] - '0'; i++)
		operation.operands[i] = cursor_uleb(cursor);
	return operation;
}

// The last opcode has the length of a run as its operand, and any higher one is such a length.
static bool next(struct reader *reader, struct operation *ret)
{
	struct operation repeated = take(reader, &reader->basis);
	if (!reader->repeats) {
		*ret = take(reader, &reader->own);
		if (!reader->format->has_basis || ret->opcode + 1 < reader->opcode_count)
			return !reader->own.failed && ret->opcode < reader->opcode_count;
		reader->repeats = ret->opcode < reader->opcode_count
					  ? ret->operands[0]
					  : ret->opcode - reader->opcode_count;
	}
	*ret = repeated;
	return reader->repeats-- && !reader->basis.failed;
}

static int32_t to_signed(uint64_t operand)
{
	int32_t magnitude = (int32_t)((uint32_t)operand >> 1);
	return operand & 1 ? -magnitude : magnitude;
}

struct v8_translated_frame *v8_translation_read(const struct v8 *v8, struct bytes translations,
						uint32_t start)
{
	const struct v8_translation_format *format = &v8->layout.translation;
	struct reader reader = { format, strlen(format->operand_counts),
				 cursor_at(translations, start, false), .basis.failed = true };
	struct operation operation = take(&reader, &reader.own);
	int32_t count = to_signed(operation.operands[format->has_basis ? 2 : 1]);
	if (format->has_basis && operation.operands[0]) {
		reader.basis = cursor_at(translations, start - operation.operands[0], false);
		take(&reader, &reader.basis);
	}
	struct v8_translated_frame *frames = NULL;
	for (unsigned i = 0; arrlen(frames) < count; i++) {
		if (count > MAX_FRAMES || i == MAX_OPERATIONS || !next(&reader, &operation)) {
			arrfree(frames);
			break;
		}
		if (operation.opcode >= format->first_frame &&
		    operation.opcode <= format->last_frame)
			arrput(frames,
			       ((struct v8_translated_frame){ to_signed(operation.operands[0]),
							      to_signed(operation.operands[1]) }));
	}
	return frames;
}
