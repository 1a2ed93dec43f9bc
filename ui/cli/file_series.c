#include "ui/cli/file_series.h"

#include <fcntl.h>
#include <limits.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"
#include "ui/report/profile/formats.h"

// Empty if it is too long.
static char *format_name(const char *pattern, int64_t time)
{
	char name[PATH_MAX];
	struct tm local;
	localtime_r(&(time_t){ (time_t)(time / SECOND) }, &local);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	return xstrndup(name, strftime(name, sizeof(name), pattern, &local));
#pragma GCC diagnostic pop
}

// Only those that the time names, such as one for each day. A failure shows when the file is made.
static void make_directories(const char *pattern, char *name)
{
	size_t fixed = MIN(strcspn(pattern, "%"), strlen(name));
	for (char *slash = name + fixed; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(name, 0777);
	}
}

// The number goes before the extension, which tells the format.
static char *number_name(const char *name, unsigned number)
{
	if (number == 1)
		return xstrdup(name);
	const struct profile_format *format;
	error_destroy(format_by_extension(name, &format));
	const char *extension =
		format->name ? strcasestr(lbasename(name), format->extension) : NULL;
	extension = extension ?: strrchr(lbasename(name), '.') ?: strchr(name, '\0');
	return xasprintf("%.*s_%u%s", (int)(extension - name), name, number, extension);
}

// The first name that is free, after the one with *@number.
static char *find_free_name(const char *name, unsigned *number)
{
	for (;;) {
		SCOPED(free_pointer) char *path = number_name(name, ++*number);
		if (lstat(path, &(struct stat){ 0 }) < 0)
			return TAKE(path);
	}
}

struct error *file_series_open(const char *pattern, size_t keep, struct file_series *ret)
{
	*ret = (struct file_series){ .pattern = pattern, .keep = keep, .fd = -1 };
	SCOPED(free_pointer) char *name = format_name(pattern, clock_read(CLOCK_REALTIME));
	struct stat status;
	if (!*name || (stat(name, &status) == 0 && !S_ISREG(status.st_mode)) || !*lbasename(name) ||
	    strncmp(name, "/dev/std", 8) == 0)
		return error_new(EINVAL,
				 "--every cannot make files called '%s'; give -o a name such as "
				 "%%F-%%H%%M%%S.livestack",
				 pattern);
	make_directories(pattern, name);
	SCOPED(free_pointer) char *path = find_free_name(name, &(unsigned){ 0 });
	SCOPED(output_release) struct output trial;
	struct error *error = output_prepare(path, &trial);
	ret->mode = trial.mode;
	return error;
}

void file_series_next(struct file_series *series, int64_t time)
{
	SCOPED(free_pointer) char *previous = series->name;
	series->name = format_name(series->pattern, time);
	if (!previous || strcmp(previous, series->name) != 0)
		series->repeats = 0;
	make_directories(series->pattern, series->name);
	char *path = find_free_name(series->name, &series->repeats);
	series->output = (struct output){ .name = path, .path = path, .mode = series->mode };
}

// An inode's number alone may have passed to another file.
static bool is_as_left(const struct series_file *file)
{
	const struct stat *left = &file->status;
	struct stat now;
	return lstat(file->path, &now) == 0 && now.st_dev == left->st_dev &&
	       now.st_ino == left->st_ino && now.st_size == left->st_size &&
	       now.st_mtim.tv_sec == left->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == left->st_mtim.tv_nsec;
}

static void trim(struct file_series *series, size_t count)
{
	while (arrlenu(series->files) > count) {
		struct series_file *oldest = &series->files[0];
		if (is_as_left(oldest) && unlink(oldest->path) < 0)
			message("cannot delete %s: %m; delete it yourself", oldest->path);
		free(oldest->path);
		arrdel(series->files, 0);
	}
}

void file_series_update(struct file_series *series)
{
	const struct output *output = &series->output;
	if (!series->keep || !output->stream)
		return;
	if (series->fd < 0)
		series->fd = fcntl(fileno(output->stream), F_DUPFD_CLOEXEC, 0);
	if (!output->temporary)
		trim(series, series->keep - 1);
}

void file_series_end_file(struct file_series *series, bool is_whole)
{
	struct series_file file = { .path = xstrdup(series->output.path) };
	output_release(&series->output);
	if (series->fd >= 0 && fstat(series->fd, &file.status) == 0 && file.status.st_nlink)
		arrput(series->files, file);
	else
		free(file.path);
	close_fd(&series->fd);
	if (series->keep)
		trim(series, is_whole ? series->keep : MAX(series->keep - 1, 1));
}

void file_series_release(struct file_series *series)
{
	output_release(&series->output);
	close_fd(&series->fd);
	vec_each(file, series->files)
		free(file->path);
	arrfree(series->files);
	free(series->name);
}
