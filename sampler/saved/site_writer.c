#include "sampler/saved/site_writer.h"

#include "resolve/base/containers.h"
#include "sampler/saved/schema.h"

struct written_string {
	uint32_t number;
	UT_hash_handle hh;
	char text[];
};

struct written_image {
	const struct image *image;
	struct image_remarks remarks; // As last written.
	UT_hash_handle hh;
};

struct pending_site {
	const struct site *site;
	const struct naming *written; // NULL at first.
};

static uint32_t string_number(struct site_writer *writer, const char *text)
{
	if (!text)
		return 0;
	size_t length = strlen(text);
	struct written_string *string;
	HASH_FIND(hh, writer->strings, text, length, string);
	if (string)
		return string->number;
	string = xmalloc(sizeof(*string) + length);
	string->number = HASH_COUNT(writer->strings) + 1;
	memcpy(string->text, text, length);
	HASH_ADD_KEYPTR(hh, writer->strings, string->text, length, string);
	proto_put_string(&writer->message, SITES_STRING, text);
	return string->number;
}

static void put_image(struct site_writer *writer, const struct image *image)
{
	struct proto message = { 0 };
	proto_put_string(&message, IMAGE_PATH, image->path);
	proto_put_bytes(&message, IMAGE_BUILD_ID, image->build_id.bytes, image->build_id.size);
	proto_put_number(&message, IMAGE_MODIFIED_AT, (uint64_t)MAX(image->modified_at, 0));
	vec_each(segment, image->segments) {
		struct proto nested = { 0 };
		fields_put(&nested, segment_fields, segment, NULL);
		proto_put_nested(&message, IMAGE_SEGMENT, &nested);
	}
	proto_put_nested(&writer->message, SITES_IMAGE, &message);
}

static uint32_t image_number(struct site_writer *writer, const struct image *image)
{
	struct written_image *written;
	HASH_FIND_PTR(writer->images, &image, written);
	if (!written) {
		written = XNEW(struct written_image);
		*written =
			(struct written_image){ .image = image,
						.remarks.image = HASH_COUNT(writer->images) + 1 };
		HASH_ADD_PTR(writer->images, image, written);
		put_image(writer, image);
	}
	return written->remarks.image;
}

uint32_t site_writer_number(struct site_writer *writer, const struct site *site)
{
	while (arrlenu(writer->numbers) <= site->id)
		arrput(writer->numbers, 0);
	if (writer->numbers[site->id])
		return writer->numbers[site->id];
	struct saved_site saved = { .kind = site->kind, .address = site->address.v };
	if (site->image)
		saved.image = image_number(writer, site->image);
	else
		saved.module = string_number(writer, site->module);
	struct proto message = { 0 };
	fields_put(&message, site_fields, &saved, NULL);
	proto_put_nested(&writer->message, SITES_SITE, &message);
	arrput(writer->pending, (struct pending_site){ .site = site });
	return writer->numbers[site->id] = ++writer->count;
}

static void put_name(struct site_writer *writer, const struct site *site,
		     const struct naming *naming)
{
	struct saved_name saved = { .site = writer->numbers[site->id],
				    .symbol = string_number(writer, naming->symbol) };
	if (naming->symbol && site->image) {
		saved.offset = site->address.v - naming->range.start.v;
		saved.size = naming->range.end.v - naming->range.start.v;
	}
	struct proto message = { 0 };
	struct proto frames = { 0 };
	fields_put(&message, name_fields, &saved, NULL);
	for (size_t i = 0; i < naming->count; i++) {
		proto_append(&frames, string_number(writer, naming->frames[i].function));
		proto_append(&frames, string_number(writer, naming->frames[i].file));
		proto_append(&frames, naming->frames[i].line);
	}
	proto_put_nested(&message, NAME_FRAMES, &frames);
	proto_put_nested(&writer->message, SITES_NAME, &message);
}

static void put_remarks(struct site_writer *writer, struct written_image *written)
{
	const struct image_remarks *before = &written->remarks;
	struct image_remarks remarks = { before->image, namer_status(writer->namer, written->image),
					 written->image->use->symbols_suffice };
	if (remarks.names.detail == before->names.detail &&
	    remarks.names.problem == before->names.problem &&
	    remarks.symbols_suffice == before->symbols_suffice)
		return;
	struct proto message = { 0 };
	fields_put(&message, remarks_fields, &remarks, NULL);
	proto_put_nested(&writer->message, SITES_REMARKS, &message);
	written->remarks = remarks;
}

static void write_beyond(struct site_writer *writer, size_t size)
{
	if (arrlenu(writer->message.bytes) > size)
		block_write(writer->blocks, BLOCK_SITES, &writer->message, 0);
}

void site_writer_flush(struct site_writer *writer, bool last)
{
	// Asked first, so that the names which are read below are final.
	bool settled = last || !writer->namer || namer_wait(writer->namer, 0);
	vec_each(pending, writer->pending) {
		const struct naming *naming = pending->site->naming;
		if (naming != pending->written)
			put_name(writer, pending->site, naming);
		pending->written = naming;
		write_beyond(writer, BLOCK_MAX_BYTES / 16);
	}
	if (writer->namer && settled && (last || arrlen(writer->pending))) {
		hash_each(written, writer->images)
			put_remarks(writer, written);
	}
	if (settled)
		vec_clear(writer->pending);
	write_beyond(writer, 0);
}

void site_writer_release(struct site_writer *writer)
{
	arrfree(writer->message.bytes);
	arrfree(writer->numbers);
	hash_release(writer->strings, free);
	hash_release(writer->images, free);
	arrfree(writer->pending);
}
