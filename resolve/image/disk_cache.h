// The user's cache of inflated sections. An entry is a file that is written once and then mapped.
// Any failure only means that there is no entry.
#pragma once

#include <limits.h>

#include "resolve/base/cursor.h"

struct disk_cache {
	int dir_fd;
	char boot_id[37];
};

struct cache_entry {
	char name[NAME_MAX + 1];
	struct bytes bytes; // The data is NULL unless it is mapped.
};

// False if the environment gives no directory that is fit for it. Close it either way.
bool disk_cache_open(struct disk_cache *cache);
void disk_cache_close(struct disk_cache *cache);

// Remove what is stale, and then the oldest, until @size more bytes fit. False if they never would.
bool disk_cache_make_room(const struct disk_cache *cache, uint64_t size);

// Fill in @entry for the @size bytes that @key stands for, and map them if they are there.
bool disk_cache_find(const struct disk_cache *cache, const char *key, uint64_t size,
		     struct cache_entry *entry);

// Writes exactly @size bytes to @fd, or returns false.
typedef bool cache_writer(int fd, uint64_t size, const void *context);

// Write and map an @entry that was not found, from any thread. Fails if another run is writing it.
bool disk_cache_add(const struct disk_cache *cache, struct cache_entry *entry, cache_writer *writer,
		    const void *context);

// False once the file of a mapped entry has been cut short.
bool cache_entry_intact(const struct cache_entry *entry);
void cache_entry_unmap(struct cache_entry *entry);
