#include "sampler/core/finder.h"

#include <fcntl.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/embedded.h"
#include "sampler/core/file_match.h"

struct search {
	const struct finder *finder;
	const struct wanted_file *wanted;
	struct module *module;
	struct strings *pool;
	const char *problem; // With the first file that was there.
};

static struct error *check_program(const char *path)
{
	int fd = file_open_regular(AT_FDCWD, path);
	if (fd < 0)
		return errno == EINVAL ? error_new(EINVAL, "--exe %s is not a regular file", path)
				       : error_new(errno, "cannot open --exe %s: %m", path);
	struct image *image = NULL;
	struct error *cause = image_open(fd, path, OWN_VIEW, &image);
	struct error *error =
		cause ? error_new(cause->code, "--exe %s is %s; give the program that dumped core",
				  path, cause->message)
		      : NULL;
	error_destroy(cause);
	image_destroy(image);
	return error;
}

struct error *finder_init(struct finder *finder, const struct core *core, struct catalog *catalog,
			  const struct core_paths *paths)
{
	*finder = (struct finder){ core, catalog, paths, OWN_VIEW };
	if (paths->sysroot) {
		int fd = open(paths->sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (fd < 0)
			return error_new(errno, "cannot open --sysroot %s: %m", paths->sysroot);
		finder->sysroot.root_fd = fd;
	}
	return paths->program ? check_program(paths->program) : NULL;
}

void finder_release(struct finder *finder)
{
	close_fd(&finder->sysroot.root_fd);
}

// How @image differs from what was loaded, or NULL if it does not.
static const char *find_difference(const struct search *search, const struct image *image,
				   uint64_t *bias)
{
	const struct wanted_file *wanted = search->wanted;
	const struct core *core = search->finder->core;
	if (image->arch != core->arch)
		return strings_format(search->pool, "it is built for %s", image->arch->name);
	if (wanted->build_id.size && !build_id_equal(&wanted->build_id, &image->build_id))
		return image->build_id.size ? strings_format(search->pool, "its build ID is %s",
							     build_id_format(&image->build_id).hex)
					    : "it has no build ID";
	if (!wanted->place(wanted->context, image, bias) ||
	    (!wanted->build_id.size && !file_match_holds(core, image, *bias)))
		return "it is laid out differently";
	return NULL;
}

static void reject(struct search *search, const char *shown, const char *verdict, const char *cause)
{
	if (!search->problem)
		search->problem = strings_format(search->pool, "%s %s: %s", shown, verdict, cause);
}

static const char *describe_match(const struct search *search, const char *shown)
{
	const char *doubt = search->wanted->build_id.size
				    ? NULL
				    : "the core has no build ID for it; matched by layout only";
	if (strcmp(shown, search->module->path) == 0)
		return doubt;
	return strings_format(search->pool, "read from %s%s%s", shown, doubt ? "; " : "",
			      doubt ? doubt : "");
}

// @shown is what the user would call @path in @view.
static bool try_file(struct search *search, struct file_view view, const char *path,
		     const char *shown)
{
	SCOPED(close_fd) int fd = file_open_in_view(view, path);
	if (fd < 0) {
		if (errno != ENOENT && errno != ENOTDIR)
			reject(search, shown, "cannot be read",
			       errno == EINVAL ? "it is not a regular file" : strerror(errno));
		return false;
	}
	uint64_t offset = search->wanted->offset;
	struct embedded inner = embedded_open(fd, path, view, offset, offset);
	struct image *image = inner.image;
	uint64_t bias = 0;
	struct error *error = image    ? NULL
			      : offset ? error_new(ENOEXEC, "without a library at that offset")
				       : image_open(take_fd(&fd), path, view, &image);
	const char *difference = error ? strings_format(search->pool, "it is %s", error->message)
				       : find_difference(search, image, &bias);
	error_destroy(error);
	if (difference) {
		reject(search, shown, "does not match the core", difference);
		image_destroy(image);
		return false;
	}
	struct module *module = search->module;
	module->note = describe_match(search, shown);
	if (inner.image)
		module->path = strings_format(search->pool, "%s%s", module->path, inner.suffix);
	module->image = catalog_add_image(search->finder->catalog, image);
	module->bias = bias;
	return true;
}

// The absolute path lets debug files be found beside the file, and under /usr/lib/debug.
static bool try_own(struct search *search, const char *path)
{
	SCOPED(free_pointer) char *absolute = lrealpath(path);
	return try_file(search, OWN_VIEW, absolute, path);
}

static bool try_in_sysroot(struct search *search, const char *path)
{
	const struct finder *finder = search->finder;
	if (!finder->paths->sysroot)
		return false;
	path = strings_format(search->pool, "/%s", path + (path[0] == '/'));
	return try_file(search, finder->sysroot, path,
			strings_format(search->pool, "%s%s", finder->paths->sysroot, path));
}

static bool try_beside(struct search *search, const char *neighbour, const char *name)
{
	return neighbour && try_own(search, strings_format(search->pool, "%.*s%s",
							   (int)(lbasename(neighbour) - neighbour),
							   neighbour, name));
}

static bool try_everywhere(struct search *search)
{
	const struct core_paths *paths = search->finder->paths;
	const char *path = search->module->path;
	const char *name = lbasename(path);
	if (search->wanted->is_program && paths->program)
		return try_own(search, paths->program);
	return try_in_sysroot(search, path) || try_own(search, path) ||
	       try_in_sysroot(search, name) || try_beside(search, paths->program, name) ||
	       try_beside(search, paths->core, name);
}

void finder_find(const struct finder *finder, const struct wanted_file *wanted,
		 struct module *module)
{
	struct strings *pool = catalog_strings(finder->catalog);
	struct search search = { finder, wanted, module, pool, NULL };
	module->path = strings_add_bytes(pool, wanted->path, maps_path_length(wanted->path));
	if (!try_everywhere(&search))
		module->note = strings_format(
			pool, "%s; %s", search.problem ? search.problem : "missing",
			wanted->is_program ? "give the program that ran with --exe"
					   : "give the files that it ran with under --sysroot");
}
