// The wire format of protocol buffers.
#pragma once

#include "resolve/base/cursor.h"

// A message in the making. Zero-initialise it.
struct proto {
	uint8_t *bytes; // A vector.
};

// An element of a packed list, which is then put into its message like a nested one.
void proto_append(struct proto *list, uint64_t value);

// The first leaves out a zero.
void proto_put_number(struct proto *message, unsigned field, uint64_t value);
void proto_put_any_number(struct proto *message, unsigned field, uint64_t value);

void proto_put_bytes(struct proto *message, unsigned field, const void *bytes, size_t size);
void proto_put_string(struct proto *message, unsigned field, const char *text);

// Frees @nested.
void proto_put_nested(struct proto *message, unsigned field, struct proto *nested);

// A field that was read. Whichever of @value and @bytes it does not have is empty.
struct proto_field {
	uint64_t number;
	uint64_t value;
	struct bytes bytes;
};

static inline struct cursor proto_open(struct bytes message)
{
	return (struct cursor){ .bytes = message };
}

static inline bool proto_has_more(const struct cursor *message)
{
	return !message->failed && message->offset < message->bytes.size;
}

// False at the end of @message, and if that has failed.
bool proto_next(struct cursor *message, struct proto_field *ret);

// How a signed number is stored, so that a small one is short.
static inline uint64_t zigzag_encode(int64_t value)
{
	return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t zigzag_decode(uint64_t value)
{
	return (int64_t)(value >> 1 ^ (value & 1 ? UINT64_MAX : 0));
}
