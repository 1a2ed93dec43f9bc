#include "ui/report/profile/proto_file.h"

#include "resolve/base/containers.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define DEFLATE_MEMORY_LEVEL 8 // zlib's default.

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
