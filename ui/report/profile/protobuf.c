#include "ui/report/profile/protobuf.h"

#include "resolve/base/containers.h"
#include "resolve/base/cursor.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define DEFLATE_MEMORY_LEVEL 8 // zlib's default.

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2,
};

void proto_append(struct proto *list, uint64_t value)
{
	uint8_t bytes[MAX_ULEB_SIZE];
	size_t size = store_uleb(bytes, value);
	memcpy(arraddnptr(list->bytes, size), bytes, size);
}

void proto_put_number(struct proto *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	proto_append(message, field << 3 | WIRE_VARINT);
	proto_append(message, value);
}

static void put_bytes(struct proto *message, unsigned field, const void *bytes, size_t size)
{
	proto_append(message, field << 3 | WIRE_LENGTH);
	proto_append(message, size);
	if (size)
		memcpy(arraddnptr(message->bytes, size), bytes, size);
}

void proto_put_string(struct proto *message, unsigned field, const char *text)
{
	put_bytes(message, field, text, strlen(text));
}

void proto_put_nested(struct proto *message, unsigned field, struct proto *nested)
{
	put_bytes(message, field, nested->bytes, arrlenu(nested->bytes));
	arrfree(nested->bytes);
}

void proto_file_open(struct proto_file *file, FILE *stream)
{
	*file = (struct proto_file){ .stream = stream };
	if (deflateInit2(&file->deflater, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			 DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		xmalloc_failed(sizeof(file->deflater));
}

static void compress_top(struct proto_file *file, int flush)
{
	z_stream *deflater = &file->deflater;
	deflater->next_in = file->top.bytes;
	deflater->avail_in = (uInt)arrlenu(file->top.bytes);
	do {
		uint8_t buffer[16384];
		deflater->next_out = buffer;
		deflater->avail_out = sizeof(buffer);
		deflate(deflater, flush);
		fwrite(buffer, 1, sizeof(buffer) - deflater->avail_out, file->stream);
	} while (!deflater->avail_out);
	vec_clear(file->top.bytes);
}

void proto_file_flush(struct proto_file *file)
{
	compress_top(file, Z_NO_FLUSH);
}

void proto_file_close(struct proto_file *file)
{
	compress_top(file, Z_FINISH);
	deflateEnd(&file->deflater);
	arrfree(file->top.bytes);
}
