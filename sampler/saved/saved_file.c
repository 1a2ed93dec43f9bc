#include "sampler/saved/saved_file.h"

#include <inttypes.h>

#include "resolve/base/scoped.h"

static struct error *explain(const struct saved_file *file, enum block_result result)
{
	uint64_t offset = file->blocks.offset;
	if (result == BLOCK_UNREADABLE)
		return error_new(errno, "cannot read %s: %m", file->name);
	if (result == BLOCK_SIGNATURE)
		return error_new(EINVAL,
				 "%s has a second recording from byte %" PRIu64
				 " on; to sum recordings, give --load each as a file of its own",
				 file->name, offset);
	return error_new(EINVAL, "%s is damaged at byte %" PRIu64 "; get it again", file->name,
			 offset);
}

static bool read_header(struct saved_file *file, struct strings *pool)
{
	struct cursor message = block_unpack(&file->blocks);
	struct saved_header *header = &file->header;
	return !message.failed && fields_take_all(header_fields, message.bytes, header, pool) &&
	       header->period >= MICROSECOND && header->weight_unit && header->span_unit &&
	       header->grain;
}

static bool survey_block(struct saved_file *file, struct saved_sites *sites)
{
	struct block_reader *blocks = &file->blocks;
	file->fingerprint = (file->fingerprint + blocks->checksum) * UINT64_C(0x9e3779b97f4a7c15);
	if (blocks->offset == SIGNATURE_SIZE)
		return blocks->kind == BLOCK_HEADER && read_header(file, &sites->strings);
	if (blocks->kind == BLOCK_SITES)
		return saved_sites_read(sites, &file->numbers, block_unpack(blocks));
	if (blocks->kind == BLOCK_BATCH)
		file->last_batch = blocks->offset;
	if (blocks->kind == BLOCK_END)
		file->is_cut = false;
	return true;
}

static struct error *survey(struct saved_file *file, struct saved_sites *sites)
{
	enum block_result result = BLOCK_READ;
	while (file->is_cut && (result = block_read(&file->blocks)) == BLOCK_READ) {
		if (!survey_block(file, sites))
			return explain(file, BLOCK_DAMAGED);
	}
	if (!file->is_cut && block_read(&file->blocks) == BLOCK_SIGNATURE)
		result = BLOCK_SIGNATURE;
	if (result == BLOCK_DAMAGED && file->last_batch)
		file->damaged_at = file->blocks.offset;
	else if (result != BLOCK_READ && result != BLOCK_CUT)
		return explain(file, result);
	if (!file->last_batch)
		return error_new(EINVAL, "%s ends before its first samples; %s", file->name,
				 file->is_cut ? "get the whole file" : "record for longer");
	return NULL;
}

static struct error *measure(struct saved_file *file)
{
	file->blocks.next_offset = file->last_batch;
	enum block_result result = block_read(&file->blocks);
	if (result != BLOCK_READ)
		return explain(file, result);
	file->length = batch_find_end(block_unpack(&file->blocks));
	return file->length < 0 ? explain(file, BLOCK_DAMAGED) : NULL;
}

struct error *saved_file_open(int fd, const char *name, struct saved_sites *sites,
			      struct saved_file *ret)
{
	*ret = (struct saved_file){ .name = name,
				    .is_cut = true,
				    .batches = { .header = &ret->header,
						 .numbers = &ret->numbers } };
	struct error *error = block_reader_open(fd, name, &ret->blocks);
	if (error || (error = survey(ret, sites)) || (error = measure(ret)))
		return error;
	ret->blocks.next_offset = SIGNATURE_SIZE;
	block_reader_release(&ret->blocks);
	return NULL;
}

void saved_file_close(struct saved_file *file)
{
	batch_reader_release(&file->batches);
	site_numbers_release(&file->numbers);
	block_reader_release(&file->blocks);
	close_fd(&file->blocks.fd);
}

struct error *saved_file_read(struct saved_file *file)
{
	enum block_result result;
	do
		result = block_read(&file->blocks);
	while (result == BLOCK_READ && file->blocks.kind != BLOCK_BATCH);
	if (result != BLOCK_READ)
		return explain(file, result);
	bool valid = batch_reader_read(&file->batches, block_unpack(&file->blocks)) &&
		     file->batches.interval.stats.elapsed <= file->length;
	return valid ? NULL : explain(file, BLOCK_DAMAGED);
}
