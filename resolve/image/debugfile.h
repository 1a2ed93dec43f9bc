// Finds separate debug files. A file is used only if its build ID, or else its CRC, matches.
#pragma once

#include "resolve/image/debuginfod.h"
#include "resolve/image/image.h"

struct debug_search {
	const char **dirs; // A vector, searched before the usual places.
	struct debuginfod *server; // NULL to stay local.
	bool with_variables; // Their locations will be read too.
	bool use_cache; // Keep inflated sections on disk.
};

struct debug_link {
	const char *name; // NULL if there is no link.
	uint32_t crc;
};

struct debugfile {
	int fd; // -1 if none was found.
	struct file_view view; // Where @path is.
	char *path;
	char *problem; // Why none was found, if there is more to say than that.
};

// The caller owns all that the results hold.
struct debugfile debugfile_find(const struct debug_search *search, const struct image *image,
				struct debug_link link);

// The supplementary (dwz) file that the DWARF in @debug, or else in @image, refers to as @name.
struct debugfile debugfile_find_supplement(const struct debug_search *search,
					   const struct image *image, const struct debugfile *debug,
					   const char *name, const struct build_id *id);
