// Allocation that cannot fail (libiberty), vectors (stb_ds) and hash maps (uthash).
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#define STBDS_REALLOC(context, pointer, size) xrealloc(pointer, size)
#define STBDS_FREE(context, pointer) free(pointer)
#include <stb/stb_ds.h>

#define uthash_malloc(size) xmalloc(size)
#include <uthash.h>

#define vec_each(item, vector)                                                                     \
	for (typeof((vector)[0]) *item = (vector); item && item < (vector) + arrlen(vector); item++)

#define vec_clear(vector) ((vector) ? (void)(stbds_header(vector)->length = 0) : (void)0)

// stb's own arrins() mixes signed and unsigned sizes.
#define vec_insert(vector, index, item)                                                            \
	do {                                                                                       \
		(void)arraddnptr(vector, 1);                                                       \
		memmove(&(vector)[(index) + 1], &(vector)[index],                                  \
			(arrlenu(vector) - 1 - (index)) * sizeof((vector)[0]));                    \
		(vector)[index] = (item);                                                          \
	} while (0)

#define vec_sort(vector, compare)                                                                  \
	((vector) ? qsort(vector, arrlenu(vector), sizeof((vector)[0]), compare) : (void)0)

// The body may delete the current item.
#define hash_each(item, table)                                                                     \
	for (typeof((table)[0]) *item = (table), *item##_next = item ? item->hh.next : NULL; item; \
	     item = item##_next, item##_next = item ? item->hh.next : NULL)

// Empty @table, passing each item to @release.
#define hash_release(table, release)                                                               \
	do {                                                                                       \
		typeof(table) first_ = (table);                                                    \
		HASH_CLEAR(hh, table);                                                             \
		hash_each(released_, first_)                                                       \
			release(released_);                                                        \
	} while (0)

// Three-way comparison for qsort.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/**
 * In an array sorted by the uint64_t that starts each element, count the
 * elements whose key is at most @key.
 */
size_t sorted_rank(const void *array, size_t count, size_t stride, uint64_t key);

// The last element of a vector that starts at or before @key, or NULL.
#define vec_floor(vector, key)                                                                     \
	({                                                                                         \
		size_t rank_ = sorted_rank(vector, arrlenu(vector), sizeof((vector)[0]), key);     \
		rank_ ? &(vector)[rank_ - 1] : NULL;                                               \
	})

// In a vector that is sorted so, the index of the first @item for which @is_before does not hold.
#define vec_bisect(item, vector, is_before)                                                        \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = arrlenu(vector); low_ < high_;) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2;                                \
			const typeof((vector)[0]) *item = &(vector)[middle_];                      \
			if (is_before)                                                             \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

// The qsort order that sorted_rank() expects.
int compare_leading_key(const void *a, const void *b);
