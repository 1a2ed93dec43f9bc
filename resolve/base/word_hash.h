// Makes the hash maps of one file hash a word at a time, which is several times faster than
// uthash's own function. All their keys must be whole words.
#pragma once

#include "resolve/base/containers.h"

static inline unsigned hash_words(const void *key, size_t size)
{
	uint64_t hash = 0;
	for (size_t at = 0; at < size; at += sizeof(uintptr_t)) {
		uintptr_t word;
		memcpy(&word, (const char *)key + at, sizeof(word));
		hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return (unsigned)(hash >> 32);
}

#undef HASH_FUNCTION
#define HASH_FUNCTION(key, size, ret) ((ret) = hash_words(key, size))
