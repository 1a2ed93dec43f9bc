#include "sampler/saved/saved_sites.h"

#include <inttypes.h>

#include "resolve/base/scoped.h"

#define MAX_NAME_FRAMES 1024

struct saved_site_key {
	uint64_t address;
	uintptr_t owner; // Its image; or a number of its own, since only a name tells such sites
			 // apart.
	uintptr_t kind;
};

struct saved_site_entry {
	struct saved_site_key key;
	struct site site;
	UT_hash_handle hh;
};

struct site_reading {
	struct saved_sites *sites;
	struct site_numbers *numbers;
	bool failed;
};

// 0 gives NULL.
static const char *string_of(struct site_reading *reading, uint64_t number)
{
	reading->failed |= number > arrlenu(reading->numbers->strings);
	return number && !reading->failed ? reading->numbers->strings[number - 1] : NULL;
}

static struct saved_image *image_of(struct site_reading *reading, uint64_t number)
{
	reading->failed |= !number || number > arrlenu(reading->numbers->images);
	return reading->failed ? NULL : reading->numbers->images[number - 1];
}

// Takes @image.
static struct saved_image *intern_image(struct saved_sites *sites, struct image *image)
{
	// Without a build ID, nothing shows that two files are the same.
	unsigned unique = image->build_id.size ? 0 : HASH_COUNT(sites->images) + 1;
	SCOPED(free_pointer)
	char *key = xasprintf("%u %s %" PRIx64 " %s", unique, build_id_format(&image->build_id).hex,
			      image->segments[0].start.v, image->path);
	struct saved_image *saved;
	HASH_FIND_STR(sites->images, key, saved);
	if (saved) {
		image_destroy(image);
		return saved;
	}
	saved = XNEW(struct saved_image);
	*saved = (struct saved_image){ .image = image, .key = TAKE(key) };
	HASH_ADD_KEYPTR(hh, sites->images, saved->key, strlen(saved->key), saved);
	return saved;
}

static void read_image(struct site_reading *reading, struct bytes bytes)
{
	struct strings *pool = &reading->sites->strings;
	struct image facts = { 0 };
	const char *path = NULL;
	struct cursor message = proto_open(bytes);
	for (struct proto_field field; proto_next(&message, &field);) {
		struct segment segment = { 0 };
		if (field.number == IMAGE_PATH) {
			path = fields_text(field.bytes, pool);
		} else if (field.number == IMAGE_BUILD_ID) {
			facts.build_id =
				build_id_from_bytes(field.bytes.data, (ssize_t)field.bytes.size);
		} else if (field.number == IMAGE_MODIFIED_AT) {
			facts.modified_at = (int64_t)MIN(field.value, INT64_MAX);
		} else if (field.number == IMAGE_SEGMENT) {
			message.failed =
				!fields_take_all(segment_fields, field.bytes, &segment, pool);
			arrput(facts.segments, segment);
		}
	}
	reading->failed = message.failed || !path || !facts.segments;
	if (reading->failed) {
		arrfree(facts.segments);
		return;
	}
	struct image *image = image_create_closed(path);
	image->build_id = facts.build_id;
	image->modified_at = facts.modified_at;
	image->segments = facts.segments;
	arrput(reading->numbers->images, intern_image(reading->sites, image));
}

static struct site *intern_site(struct saved_sites *sites, const struct saved_site *saved,
				struct saved_image *image, const char *module)
{
	struct saved_site_key key = { saved->address,
				      image ? (uintptr_t)image
					    : 2 * (uintptr_t)HASH_COUNT(sites->entries) + 1,
				      saved->kind };
	struct saved_site_entry *entry;
	HASH_FIND(hh, sites->entries, &key, sizeof(key), entry);
	if (entry)
		return &entry->site;
	entry = XNEW(struct saved_site_entry);
	*entry = (struct saved_site_entry){ .key = key,
					    .site = { .image = image ? image->image : NULL,
						      .module = image ? image->image->name : module,
						      .address = { saved->address },
						      .id = HASH_COUNT(sites->entries),
						      .kind = saved->kind } };
	HASH_ADD(hh, sites->entries, key, sizeof(key), entry);
	if (image)
		arrput(image->sites, &entry->site);
	return &entry->site;
}

static void read_site(struct site_reading *reading, struct bytes bytes)
{
	struct saved_site saved = { 0 };
	reading->failed = !fields_take_all(site_fields, bytes, &saved, &reading->sites->strings);
	struct saved_image *image = saved.image ? image_of(reading, saved.image) : NULL;
	const char *module = string_of(reading, saved.module) ?: "";
	if (!reading->failed)
		arrput(reading->numbers->sites, intern_site(reading->sites, &saved, image, module));
}

