// One ELF file, in its own addresses. All threads share it: its identity never changes, and its
// file stays open for as long as anyone holds it.
#pragma once

#include <stdatomic.h>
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

// What one reader has parsed of an open file. It is destroyed when the file is closed.
struct image_tables {
	void *data;
	void (*destroy)(void *data);
};

// The part of an image that changes.
struct image_use {
	atomic_int holds; // Negative once the file is closed.
	atomic_int references; // To its identity, beside its owner's.
	_Atomic int64_t dropped_at, naming_cost;
	atomic_bool symbols_suffice; // It only runs or serves a script, whose lines are the ones
				     // that count.
	struct image_tables unwinding, naming;
};

struct image {
	// These four are valid only while the file is open.
	int fd;
	struct stat status;
	struct bytes bytes;
	struct file_view view; // Where @path and its debug files are.

	struct image_use *use;
	char *path; // As the target sees it.
	const char *name; // The last part of @path.
	int64_t modified_at; // In seconds since 1970.
	bool in_other_root;
	bool is_forgotten; // Its cache is about to destroy it.
	bool has_sections; // A copy of what a process has loaded lacks them.
	const struct arch *arch;
	struct segment *segments; // A vector, never empty.
	struct link_addr entry;
	struct build_id build_id;
	struct link_addr build_id_at; // 0 if no segment loads it.
	struct link_addr eh_frame_hdr, dynamic; // 0 if there is none.
};

// For those who use libelf, or map a file, before they open an image.
void image_prepare_libelf(void);

// Takes @fd, also on failure. An error's message gives only the cause.
struct error *image_open(int fd, const char *path, struct file_view view, struct image **ret);

// For an image that is known only from a recording. The caller fills in its identity.
struct image *image_create_closed(const char *path);

// For its owner. It closes the file, but the identity lasts until the last reference is gone.
void image_destroy(struct image *image);

// For whatever may point to it after its file is closed. Any thread may call these, also with NULL.
const struct image *image_refer(const struct image *image);
void image_unrefer(const struct image *image);

// Keep the file open until image_drop(), from any thread. False if it is closed, or @image is NULL.
bool image_hold(const struct image *image);
void image_drop(const struct image *image);

// For the image's cache. The first fails if the file is held. The second takes @copy.
bool image_try_close(struct image *image);
void image_reopen(struct image *image, struct image *copy);

// The caller closes its descriptor. Once the file is closed, our own root stands in for another.
struct file_view image_copy_view(const struct image *image);

// A handle on the image's own bytes, for one thread, which ends it. It must change no header.
Elf *image_begin_elf(const struct image *image);

#define VDSO_NAME "[vdso]" // The kernel's, and so that of its image.

static inline bool image_name_is_vdso(const char *name)
{
	return strcmp(name, VDSO_NAME) == 0;
}

// As in the kernel's maps, memory that is no file has a name in brackets.
static inline bool image_name_is_file(const char *name)
{
	return name[0] != '[';
}

// Whether a file of this @name is glibc or musl.
bool image_name_is_libc(const char *name);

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

// An image that was copied from memory has zeros for code that could not be read.
bool image_lacks_code_at(const struct image *image, struct link_addr address);
