#include "resolve/base/protobuf.h"

#include "resolve/base/containers.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_LENGTH = 2,
	WIRE_FIXED32 = 5,
};

void proto_append(struct proto *list, uint64_t value)
{
	uint8_t bytes[MAX_ULEB_SIZE];
	size_t size = store_uleb(bytes, value);
	memcpy(arraddnptr(list->bytes, size), bytes, size);
}

void proto_put_any_number(struct proto *message, unsigned field, uint64_t value)
{
	proto_append(message, field << 3 | WIRE_VARINT);
	proto_append(message, value);
}

void proto_put_number(struct proto *message, unsigned field, uint64_t value)
{
	if (value)
		proto_put_any_number(message, field, value);
}

void proto_put_bytes(struct proto *message, unsigned field, const void *bytes, size_t size)
{
	proto_append(message, field << 3 | WIRE_LENGTH);
	proto_append(message, size);
	if (size)
		memcpy(arraddnptr(message->bytes, size), bytes, size);
}

void proto_put_string(struct proto *message, unsigned field, const char *text)
{
	proto_put_bytes(message, field, text, strlen(text));
}

void proto_put_nested(struct proto *message, unsigned field, struct proto *nested)
{
	proto_put_bytes(message, field, nested->bytes, arrlenu(nested->bytes));
	arrfree(nested->bytes);
}

bool proto_next(struct cursor *message, struct proto_field *ret)
{
	if (!proto_has_more(message))
		return false;
	uint64_t tag = cursor_uleb(message);
	*ret = (struct proto_field){ .number = tag >> 3 };
	switch (tag & 7) {
	case WIRE_VARINT:
		ret->value = cursor_uleb(message);
		break;
	case WIRE_LENGTH:
		ret->bytes.size = cursor_uleb(message);
		ret->bytes.data = cursor_take(message, ret->bytes.size);
		break;
	case WIRE_FIXED32:
		ret->value = cursor_uint(message, 4);
		break;
	case WIRE_FIXED64:
		ret->value = cursor_uint(message, 8);
		break;
	default:
		message->failed = true;
	}
	return !message->failed;
}
