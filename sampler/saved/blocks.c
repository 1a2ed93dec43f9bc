#include "sampler/saved/blocks.h"

#include <errno.h>
#include <unistd.h>

#include "resolve/base/containers.h"

// As in PNG, these bytes show what a transfer as text has done to the file.
#define MAGIC "\x89livestack\r\n\x1a\n"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define MEMORY_LEVEL 6 // Blocks are small, and each one clears the tables.
#define UNPACK_STEP 16384

// Where a block's head has its parts.
enum {
	HEAD_KIND = 0,
	HEAD_SIZE = 1,
	HEAD_BODY_CRC = 5,
	HEAD_OWN_CRC = 9,
	HEAD_BYTES = 13
};

static uint64_t checksum(const uint8_t *bytes, size_t size)
{
	return crc32_z(0, bytes, size);
}

void block_writer_open(struct block_writer *writer, FILE *stream)
{
	*writer = (struct block_writer){ .stream = stream };
	if (deflateInit2(&writer->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		xmalloc_failed(sizeof(writer->deflater));
	uint8_t signature[SIGNATURE_SIZE] = MAGIC;
	store_uint(signature + MAGIC_SIZE, 2, false, RECORDING_VERSION);
	fwrite(signature, 1, sizeof(signature), stream);
}

void block_write(struct block_writer *writer, enum block_kind kind, struct proto *message,
		 size_t dense)
{
	z_stream *deflater = &writer->deflater;
	deflateReset(deflater);
	deflateParams(deflater, Z_DEFAULT_COMPRESSION, Z_DEFAULT_STRATEGY);
	deflater->next_in = message->bytes;
	deflater->avail_in = (uInt)(arrlenu(message->bytes) - dense);
	deflater->avail_out =
		(uInt)(deflateBound(deflater, deflater->avail_in) + deflateBound(deflater, dense));
	arrsetlen(writer->packed, HEAD_BYTES + (size_t)deflater->avail_out);
	uint8_t *head = writer->packed;
	deflater->next_out = head + HEAD_BYTES;
	if (dense) {
		deflate(deflater, Z_BLOCK);
		deflateParams(deflater, Z_NO_COMPRESSION, Z_DEFAULT_STRATEGY);
		deflater->avail_in = (uInt)dense;
	}
	deflate(deflater, Z_FINISH);
	size_t size = deflater->total_out;
	head[HEAD_KIND] = (uint8_t)kind;
	store_uint(head + HEAD_SIZE, 4, false, size);
	store_uint(head + HEAD_BODY_CRC, 4, false, checksum(head + HEAD_BYTES, size));
	store_uint(head + HEAD_OWN_CRC, 4, false, checksum(head, HEAD_OWN_CRC));
	// What followed a gap could not be read, and would make a cut file look damaged.
	if (!ferror(writer->stream))
		fwrite(head, 1, HEAD_BYTES + size, writer->stream);
	arrfree(message->bytes);
}

void block_writer_release(struct block_writer *writer)
{
	deflateEnd(&writer->deflater);
	arrfree(writer->packed);
}

static bool starts_like_magic(struct bytes start)
{
	return start.size && memcmp(start.data, MAGIC, MIN(start.size, MAGIC_SIZE)) == 0;
}

bool signature_is_near(struct bytes start)
{
	// Whatever the encoding, the name and the control character after it are left.
	char kept[64] = "";
	for (size_t at = 0, count = 0; at < start.size && count + 1 < sizeof(kept); at++) {
		if (start.data[at] && start.data[at] != '\r' && start.data[at] != '\n')
			kept[count++] = (char)start.data[at];
	}
	return starts_like_magic(start) || strstr(kept, "livestack\x1a");
}

struct error *block_reader_open(int fd, const char *name, struct block_reader *ret)
{
	*ret = (struct block_reader){ .fd = fd, .next_offset = SIGNATURE_SIZE };
	uint8_t signature[SIGNATURE_SIZE];
	ssize_t size = pread(fd, signature, sizeof(signature), 0);
	if (size < 0)
		return error_new(errno, "cannot read %s: %m", name);
	if (!starts_like_magic((struct bytes){ signature, (size_t)size }))
		return error_new(EINVAL,
				 "%s is a recording that was changed on its way, as if it were "
				 "text; copy it again in binary mode, or in an archive",
				 name);
	uint64_t version = size < SIGNATURE_SIZE ? RECORDING_VERSION
						 : load_uint(signature + MAGIC_SIZE, 2, false);
	if (!version)
		return error_new(EINVAL, "%s is damaged at byte %zu; get it again", name,
				 MAGIC_SIZE);
	if (version > RECORDING_VERSION)
		return error_new(ENOTSUP,
				 "%s is a recording of version %u, and this livestack reads up to "
				 "version %d; open it with a newer livestack",
				 name, (unsigned)version, RECORDING_VERSION);
	return NULL;
}

static enum block_result read_exactly(int fd, uint8_t *buffer, size_t size, uint64_t offset)
{
	ssize_t count = pread64(fd, buffer, size, (off64_t)offset);
	return count < 0 ? BLOCK_UNREADABLE : (size_t)count < size ? BLOCK_CUT : BLOCK_READ;
}

// After a power cut, a file may have zeros in place of what had not reached the disk.
static enum block_result judge_mismatch(int fd, uint64_t last_byte)
{
	uint8_t buffer[4096];
	for (ssize_t count; (count = pread64(fd, buffer, sizeof(buffer), (off64_t)last_byte)) > 0;
	     last_byte += (size_t)count) {
		for (ssize_t i = 0; i < count; i++) {
			if (buffer[i])
				return BLOCK_DAMAGED;
		}
	}
	return BLOCK_CUT;
}

enum block_result block_read(struct block_reader *reader)
{
	reader->offset = reader->next_offset;
	uint8_t head[HEAD_BYTES];
	enum block_result result = read_exactly(reader->fd, head, sizeof(head), reader->offset);
	if (result != BLOCK_READ)
		return result;
	if (starts_like_magic((struct bytes){ head, sizeof(head) }))
		return BLOCK_SIGNATURE;
	uint64_t body = reader->offset + HEAD_BYTES;
	if (load_uint(head + HEAD_OWN_CRC, 4, false) != checksum(head, HEAD_OWN_CRC))
		return judge_mismatch(reader->fd, body - 1);
	size_t size = (size_t)load_uint(head + HEAD_SIZE, 4, false);
	if (!size || size > BLOCK_MAX_BYTES)
		return BLOCK_DAMAGED;
	arrsetlen(reader->packed, size);
	result = read_exactly(reader->fd, reader->packed, size, body);
	if (result != BLOCK_READ)
		return result;
	if (load_uint(head + HEAD_BODY_CRC, 4, false) != checksum(reader->packed, size))
		return judge_mismatch(reader->fd, body + size - 1);
	reader->kind = head[HEAD_KIND];
	reader->checksum = (uint32_t)load_uint(head + HEAD_OWN_CRC, 4, false);
	reader->next_offset = body + size;
	return BLOCK_READ;
}

struct cursor block_unpack(struct block_reader *reader)
{
	z_stream inflater = { .next_in = reader->packed,
			      .avail_in = (uInt)arrlenu(reader->packed) };
	if (inflateInit(&inflater) != Z_OK)
		xmalloc_failed(sizeof(inflater));
	int result = Z_OK;
	while (result == Z_OK && inflater.total_out <= BLOCK_MAX_BYTES) {
		arrsetlen(reader->message, (size_t)inflater.total_out + UNPACK_STEP);
		inflater.next_out = reader->message + inflater.total_out;
		inflater.avail_out = UNPACK_STEP;
		result = inflate(&inflater, Z_NO_FLUSH);
	}
	struct cursor message = proto_open((struct bytes){ reader->message, inflater.total_out });
	message.failed = result != Z_STREAM_END;
	inflateEnd(&inflater);
	return message;
}

void block_reader_release(struct block_reader *reader)
{
	arrfree(reader->packed);
	arrfree(reader->message);
}
