#include "resolve/image/image_cache.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"

// An idle file stays open for this many times the CPU time that its names took, so that a program
// which is run again and again costs at most that fraction for reading its debug file anew.
#define COST_FACTOR 100
#define MIN_IDLE_TIME SECOND
#define MAX_IDLE_TIME (300 * SECOND)
#define MAX_ALLOWANCE 64

// A search of thousands reads only these hashes.
struct open_image {
	struct image *image;
	unsigned name_hash;
};

struct closed_image {
	char *key;
	struct image *image;
	UT_hash_handle hh;
};

// How many files may be idle. One that has been read takes two or three descriptors, at most six.
static size_t allowance(void)
{
	return MIN(descriptor_limit() / 32 + 1, MAX_ALLOWANCE);
}

static unsigned hash_name(const char *name)
{
	unsigned hash;
	HASH_VALUE(name, strlen(name), hash);
	return hash;
}

static void add_open(struct image_cache *cache, struct image *image)
{
	arrput(cache->open, ((struct open_image){ image, hash_name(image->name) }));
}

const struct image *image_cache_find(const struct image_cache *cache, int fd, const char *path)
{
	const char *name = lbasename(path);
	unsigned hash = hash_name(name);
	vec_each(known, cache->open) {
		if (known->name_hash == hash && strcmp(known->image->name, name) == 0 &&
		    file_unchanged(fd, &known->image->status))
			return known->image;
	}
	return NULL;
}

// Stripping and prelinking keep the build ID, but not the size or the addresses.
static bool is_same_build(const struct image *a, const struct image *b)
{
	return a->build_id.size && build_id_equal(&a->build_id, &b->build_id) &&
	       a->bytes.size == b->bytes.size && a->segments[0].start.v == b->segments[0].start.v;
}

// What must be equal for a file to be taken for an image that was closed. Since then, its inode
// may have passed to a file with the same size and modification time, but not the same ctime.
static char *identity_key(const struct image *image)
{
	const struct stat *status = image->build_id.size ? &(struct stat){ 0 } : &image->status;
	return xasprintf("%s %zx %" PRIx64 " %jx %jx %jx.%lx %x %d %s",
			 build_id_format(&image->build_id).hex, image->bytes.size,
			 image->segments[0].start.v, (uintmax_t)status->st_dev,
			 (uintmax_t)status->st_ino, (uintmax_t)status->st_ctim.tv_sec,
			 (unsigned long)status->st_ctim.tv_nsec, image->view.user.uid,
			 image->in_other_root, image->path);
}

static void closed_image_destroy(struct closed_image *closed)
{
	free(closed->key);
	free(closed);
}

const struct image *image_cache_add(struct image_cache *cache, struct image *image)
{
	unsigned hash = hash_name(image->name);
	vec_each(known, cache->open) {
		if (known->name_hash == hash && is_same_build(known->image, image) &&
		    strcmp(known->image->name, image->name) == 0 && image_intact(known->image)) {
			image_destroy(image);
			return known->image;
		}
	}
	SCOPED(free_pointer) char *key = identity_key(image);
	struct closed_image *closed;
	HASH_FIND_STR(cache->closed, key, closed);
	if (closed) {
		image_reopen(closed->image, image);
		image = closed->image;
		HASH_DEL(cache->closed, closed);
		closed_image_destroy(closed);
	} else {
		arrput(cache->all, image);
	}
	add_open(cache, image);
	cache->opened_count++;
	return image;
}

// False if another thread has just taken hold of it.
static bool try_close(struct image_cache *cache, struct image *image)
{
	// What was read from a file that has changed must not be used for another copy of it.
	SCOPED(free_pointer) char *key = image_intact(image) ? identity_key(image) : NULL;
	if (!image_try_close(image))
		return false;
	if (key) {
		struct closed_image *closed = XNEW(struct closed_image);
		*closed = (struct closed_image){ .key = TAKE(key), .image = image };
		HASH_ADD_KEYPTR(hh, cache->closed, closed->key, strlen(closed->key), closed);
	}
	return true;
}

struct idle_image {
	uint64_t due;
	struct image *image;
};

void image_cache_sweep(struct image_cache *cache, int64_t now)
{
	size_t allowed = allowance();
	cache->sweep_due_after = cache->opened_count + allowed;
	struct idle_image *idle = NULL;
	for (size_t i = arrlenu(cache->open); i--;) {
		struct image *image = cache->open[i].image;
		if (image->use->holds)
			continue;
		int64_t time = MIN(COST_FACTOR * image->use->naming_cost, MAX_IDLE_TIME);
		int64_t due = image->use->dropped_at + MAX(time, MIN_IDLE_TIME);
		arrput(idle, ((struct idle_image){ (uint64_t)due, image }));
		arrdelswap(cache->open, i);
	}
	vec_sort(idle, compare_leading_key);
	for (size_t i = 0; i < arrlenu(idle); i++) {
		bool stays = (int64_t)idle[i].due > now && arrlenu(idle) - i <= allowed;
		if (stays || !try_close(cache, idle[i].image))
			add_open(cache, idle[i].image);
	}
	arrfree(idle);
}

void image_cache_forget(struct image_cache *cache)
{
	// The mappings are read-only, so other threads only take a minor fault.
	vec_each(open, cache->open)
		madvise((void *)open->image->bytes.data, open->image->bytes.size, MADV_DONTNEED);
	// Another thread may drop the last reference at any time, so each image is judged only
	// once.
	struct image **forgotten = NULL;
	for (size_t i = arrlenu(cache->all); i--;) {
		const struct image_use *use = cache->all[i]->use;
		if (use->holds >= 0 || use->references)
			continue;
		arrput(forgotten, cache->all[i]);
		cache->all[i]->is_forgotten = true;
		arrdelswap(cache->all, i);
	}
	hash_each(closed, cache->closed) {
		if (!closed->image->is_forgotten)
			continue;
		HASH_DEL(cache->closed, closed);
		closed_image_destroy(closed);
	}
	vec_each(image, forgotten)
		image_destroy(*image);
	arrfree(forgotten);
}

bool image_cache_is_crowded(const struct image_cache *cache)
{
	return cache->opened_count >
	       (cache->sweep_due_after ? cache->sweep_due_after : allowance());
}

void image_cache_release(struct image_cache *cache)
{
	hash_release(cache->closed, closed_image_destroy);
	vec_each(image, cache->all)
		image_destroy(*image);
	arrfree(cache->all);
	arrfree(cache->open);
}