// The caller frees the vector.
static struct source_frame *read_frames(struct site_reading *reading, struct bytes bytes)
{
	struct source_frame *frames = NULL;
	struct cursor list = proto_open(bytes);
	while (proto_has_more(&list) && !reading->failed) {
		struct source_frame frame = { .function = string_of(reading, cursor_uleb(&list)) };
		frame.file = string_of(reading, cursor_uleb(&list));
		uint64_t line = cursor_uleb(&list);
		frame.line = (unsigned)line;
		reading->failed |= list.failed || !frame.function || line > UINT32_MAX ||
				   arrlen(frames) == MAX_NAME_FRAMES;
		arrput(frames, frame);
	}
	return frames;
}

static void read_name(struct site_reading *reading, struct bytes bytes)
{
	struct saved_name saved = { 0 };
	struct bytes frame_list = { 0 };
	struct cursor message = proto_open(bytes);
	for (struct proto_field field; proto_next(&message, &field);) {
		frame_list = field.number == NAME_FRAMES ? field.bytes : frame_list;
		message.failed =
			!fields_take(name_fields, &field, &saved, &reading->sites->strings);
	}
	struct site *site = site_numbers_find(reading->numbers, saved.site);
	const char *symbol = string_of(reading, saved.symbol);
	struct source_frame *frames = read_frames(reading, frame_list);
	reading->failed |= message.failed || !site || !frames;
	if (!reading->failed) {
		uint64_t start = site->address.v - saved.offset;
		const struct naming *naming =
			naming_new(symbol, (struct link_range){ { start }, { start + saved.size } },
				   frames, arrlenu(frames));
		site->queued = true;
		// Another file may have named the same site from more.
		if (!site->naming || !naming_says_less(naming, site->naming))
			naming = atomic_exchange(&site->naming, naming);
		naming_destroy(naming);
	}
	arrfree(frames);
}

static void read_remarks(struct site_reading *reading, struct bytes bytes)
{
	struct image_remarks remarks = { 0 };
	reading->failed =
		!fields_take_all(remarks_fields, bytes, &remarks, &reading->sites->strings);
	struct saved_image *saved = image_of(reading, remarks.image);
	if (!saved)
		return;
	if (remarks.names.detail >= saved->names.detail)
		saved->names = remarks.names;
	if (remarks.symbols_suffice)
		saved->image->use->symbols_suffice = true;
}

static void name_by_number(struct saved_sites *sites, struct site *site)
{
	struct source_frame frame = { .function = strings_format(&sites->strings, "%s+0x%" PRIx64,
								 site->module, site->address.v) };
	site->naming = naming_new(NULL, (struct link_range){ 0 }, &frame, 1);
}

bool saved_sites_read(struct saved_sites *sites, struct site_numbers *numbers,
		      struct cursor message)
{
	struct site_reading reading = { .sites = sites, .numbers = numbers };
	size_t known = arrlenu(numbers->sites);
	for (struct proto_field field; !reading.failed && proto_next(&message, &field);) {
		if (field.number == SITES_STRING)
			arrput(numbers->strings, fields_text(field.bytes, &sites->strings) ?: "");
		else if (field.number == SITES_IMAGE)
			read_image(&reading, field.bytes);
		else if (field.number == SITES_SITE)
			read_site(&reading, field.bytes);
		else if (field.number == SITES_NAME)
			read_name(&reading, field.bytes);
		else if (field.number == SITES_REMARKS)
			read_remarks(&reading, field.bytes);
	}
	for (size_t i = known; i < arrlenu(numbers->sites); i++) {
		if (!numbers->sites[i]->naming)
			name_by_number(sites, numbers->sites[i]);
	}
	return !reading.failed && !message.failed;
}

void site_numbers_release(struct site_numbers *numbers)
{
	arrfree(numbers->strings);
	arrfree(numbers->images);
	arrfree(numbers->sites);
}

static void saved_image_destroy(struct saved_image *saved)
{
	image_destroy(saved->image);
	arrfree(saved->sites);
	free(saved->key);
	free(saved);
}

static void saved_site_entry_destroy(struct saved_site_entry *entry)
{
	site_release(&entry->site);
	free(entry);
}

void saved_sites_release(struct saved_sites *sites)
{
	hash_release(sites->entries, saved_site_entry_destroy);
	hash_release(sites->images, saved_image_destroy);
	strings_release(&sites->strings);
}
