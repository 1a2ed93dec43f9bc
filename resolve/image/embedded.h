// A library that is stored inside a larger file, such as an APK, and mapped from there.
#pragma once

#include "resolve/image/image.h"

#define EMBEDDED_MAX (UINT64_C(1) << 30)

struct embedded {
	struct image *image; // A copy, which the caller owns. NULL if there is none.
	uint64_t offset;
	const char *suffix; // Ends the image's path: "!NAME" in a zip file, and else "@0xOFFSET".
};

// The ELF file that starts at the last page of @fd to have an ELF header, from the offset @highest
// down to @lowest. @fd stays the caller's.
struct embedded embedded_open(int fd, const char *path, struct file_view view, uint64_t lowest,
			      uint64_t highest);

// A copy of the vector @segments, which the caller frees, as if their file began at @offset.
struct segment *embedded_segments(const struct segment *segments, uint64_t offset);
