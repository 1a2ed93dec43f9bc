// The images and sites that recordings define, with their names. Files share those of one build.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/saved/schema.h"

struct saved_image {
	struct image *image; // It has no open file.
	struct names_status names;
	struct site **sites; // A vector. Those that are not marked as queued were never named.
	char *key;
	UT_hash_handle hh;
};

// Zero-initialise it. A profile's sites point into it, so it must outlast the profile.
struct saved_sites {
	struct strings strings;
	struct saved_image *images; // A hash map.
	struct saved_site_entry *entries; // The same.
};

// What the numbers of one file stand for. Each is a vector. Zero-initialise it.
struct site_numbers {
	const char **strings;
	struct saved_image **images;
	struct site **sites;
};

// Take a file's block of sites. False if it is not valid. Every site has a naming afterwards.
bool saved_sites_read(struct saved_sites *sites, struct site_numbers *numbers,
		      struct cursor message);

// The site of that @number, or NULL.
static inline struct site *site_numbers_find(const struct site_numbers *numbers, uint64_t number)
{
	return number && number <= arrlenu(numbers->sites) ? numbers->sites[number - 1] : NULL;
}

void site_numbers_release(struct site_numbers *numbers);
void saved_sites_release(struct saved_sites *sites);
