#include "ui/cli/output.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

#define MAX_LINKS 40 // In a row, as the kernel allows.

static struct error *cannot_write(const struct output *output, int code)
{
	const char *remedy = code == ENOSPC || code == EDQUOT
				     ? "free some space, or choose another place with -o"
			     : code == ENOENT ? "create its directory first"
					      : "choose another place with -o";
	return error_new(code, "cannot write %s: %s; %s",
			 output->name ? output->name : "to standard output", strerror(code),
			 remedy);
}

static char *_Atomic unfinished; // The latest temporary file, for output_abandon().

static void forget_temporary(struct output *output)
{
	char *path = output->temporary;
	atomic_compare_exchange_strong(&unfinished, &path, NULL);
	free(TAKE(output->temporary));
}

static void discard_temporary(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	output->stream = NULL;
	if (output->temporary)
		unlink(output->temporary);
	forget_temporary(output);
}

void output_abandon(void)
{
	const char *path = unfinished;
	if (path)
		unlink(path);
}

struct error *output_begin(struct output *output)
{
	if (!output->path)
		return NULL;
	int length = (int)(lbasename(output->path) - output->path);
	SCOPED(free_pointer) char *path = xasprintf("%.*s.livestack-XXXXXX", length, output->path);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return cannot_write(output, errno);
	fchmod(fd, output->mode);
	unfinished = output->temporary = TAKE(path);
	output->stream = fdopen(fd, "w");
	return output->stream ? NULL : cannot_write(output, errno);
}

// The umask can only be read by setting it, which briefly affects all threads.
static mode_t mode_of_new_file(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

// Unlike realpath(), this also follows a link to a file that does not exist yet.
static char *follow_links(const char *name)
{
	char *path = xstrdup(name);
	for (int hops = 0; hops < MAX_LINKS; hops++) {
		SCOPED(free_pointer) char *target = procfs_read_link(AT_FDCWD, path);
		if (!target)
			break;
		SCOPED(free_pointer) char *link = path;
		path = xasprintf("%.*s%s", *target == '/' ? 0 : (int)(lbasename(link) - link), link,
				 target);
	}
	return path;
}

struct error *output_prepare(const char *name, struct output *ret)
{
	*ret = (struct output){ .stream = stdout };
	if (!name || strcmp(name, "-") == 0)
		return NULL;
	*ret = (struct output){ .name = name };
	struct stat status;
	bool exists = stat(name, &status) == 0;
	if (!exists && (errno != ENOENT || !name[0]))
		return cannot_write(ret, errno);
	// /dev/stdout may lead to a regular file, which a shell has opened for us.
	if (exists && (!S_ISREG(status.st_mode) || strncmp(name, "/dev/std", 8) == 0 ||
		       strncmp(name, "/dev/fd/", 8) == 0)) {
		ret->stream = fopen(name, "ae");
		return ret->stream ? NULL : cannot_write(ret, errno);
	}
	if (exists && faccessat(AT_FDCWD, name, W_OK, AT_EACCESS) < 0)
		return cannot_write(ret, errno);
	ret->path = follow_links(name);
	ret->mode = exists ? status.st_mode & 0777 : mode_of_new_file();
	struct error *error = output_begin(ret);
	discard_temporary(ret);
	return error;
}

struct error *output_publish(struct output *output)
{
	if (fflush(output->stream) != 0 || ferror(output->stream) ||
	    (output->temporary && rename(output->temporary, output->path) != 0))
		return cannot_write(output, errno);
	forget_temporary(output);
	return NULL;
}

struct error *output_commit(struct output *output)
{
	bool written = fflush(output->stream) == 0 && !ferror(output->stream);
	if (written && output->temporary)
		written = fclose(TAKE(output->stream)) == 0 &&
			  rename(output->temporary, output->path) == 0;
	if (written) {
		forget_temporary(output);
		return NULL;
	}
	struct error *error = cannot_write(output, errno);
	// Now, since a command that leaves a thread behind exits without releasing its output.
	if (output->temporary)
		discard_temporary(output);
	return error;
}

void output_release(struct output *output)
{
	discard_temporary(output);
	free(TAKE(output->path));
}
