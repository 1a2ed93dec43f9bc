#include "sampler/target/binder.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/remote.h"
#include "resolve/base/scoped.h"
#include "resolve/base/strings.h"
#include "resolve/image/embedded.h"
#include "resolve/space/bias.h"
#include "resolve/space/memory_image.h"
#include "sampler/target/procfs.h"

// How far before its code the header of an embedded library is sought. JIT compilers map shared
// memory in many pieces, so there the search must be short.
#define EMBEDDED_REACH (UINT64_C(256) << 20)
#define EMBEDDED_REACH_SHARED (UINT64_C(256) << 10)
#define MAX_AUXV_BYTES 1024

struct binding {
	struct proc_handle *proc;
	struct catalog *catalog;
	const struct space *space;
	const struct mapping *mapping;
	struct module *module;
	const char *inner_path; // In the target's root.
	const char *problem; // What is wrong with the mapped file itself.
	const char *obstacle; // Why it could not be opened, if that is worth telling.
	bool replaced; // Another file is at the path.
};

enum proof {
	PROOF_INODE, // It must be the very file.
	PROOF_CONTENTS, // A copy of the same build will do.
	PROOF_NONE,
};

static bool is_mapped_inode(const struct binding *binding, const struct stat *status)
{
	return status->st_ino == binding->mapping->inode &&
	       status->st_dev == binding->mapping->device;
}

// Once its process has gone, a file can be rewritten, or its inode number given to another.
static bool may_have_changed(const struct mapping *mapping, const struct stat *status)
{
	if (!mapping->reported_at)
		return false;
	// Files are stamped by the coarse clock, which lags by a tick of up to 10 ms.
	int64_t changed_at = status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec;
	return clock_read(CLOCK_REALTIME) - changed_at <
	       clock_now() - mapping->reported_at + 10 * MILLISECOND;
}

static bool is_mapped_file(const struct binding *binding, const struct image *image,
			   const struct stat *origin, uint64_t bias)
{
	const struct mapping *mapping = binding->mapping;
	bool settled = !may_have_changed(mapping, origin);
	if (settled && is_mapped_inode(binding, origin))
		return true;
	enum memory_match match = space_match_build_id(binding->space, image, bias);
	if (match != MEMORY_UNKNOWN)
		return match == MEMORY_MATCHES;
	// Equal code alone would not do: two builds can differ in nothing but their names.
	if (origin->st_ino != mapping->inode)
		return false;
	match = space_match_code(binding->space, image, bias, mapping->start, mapping->end);
	// Overlayfs and btrfs show another device in maps than in stat, where it is no real one.
	return match == MEMORY_MATCHES ||
	       (match == MEMORY_UNKNOWN && settled && !major(origin->st_dev));
}

static bool try_embedded(struct binding *binding, int fd, const struct stat *origin)
{
	const struct mapping *mapping = binding->mapping;
	struct module *module = binding->module;
	uint64_t reach =
		maps_is_shared_memory(mapping->path) ? EMBEDDED_REACH_SHARED : EMBEDDED_REACH;
	struct embedded found =
		embedded_open(fd, binding->inner_path, binding->proc->view,
			      mapping->offset - MIN(reach, mapping->offset), mapping->offset);
	if (!found.image)
		return false;
	struct segment *segments = embedded_segments(found.image->segments, found.offset);
	uint64_t bias;
	bool fits = bias_maps_code(mapping, segments) &&
		    bias_find(space_maps(binding->space), mapping, segments, &bias) &&
		    is_mapped_file(binding, found.image, origin, bias);
	arrfree(segments);
	if (!fits) {
		image_destroy(found.image);
		return false;
	}
	module->path = strings_format(catalog_strings(binding->catalog), "%s%s", module->path,
				      found.suffix);
	module->image = catalog_add_image(binding->catalog, found.image);
	module->bias = bias;
	return true;
}

