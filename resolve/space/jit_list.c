#include "resolve/space/jit_list.h"

#include "resolve/base/clock.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "resolve/image/sections.h"

#define MAX_DESCRIPTORS 16
#define MAX_ENTRIES 65536
#define MAX_RANGES (1 << 18)
#define MAX_READING_BYTES (UINT64_C(256) << 20)
#define MAX_OPEN 8192
#define MAX_OPENED 65536 // Each leaves the identity of an image behind.
#define DESCRIPTORS_PER_OBJECT 8 // It takes up to three; the rest are for everything else.
// New entries go to the front, where one may have taken the very memory of an old one.
#define RECHECKED_ENTRIES 256
// While code is being replaced, an object may go and come back between two looks. So a new one
// holds for this long only for captures that are fresh.
#define DOUBT (200 * MILLISECOND)
#define FRESH (2 * MILLISECOND)

// A jit_code_entry.
struct link {
	struct live_addr next, previous, object;
	uint64_t size;
};

struct reading {
	struct jit_list *list;
	int64_t started_at;
	bool live, changed;
	uint64_t cost;
	size_t count, ranges;
};

static void entry_destroy(struct jit_entry *entry)
{
	arrfree(entry->summary.code);
	free(entry);
}

static void remove_entry(struct jit_list *list, struct jit_entry *entry)
{
	HASH_DEL(list->entries, entry);
	list->open_count -= entry->opened;
	list->removed_at = clock_now();
	entry_destroy(entry);
}

void jit_list_clear(struct jit_list *list)
{
	hash_release(list->entries, entry_destroy);
	maptree_clear(&list->code);
	arrfree(list->descriptors);
	*list = (struct jit_list){ .memory = list->memory };
}

void jit_list_add_image(struct jit_list *list, const struct image *image, uint64_t bias)
{
	Elf *elf = image_begin_elf(image);
	struct link_addr symbol = section_find_variable(elf, "__jit_debug_descriptor");
	elf_end(elf);
	struct live_addr address = { arch_wrap(image->arch, symbol.v + bias) };
	vec_each(known, list->descriptors) {
		if (known->v == address.v)
			return;
	}
	if (symbol.v && arrlen(list->descriptors) < MAX_DESCRIPTORS) {
		list->memory.arch = image->arch;
		arrput(list->descriptors, address);
	}
}

static struct cursor read_record(const struct jit_memory *memory, struct live_addr address,
				 uint8_t *buffer, size_t size)
{
	size = memory->read(memory->context, address, buffer, size);
	return cursor_at((struct bytes){ buffer, size }, 0, memory->arch->big_endian);
}

// A jit_descriptor has a version, the last action, the entry that it concerned, and the first one.
static struct live_addr read_first(const struct jit_memory *memory, struct live_addr descriptor)
{
	uint8_t buffer[24];
	unsigned word = memory->arch->word_size;
	struct cursor cursor = read_record(memory, descriptor, buffer, 8 + 2 * word);
	uint64_t version = cursor_uint(&cursor, 4);
	cursor_take(&cursor, 4 + word);
	return (struct live_addr){ version == 1 ? cursor_uint(&cursor, word) : 0 };
}

// All zeros if it cannot be read.
static struct link read_link(const struct jit_memory *memory, struct live_addr entry)
{
	uint8_t buffer[32];
	unsigned word = memory->arch->word_size;
	unsigned size_at = roundup(3 * word, memory->arch->packs_64_bits ? 4U : 8U);
	struct cursor cursor = read_record(memory, entry, buffer, size_at + 8);
	struct link link = { .next.v = cursor_uint(&cursor, word) };
	link.previous.v = cursor_uint(&cursor, word);
	link.object.v = cursor_uint(&cursor, word);
	cursor_take(&cursor, size_at - 3 * word);
	link.size = cursor_uint(&cursor, 8);
	return cursor.failed ? (struct link){ 0 } : link;
}

static struct jit_entry *entry_at(const struct jit_list *list, uint64_t address)
{
	struct jit_entry *entry;
	HASH_FIND(hh, list->entries, &address, sizeof(address), entry);
	return entry;
}

static bool has_same_place(const struct jit_entry *entry, struct link link)
{
	return entry->object.v == link.object.v && entry->size == link.size;
}

static bool has_same_contents(const struct jit_list *list, const struct jit_entry *entry)
{
	struct jit_summary now = jit_object_summarize(&list->memory, entry->object, entry->size);
	arrfree(now.code);
	return now.checksum == entry->summary.checksum;
}

static struct jit_entry *add_entry(struct reading *reading, struct live_addr address,
				   struct link link)
{
	struct jit_list *list = reading->list;
	struct jit_entry *entry = XNEW(struct jit_entry);
	*entry = (struct jit_entry){
		.address = address,
		.object = link.object,
		.size = link.size,
		.summary = jit_object_summarize(&list->memory, link.object, link.size),
		.seen_before = reading->started_at,
		.seen_at = reading->started_at,
		.order = list->readings * MAX_ENTRIES - reading->count,
	};
	entry->since = reading->live ? clock_now() : 0;
	HASH_ADD(hh, list->entries, address, sizeof(address), entry);
	reading->cost += entry->summary.cost;
	reading->changed = true;
	return entry;
}

