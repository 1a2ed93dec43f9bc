#include "resolve/catalog.h"

#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define EPOCH_LENGTH (600 * SECOND)
#define EPOCH_SITES 65536 // Beyond those that were carried over.

struct site_key {
	const void *owner; // The image, or the name of a loose site's module.
	const char *symbol;
	struct link_range range;
};

struct site_entry {
	struct site_key key;
	struct site site;
	UT_hash_handle hh;
};

struct epoch {
	atomic_size_t holds;
	uint64_t number;
	int64_t begun_at; // 0 in the first epoch, until its age is first asked.
	struct site_entry *sites;
	size_t carried_sites;
	struct strings strings;
};

struct catalog {
	struct strings strings;
	struct image_cache images;
	struct epoch *epoch;
};

void site_release(struct site *site)
{
	naming_destroy(atomic_exchange(&site->naming, NULL));
	while (site->tail_calls) {
		struct tail_calls *first = site->tail_calls;
		site->tail_calls = first->next;
		free(first);
	}
}

static void site_entry_destroy(struct site_entry *entry)
{
	site_release(&entry->site);
	image_unrefer(entry->site.image);
	free(entry);
}

struct epoch *epoch_hold(struct epoch *epoch)
{
	if (epoch)
		epoch->holds++;
	return epoch;
}

void epoch_drop(struct epoch *epoch)
{
	if (!epoch || --epoch->holds)
		return;
	hash_release(epoch->sites, site_entry_destroy);
	strings_release(&epoch->strings);
	free(epoch);
}

struct catalog *catalog_create(void)
{
	struct catalog *catalog = XCNEW(struct catalog);
	catalog->epoch = epoch_hold(XCNEW(struct epoch));
	return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	epoch_drop(catalog->epoch);
	image_cache_release(&catalog->images);
	strings_release(&catalog->strings);
	free(catalog);
}

struct strings *catalog_strings(struct catalog *catalog)
{
	return &catalog->strings;
}

struct image_cache *catalog_images(struct catalog *catalog)
{
	return &catalog->images;
}

struct strings *catalog_epoch_strings(struct catalog *catalog)
{
	return &catalog->epoch->strings;
}

struct epoch *catalog_epoch(const struct catalog *catalog)
{
	return catalog->epoch;
}

bool catalog_epoch_is_over(struct catalog *catalog, int64_t now)
{
	struct epoch *epoch = catalog->epoch;
	epoch->begun_at = epoch->begun_at ? epoch->begun_at : now;
	return now - epoch->begun_at >= EPOCH_LENGTH ||
	       HASH_COUNT(epoch->sites) - epoch->carried_sites > EPOCH_SITES;
}

struct epoch *catalog_begin_epoch(struct catalog *catalog, int64_t now)
{
	struct epoch *last = catalog->epoch;
	catalog->epoch = epoch_hold(XCNEW(struct epoch));
	catalog->epoch->number = last->number + 1;
	catalog->epoch->begun_at = now;
	return last;
}

uint64_t catalog_epoch_number(const struct catalog *catalog)
{
	return catalog->epoch->number;
}

const struct image *catalog_find_image(struct catalog *catalog, int fd, const char *path)
{
	return image_cache_find(&catalog->images, fd, path);
}

const struct image *catalog_add_image(struct catalog *catalog, struct image *image)
{
	return image_cache_add(&catalog->images, image);
}

// A new site has no module yet.
static struct site *intern_site(struct catalog *catalog, const struct site_key *key)
{
	struct site_entry *entry;
	HASH_FIND(hh, catalog->epoch->sites, key, sizeof(*key), entry);
	if (!entry) {
		entry = XCNEW(struct site_entry);
		entry->key = *key;
		entry->site.epoch = catalog->epoch;
		entry->site.address = key->range.start;
		entry->site.id = HASH_COUNT(catalog->epoch->sites);
		HASH_ADD(hh, catalog->epoch->sites, key, sizeof(*key), entry);
	}
	return &entry->site;
}

static struct site *image_site(struct catalog *catalog, const struct image *image,
			       struct link_addr address, enum site_kind kind)
{
	static const char marks[SITE_TAIL_CALL + 1]; // Their addresses tell the kinds apart.
	struct site *site = intern_site(
		catalog, &(struct site_key){ image, &marks[kind], { address, address } });
	if (!site->module) {
		site->image = image_refer(image);
		site->module = image->name;
		site->kind = kind;
	}
	return site;
}

struct site *catalog_site(struct catalog *catalog, const struct image *image,
			  struct link_addr address)
{
	return image_site(catalog, image, address, SITE_NATIVE);
}

struct site *catalog_tail_call(struct catalog *catalog, const struct image *image,
			       struct link_addr address)
{
	return image_site(catalog, image, address, SITE_TAIL_CALL);
}

struct site *catalog_variable(struct catalog *catalog, const struct image *image,
			      struct link_addr address)
{
	return image_site(catalog, image, address, SITE_VARIABLE);
}

static const char *stand_in_name(struct strings *pool, const struct site *site)
{
	if (site->kind == SITE_KERNEL)
		return "[unknown kernel code]";
	if (site->kind == SITE_GENERATED)
		return site->module;
	return strings_format(pool, "%s+0x%" PRIx64, site->module, site->address.v);
}

struct site *catalog_loose_site(struct catalog *catalog, enum site_kind kind, const char *module,
				const char *symbol, struct link_range range)
{
	struct strings *pool = &catalog->epoch->strings;
	module = strings_add(pool, module);
	symbol = symbol ? strings_add(pool, symbol) : NULL;
	struct site *site = intern_site(catalog, &(struct site_key){ module, symbol, range });
	if (!site->module) {
		site->module = module;
		site->kind = kind;
		struct source_frame frame = { .function =
						      symbol ? symbol : stand_in_name(pool, site) };
		site->naming = naming_new(symbol, range, &frame, 1);
	}
	return site;
}

struct site *catalog_runtime_site(struct catalog *catalog, const char *language,
				  struct source_frame source)
{
	struct strings *pool = &catalog->epoch->strings;
	source.function = strings_add(pool, source.function);
	source.file = strings_add(pool, source.file);
	// It has no address, so its file and line take that place in the key.
	struct site *site = intern_site(
		catalog, &(struct site_key){ language,
					     source.function,
					     { { source.line }, { (uintptr_t)source.file } } });
	if (!site->module) {
		site->module = language;
		site->kind = SITE_RUNTIME;
		site->naming = naming_new(source.function, (struct link_range){ 0 }, &source, 1);
	}
	return site;
}

struct site *catalog_label(struct catalog *catalog, const char *label)
{
	return catalog_loose_site(catalog, SITE_LABEL, "", label, (struct link_range){ 0 });
}

struct site *catalog_carry_over(struct catalog *catalog, const struct site *site)
{
	size_t count = HASH_COUNT(catalog->epoch->sites);
	const struct naming *naming = site->naming;
	struct site *carried;
	if (site->image)
		carried = image_site(catalog, site->image, site->address, site->kind);
	else if (site->kind == SITE_RUNTIME)
		carried = catalog_runtime_site(catalog, site->module, naming->frames[0]);
	else
		carried = catalog_loose_site(catalog, site->kind, site->module, naming->symbol,
					     naming->range);
	catalog->epoch->carried_sites += HASH_COUNT(catalog->epoch->sites) - count;
	return carried;
}