// Takes @file, and the errno that came with it.
static bool try_file(struct binding *binding, struct found_file file, enum proof proof)
{
	SCOPED(close_fd) int fd = file.fd;
	bool timed_out = fd < 0 && errno == ETIMEDOUT;
	if (timed_out || (fd < 0 && (errno == EFBIG || errno == ETIME || errno == EMFILE)))
		binding->obstacle = file_explain(errno);
	// A filesystem that did not even tell its device is not remembered under it.
	if (timed_out || remote_is_silent(binding->mapping->device))
		proc_handle_distrust(binding->proc, space_maps(binding->space),
				     binding->mapping->device);
	bool same_file = proof == PROOF_NONE || is_mapped_inode(binding, &file.origin);
	if (fd < 0 || (proof == PROOF_INODE && !same_file))
		return false;
	struct image *opened = NULL;
	const struct image *image = catalog_find_image(binding->catalog, fd, binding->inner_path);
	struct error *error = image ? NULL
				    : image_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), binding->inner_path,
						 binding->proc->view, &opened);
	if (error && same_file && !binding->problem)
		binding->problem = strings_add(catalog_strings(binding->catalog), error->message);
	error_destroy(error);
	image = image ? image : opened;
	// The outer file may be a program too, with the library among its data or after its end.
	if (binding->mapping->executable &&
	    !(image && bias_maps_code(binding->mapping, image->segments)) &&
	    try_embedded(binding, fd, &file.origin)) {
		image_destroy(opened);
		return true;
	}

	uint64_t bias;
	bool placed = image && bias_find(space_maps(binding->space), binding->mapping,
					 image->segments, &bias);
	if (image && !placed && same_file)
		binding->problem = "mapped in a way that fits none of its segments";
	if (!placed ||
	    !(proof == PROOF_NONE || is_mapped_file(binding, image, &file.origin, bias))) {
		binding->replaced |= !same_file || placed;
		image_destroy(opened);
		return false;
	}
	binding->module->image = opened ? catalog_add_image(binding->catalog, opened) : image;
	binding->module->bias = bias;
	return true;
}

// A target can forge a build ID in its memory, so that shows no file which its user cannot read.
static bool try_root(struct binding *binding, int root_fd, const char *path)
{
	struct found_file file =
		file_find((struct file_view){ root_fd, binding->proc->view.user }, path);
	if (file.fd >= 0 || errno != EACCES)
		return try_file(binding, file, PROOF_CONTENTS);
	return try_file(binding, file_find((struct file_view){ root_fd, OWN_VIEW.user }, path),
			PROOF_INODE);
}

static bool try_path(struct binding *binding)
{
	return try_root(binding, binding->proc->view.root_fd, binding->inner_path) ||
	       try_root(binding, OWN_VIEW.root_fd, binding->module->path);
}

static bool try_link_if_same(struct binding *binding, const char *name, const char *shown_path)
{
	SCOPED(free_pointer) char *target = proc_handle_read_link(binding->proc, name);
	return target && strcmp(target, shown_path) == 0 &&
	       try_file(binding, file_follow_link(binding->proc->dir_fd, name), PROOF_CONTENTS);
}

// Opening map_files takes privileges; the executable and the open descriptors do not.
static bool try_links(struct binding *binding, const char *shown_path)
{
	const struct mapping *mapping = binding->mapping;
	if (try_link_if_same(binding, proc_handle_map_file(mapping->start, mapping->end).text,
			     shown_path) ||
	    try_link_if_same(binding, "exe", shown_path))
		return true;
	pid_t *fds = procfs_list(binding->proc->dir_fd, "fd");
	bool found = false;
	for (ptrdiff_t i = 0; i < arrlen(fds) && !found; i++) {
		char name[24];
		snprintf(name, sizeof(name), "fd/%d", fds[i]);
		found = try_link_if_same(binding, name, shown_path);
	}
	arrfree(fds);
	return found;
}

static bool try_memory(struct binding *binding)
{
	struct found_file copy = { .fd = memory_image_copy(binding->space, binding->mapping) };
	return copy.fd >= 0 && try_file(binding, copy, PROOF_NONE);
}

static void use_path(struct binding *binding, const char *path, size_t length)
{
	const char *prefix = binding->proc->root_prefix;
	path = binding->module->path =
		strings_add_bytes(catalog_strings(binding->catalog), path, length);
	binding->inner_path = string_starts_with(path, prefix) && path[strlen(prefix)] == '/'
				      ? path + strlen(prefix)
				      : path;
}