static void read_entries(struct reading *reading, struct live_addr descriptor)
{
	struct jit_list *list = reading->list;
	struct link link;
	size_t position = 0;
	for (struct live_addr at = read_first(&list->memory, descriptor); at.v; at = link.next) {
		struct jit_entry *entry = entry_at(list, at.v);
		if (entry && entry->reading == list->readings)
			return; // The list loops.
		if (reading->count == MAX_ENTRIES || reading->cost > MAX_READING_BYTES ||
		    reading->ranges > MAX_RANGES) {
			list->problem = "some generated code has no names: its JIT compiler's list "
					"is too long";
			return;
		}
		link = read_link(&list->memory, at);
		bool recheck = position++ < RECHECKED_ENTRIES;
		if (entry &&
		    !(has_same_place(entry, link) && (!recheck || has_same_contents(list, entry))))
			remove_entry(list, TAKE(entry));
		entry = entry ? entry : add_entry(reading, at, link);
		entry->descriptor = descriptor;
		entry->reading = list->readings;
		reading->count++;
		reading->ranges += arrlenu(entry->summary.code);
	}
}

static int compare_order(const struct jit_entry *a, const struct jit_entry *b)
{
	return COMPARE(a->order, b->order);
}

static void index_code(struct jit_list *list)
{
	maptree_clear(&list->code);
	HASH_SORT(list->entries, compare_order);
	hash_each(entry, list->entries) {
		vec_each(code, entry->summary.code)
			maptree_insert(&list->code, &(struct mapping){ .start.v = code->start.v,
								       .end.v = code->end.v,
								       .inode = entry->address.v,
								       .path = "" });
	}
}

bool jit_list_read(struct jit_list *list, bool live)
{
	struct reading reading = { .list = list, .started_at = clock_now(), .live = live };
	list->readings++;
	vec_each(descriptor, list->descriptors)
		read_entries(&reading, *descriptor);
	hash_each(entry, list->entries) {
		reading.changed |= entry->reading != list->readings;
		if (entry->reading != list->readings)
			remove_entry(list, entry);
	}
	hash_each(entry, list->entries) {
		if (entry->since >= reading.started_at &&
		    list->removed_at > reading.started_at - DOUBT)
			entry->doubted_until = entry->since + DOUBT;
	}
	if (reading.changed)
		index_code(list);
	return reading.changed;
}

struct jit_entry *jit_list_find(const struct jit_list *list, struct live_addr address)
{
	const struct mapping *range = maptree_find(&list->code, address);
	struct jit_entry *entry = range ? entry_at(list, range->inode) : NULL;
	return entry && list->horizon && entry->since > list->horizon ? NULL : entry;
}

// gdb follows only the links forwards, so those backwards may be missing.
static bool is_listed(const struct jit_list *list, const struct jit_entry *entry, struct link link)
{
	const struct jit_memory *memory = &list->memory;
	struct live_addr at = read_first(memory, entry->descriptor);
	for (int i = 0; at.v && i < RECHECKED_ENTRIES; i++) {
		if (at.v == entry->address.v)
			return true;
		if (i == 1 && link.previous.v &&
		    read_link(memory, link.previous).next.v == entry->address.v)
			return true;
		at = read_link(memory, at).next;
	}
	return false;
}

// Removes @entry if it has gone.
static bool look_at(struct jit_list *list, struct jit_entry *entry)
{
	int64_t now = clock_now();
	struct link link = read_link(&list->memory, entry->address);
	if (!has_same_place(entry, link) || !is_listed(list, entry, link) ||
	    !has_same_contents(list, entry)) {
		remove_entry(list, entry);
		return false;
	}
	entry->seen_at = now;
	return true;
}

void jit_list_note_mapping(struct jit_list *list, const struct mapping *mapping)
{
	for (const struct mapping *at = maptree_first_from(&list->code, mapping->start);
	     at && at->start.v < mapping->end.v; at = maptree_first_from(&list->code, at->end)) {
		struct jit_entry *entry = entry_at(list, at->inode);
		// One that has stayed for long is most likely just a neighbour of the new code.
		if (!entry || mapping->reported_at < entry->seen_before ||
		    mapping->reported_at > entry->since + DOUBT || !look_at(list, entry))
			continue;
		entry->seen_before = entry->seen_at;
		entry->since = clock_now();
	}
}

bool jit_list_confirm(struct jit_list *list, struct jit_entry *entry, int64_t time)
{
	int64_t now = clock_now();
	if (entry->seen_at < time && !look_at(list, entry))
		return false;
	if (time >= entry->doubted_until || now - time <= FRESH)
		return true;
	entry->since = MIN(now - FRESH, entry->doubted_until);
	return false;
}

struct image *jit_list_open(struct jit_list *list, struct jit_entry *entry)
{
	if (list->opened_count == MAX_OPENED ||
	    list->open_count >= MIN(MAX_OPEN, descriptor_limit() / DESCRIPTORS_PER_OBJECT)) {
		list->problem =
			list->opened_count == MAX_OPENED || list->open_count == MAX_OPEN
				? "some generated code has no names: it is in too many objects"
				: "some generated code has no names: it is in too many objects; "
				  "raise ulimit -n";
		return NULL;
	}
	entry->opened = true;
	list->open_count++;
	list->opened_count++;
	int fd =
		jit_object_link(&list->memory, entry->object, entry->size, entry->summary.checksum);
	struct image *image = NULL;
	if (fd >= 0)
		error_destroy(image_open(fd, JIT_MODULE, OWN_VIEW, &image));
	return image;
}
