// One ELF file, in its own addresses. It never changes once open, so all threads share it.
#pragma once

#include <sys/stat.h>

#include "resolve/arch/arch.h"
#include "resolve/base/error.h"
#include "resolve/base/file.h"
#include "resolve/image/build_id.h"

// A PT_LOAD.
struct segment {
	struct link_addr start;
	uint64_t memory_size;
	uint64_t offset;
	uint64_t file_size;
	bool executable;
	bool writable;
};

struct image {
	char *path; // As the target sees it.
	const char *name; // The last part of @path.
	struct file_view view; // Where @path and its debug files are. The descriptor is borrowed.
	int fd;
	struct stat status;
	struct bytes bytes;

	const struct arch *arch;
	struct segment *segments; // A vector, never empty.
	struct link_addr entry;
	struct build_id build_id;
	struct link_addr build_id_at; // 0 if no segment loads it.
	struct link_addr eh_frame_hdr; // 0 if there is none.
};

// Takes @fd, also on failure. An error's message gives only the cause.
struct error *image_open(int fd, const char *path, struct file_view view, struct image **ret);
void image_destroy(struct image *image);

// A handle on the image's own bytes, for one thread, which ends it. It must change no header.
Elf *image_begin_elf(const struct image *image);

// False once the file has been truncated or written to, after which nothing read from it counts.
bool image_intact(const struct image *image);

const struct segment *image_segment_at(const struct image *image, struct link_addr address);

// The file's bytes from @address to the end of its segment. Empty if there are none.
struct bytes image_bytes_at(const struct image *image, struct link_addr address);

// Copy exactly @size bytes.
bool image_read(const struct image *image, struct link_addr address, void *buffer, size_t size);

// The whole executable segment around @address. Empty if there is none.
struct code image_code_around(const struct image *image, struct link_addr address);

// Whether the byte at @address is the last one of a call instruction.
bool image_ends_call(const struct image *image, struct link_addr address);