// maps prints a newline as \012, and a literal "\012" too. The link has the true bytes.
static char *true_path(const struct binding *binding)
{
	const struct mapping *mapping = binding->mapping;
	char *path = strstr(mapping->path, "\\012")
			     ? proc_handle_read_link(
				       binding->proc,
				       proc_handle_map_file(mapping->start, mapping->end).text)
			     : NULL;
	return path ? path : xstrdup(mapping->path);
}

static bool bind_file(struct binding *binding)
{
	struct module *module = binding->module;
	struct strings *pool = catalog_strings(binding->catalog);
	SCOPED(free_pointer) char *shown = true_path(binding);
	size_t length = strlen(shown);
	use_path(binding, shown, length);
	// A file may really be called "x (deleted)", so that is tried first.
	if (try_path(binding))
		return true;
	bool deleted = maps_path_length(shown) < length;
	if (deleted) {
		use_path(binding, shown, maps_path_length(shown));
		if (try_path(binding))
			return true;
	}
	const char *state = string_starts_with(shown, "/memfd:") ? "run from a memfd"
			    : binding->obstacle
				    ? strings_format(pool, "the file %s", binding->obstacle)
			    : binding->replaced ? "replaced on disk"
			    : deleted		? "deleted"
						: "out of reach";
	if (try_links(binding, shown))
		module->note = strings_format(pool, "%s; read the running copy", state);
	else if (try_memory(binding))
		module->note = strings_format(
			pool, "%s; read from memory, which has only exported names", state);
	else
		module->note = strings_format(pool, "%s; addresses are file offsets",
					      binding->problem ? binding->problem : state);
	return module->image || !maps_is_shared_memory(shown);
}

bool binder_bind(struct proc_handle *proc, struct catalog *catalog, const struct space *space,
		 const struct mapping *mapping, struct module *ret)
{
	*ret = (struct module){ .bias = mapping->start.v - mapping->offset, .path = mapping->path };
	struct binding binding = { .proc = proc,
				   .catalog = catalog,
				   .space = space,
				   .mapping = mapping,
				   .module = ret,
				   .inner_path = mapping->path };
	if (mapping->inode)
		return bind_file(&binding);
	if (!image_name_is_vdso(mapping->path))
		return false;
	ret->path = VDSO_NAME;
	if (!try_memory(&binding))
		ret->note = "its memory could not be read";
	return true;
}

// Where the program started, as the kernel told the process; or 0.
static uint64_t read_entry(const struct proc_handle *proc, const struct arch *arch)
{
	uint8_t vector[MAX_AUXV_BYTES];
	SCOPED(close_fd) int fd = openat(proc->dir_fd, "auxv", O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, vector, sizeof(vector));
	struct cursor cursor =
		cursor_at((struct bytes){ vector, (size_t)MAX(size, 0) }, 0, arch->big_endian);
	for (uint64_t type; (type = cursor_uint(&cursor, arch->word_size));) {
		uint64_t value = cursor_uint(&cursor, arch->word_size);
		if (type == AT_ENTRY)
			return value;
	}
	return 0;
}

bool binder_bind_program(struct proc_handle *proc, struct catalog *catalog, struct module *ret)
{
	SCOPED(free_pointer) char *path = proc_handle_read_link(proc, "exe");
	SCOPED(close_fd) int fd = path ? file_follow_link(proc->dir_fd, "exe").fd : -1;
	if (fd < 0)
		return false;
	struct binding binding = { .proc = proc, .catalog = catalog, .module = ret };
	use_path(&binding, path, maps_path_length(path));
	struct image *opened = NULL;
	ret->image = catalog_find_image(catalog, fd, binding.inner_path);
	if (!ret->image)
		error_destroy(image_open(take_fd(&fd), binding.inner_path, proc->view, &opened));
	if (opened)
		ret->image = catalog_add_image(catalog, opened);
	uint64_t entry = ret->image ? read_entry(proc, ret->image->arch) : 0;
	if (entry)
		ret->bias = entry - ret->image->entry.v;
	return entry;
}
