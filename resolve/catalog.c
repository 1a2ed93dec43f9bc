#include "resolve/catalog.h"

#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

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

// The images that have one name.
struct namesakes {
	const char *name; // Interned.
	struct image **images; // A vector.
	UT_hash_handle hh;
};

struct catalog {
	struct strings strings;
	struct namesakes *images;
	int *roots; // A vector.
	struct site_entry *sites;
};

struct catalog *catalog_create(void)
{
	return XCNEW(struct catalog);
}

static void site_entry_destroy(struct site_entry *entry)
{
	if (!entry->site.image)
		free((void *)atomic_load(&entry->site.naming));
	free(entry);
}

static void namesakes_destroy(struct namesakes *namesakes)
{
	vec_each(image, namesakes->images)
		image_destroy(*image);
	arrfree(namesakes->images);
	free(namesakes);
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	hash_release(catalog->sites, site_entry_destroy);
	hash_release(catalog->images, namesakes_destroy);
	vec_each(root, catalog->roots)
		close_fd(root);
	arrfree(catalog->roots);
	strings_release(&catalog->strings);
	free(catalog);
}

struct strings *catalog_strings(struct catalog *catalog)
{
	return &catalog->strings;
}

int catalog_keep_root(struct catalog *catalog, int fd)
{
	vec_each(root, catalog->roots) {
		if (file_same_place(*root, fd)) {
			close(fd);
			return *root;
		}
	}
	arrput(catalog->roots, fd);
	return fd;
}

static struct namesakes *namesakes_of(struct catalog *catalog, const char *name)
{
	struct namesakes *namesakes;
	name = strings_add(&catalog->strings, name);
	HASH_FIND_PTR(catalog->images, &name, namesakes);
	if (!namesakes) {
		namesakes = XCNEW(struct namesakes);
		namesakes->name = name;
		HASH_ADD_PTR(catalog->images, name, namesakes);
	}
	return namesakes;
}

const struct image *catalog_find_image(struct catalog *catalog, int fd, const char *path)
{
	const struct namesakes *namesakes = namesakes_of(catalog, lbasename(path));
	vec_each(known, namesakes->images) {
		if (file_unchanged(fd, &(*known)->status))
			return *known;
	}
	return NULL;
}

// Stripping and prelinking keep the build ID, but not the size or the addresses.
static bool is_same_build(const struct image *a, const struct image *b)
{
	return a->build_id.size && build_id_equal(&a->build_id, &b->build_id) &&
	       a->bytes.size == b->bytes.size && a->segments[0].start.v == b->segments[0].start.v;
}

const struct image *catalog_add_image(struct catalog *catalog, struct image *image)
{
	struct namesakes *namesakes = namesakes_of(catalog, image->name);
	vec_each(known, namesakes->images) {
		if (is_same_build(*known, image) && image_intact(*known)) {
			image_destroy(image);
			return *known;
		}
	}
	arrput(namesakes->images, image);
	return image;
}

// A new site has no module yet.
static struct site *intern_site(struct catalog *catalog, const struct site_key *key)
{
	struct site_entry *entry;
	HASH_FIND(hh, catalog->sites, key, sizeof(*key), entry);
	if (!entry) {
		entry = XCNEW(struct site_entry);
		entry->key = *key;
		entry->site.address = key->range.start;
		entry->site.id = HASH_COUNT(catalog->sites);
		HASH_ADD(hh, catalog->sites, key, sizeof(*key), entry);
	}
	return &entry->site;
}

static struct site *image_site(struct catalog *catalog, const struct image *image,
			       struct link_addr address, bool is_variable)
{
	static const char variable_mark[] = "";
	struct site *site = intern_site(
		catalog, &(struct site_key){
				 image, is_variable ? variable_mark : NULL, { address, address } });
	if (!site->module) {
		site->image = image;
		site->module = image->name;
		site->kind = is_variable ? SITE_VARIABLE : SITE_NATIVE;
	}
	return site;
}

struct site *catalog_site(struct catalog *catalog, const struct image *image,
			  struct link_addr address)
{
	return image_site(catalog, image, address, false);
}

struct site *catalog_variable(struct catalog *catalog, const struct image *image,
			      struct link_addr address)
{
	return image_site(catalog, image, address, true);
}

struct site *catalog_loose_site(struct catalog *catalog, enum site_kind kind, const char *module,
				const char *symbol, struct link_range range)
{
	struct strings *pool = &catalog->strings;
	module = strings_add(pool, module);
	symbol = symbol ? strings_add(pool, symbol) : NULL;
	struct site *site = intern_site(catalog, &(struct site_key){ module, symbol, range });
	if (!site->module) {
		site->module = module;
		site->kind = kind;
		struct source_frame frame = { .function = symbol };
		if (!symbol)
			frame.function = kind == SITE_KERNEL
						 ? "[unknown kernel code]"
						 : strings_format(pool, "%s+0x%" PRIx64, module,
								  range.start.v);
		site->naming = naming_new(symbol, range, &frame, 1);
	}
	return site;
}

struct site *catalog_label(struct catalog *catalog, const char *label)
{
	return catalog_loose_site(catalog, SITE_LABEL, "", label, (struct link_range){ 0 });
}
