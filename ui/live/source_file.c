#include "ui/live/source_file.h"

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"

#define MAX_SUFFIXES 16
#define BRIEF_WAIT (10 * MILLISECOND)

static bool read_lines(int fd, struct lines *lines)
{
	char chunk[16384];
	for (ssize_t size; (size = read(fd, chunk, sizeof(chunk) - 1)) != 0;) {
		if (size < 0 || arrlenu(lines->bytes) > SOURCE_MAX_BYTES) {
			lines_release(lines);
			return false;
		}
		chunk[size] = '\0';
		const char *start = lines->bytes ? chunk : string_skip_byte_order_mark(chunk);
		lines_append(lines, start, (size_t)(chunk + size - start));
	}
	return true;
}

static void note_obstacle(struct source_file *file, const char *path, const char *clause)
{
	if (clause && !file->obstacle)
		file->obstacle = xasprintf("%s %s", path, clause);
}

static char *from_here(const char *path)
{
	SCOPED(free_pointer) char *here = lrealpath(".");
	size_t length = strlen(here);
	bool below = strncmp(path, here, length) == 0 && path[length] == '/';
	return xstrdup(below ? path + length + 1 : path);
}

static bool try_path(struct source_file *file, struct file_view view, const char *path)
{
	struct found_file found = file_find(view, path);
	SCOPED(close_fd) int fd = found.fd;
	if (fd < 0) {
		note_obstacle(file, path,
			      errno == EACCES ? "is closed to the target's user"
					      : file_explain(errno));
	} else if (found.origin.st_size > SOURCE_MAX_BYTES) {
		note_obstacle(file, path, "is larger than 16 MiB");
	} else if (!read_lines(fd, &file->lines)) {
		note_obstacle(file, path, "cannot be read to its end");
	} else {
		const struct image *image = file->line->site->image;
		file->path = from_here(path);
		file->newer = image && found.origin.st_mtime > image->modified_at;
	}
	return file->path;
}

// For a tree that was built elsewhere: /build/x/src/a.c may be x/src/a.c, src/a.c or a.c here.
static bool try_directory(struct source_file *file, struct user user, const char *name)
{
	SCOPED(free_pointer) char *directory = lrealpath(name);
	file->searched = reconcat(file->searched, file->searched ? file->searched : "",
				  file->searched ? ", " : "", directory, NULL);
	const char *suffix = file->line->file;
	for (int i = 0; suffix && i < MAX_SUFFIXES; i++, suffix = strchr(suffix, '/')) {
		suffix += strspn(suffix, "/");
		SCOPED(free_pointer) char *path = xasprintf("%s/%s", directory, suffix);
		bool climbs = strncmp(suffix, "./", 2) == 0 || strncmp(suffix, "../", 3) == 0;
		// The C library's read.c is not the one of the project that the user is in.
		bool bare = !strchr(suffix, '/') && file->line->layer != LAYER_PROGRAM;
		if (!climbs && !bare && try_path(file, (struct file_view){ -1, user }, path))
			return true;
	}
	return false;
}

static void load(void *context)
{
	struct source_file *file = context;
	const char *recorded = file->line->file;
	struct file_view view = image_copy_view(file->origin);
	SCOPED(close_fd) int root_fd __attribute__((unused)) = view.root_fd;
	if (recorded[0] == '/' && (try_path(file, view, recorded) ||
				   try_path(file, (struct file_view){ -1, view.user }, recorded)))
		return;
	file->moved = try_directory(file, view.user, ".");
	vec_each(directory, file->directories)
		file->moved = file->moved || try_directory(file, view.user, *directory);
}

void source_cache_clear(struct source_cache *cache)
{
	if (cache->job.running)
		return;
	struct source_file *file = &cache->file;
	free(file->path);
	lines_release(&file->lines);
	free(file->searched);
	free(file->obstacle);
	*file = (struct source_file){ 0 };
}

// A script has no image, but the code that runs it has.
static const struct image *find_origin(const struct tally *tally, const struct site *site)
{
	for (size_t at = 0; !site->image && at < arrlenu(tally->charges); at++) {
		const struct stack *stack = tally->charges[at].stack;
		const struct image *outermost = NULL;
		bool holds = false;
		for (uint32_t i = 0; i < stack->depth; i++) {
			holds |= stack->sites[i] == site;
			outermost = stack->sites[i]->image ?: outermost;
		}
		if (holds && outermost)
			return outermost;
	}
	return site->image;
}

void source_cache_load(struct source_cache *cache, const struct place *line,
		       const struct tally *tally, const char *const *directories)
{
	if (!background_job_settle(&cache->job, 0))
		return;
	const struct place *kept = cache->file.line;
	if (kept && kept->site->image == line->site->image && strcmp(kept->file, line->file) == 0)
		return;
	source_cache_clear(cache);
	cache->file = (struct source_file){ .line = line,
					    .origin = find_origin(tally, line->site),
					    .directories = directories };
	background_job_start(&cache->job, load, &cache->file);
	background_job_finish(&cache->job, BRIEF_WAIT);
}
