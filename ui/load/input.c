#include "ui/load/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "resolve/base/scoped.h"
#include "sampler/saved/blocks.h"
#include "ui/report/dump/dump.h"

#define REMEDY "give a saved dump or recording"

struct error *input_failure(const struct input *input)
{
	int code = Z_ERRNO;
	if (input->stream)
		gzerror(input->stream, &code);
	return error_new(EIO, "cannot read %s: %s; " REMEDY, input->name,
			 code == Z_ERRNO ? strerror(errno) : "its gzipped data is damaged");
}

struct error *input_open(const char *path, struct input *ret)
{
	bool piped = strcmp(path, "-") == 0;
	*ret = (struct input){ .name = piped ? "standard input" : path,
			       .fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					   : open64(path, O_RDONLY | O_CLOEXEC) };
	ret->stream = ret->fd < 0 ? NULL : gzdopen(ret->fd, "r");
	int count = ret->stream ? gzread(ret->stream, ret->start, sizeof(ret->start)) : -1;
	if (count < 0)
		return input_failure(ret);
	ret->start_size = (size_t)count;
	return NULL;
}

void input_close(struct input *input)
{
	if (input->stream)
		gzclose(TAKE(input->stream));
}

bool input_is_recording(const struct input *input)
{
	return signature_is_near((struct bytes){ input->start, input->start_size });
}

bool input_is_dump(const struct input *input)
{
	return memmem(input->start, input->start_size, DUMP_FORMAT, strlen(DUMP_FORMAT));
}

bool input_is_named_as_recording(const struct input *input)
{
	return strcmp(strrchr(input->name, '.') ?: "", RECORDING_EXTENSION) == 0;
}

static struct error *copy_all(struct input *input, int copy)
{
	uint8_t chunk[65536];
	memcpy(chunk, input->start, input->start_size);
	size_t size = 0;
	for (int count = (int)input->start_size; count;
	     count = gzread(input->stream, chunk, sizeof(chunk))) {
		if (count < 0)
			return input_failure(input);
		size += (size_t)count;
		if (size > (size_t)INPUT_MAX_COPY_MIB << 20)
			return error_new(EFBIG,
					 "%s is larger than %d MiB, the limit for a recording that "
					 "is piped or gzipped; load it from a plain file",
					 input->name, INPUT_MAX_COPY_MIB);
		if (write(copy, chunk, (size_t)count) != count)
			return error_new(
				errno, "cannot copy %s into memory: %m; load it from a plain file",
				input->name);
	}
	return NULL;
}

struct error *input_make_seekable(struct input *input, int *ret)
{
	struct stat64 status;
	bool is_plain = gzdirect(input->stream) && fstat64(input->fd, &status) == 0 &&
			S_ISREG(status.st_mode);
	SCOPED(close_fd)
	int fd = is_plain ? fcntl(input->fd, F_DUPFD_CLOEXEC, 0)
			  : memfd_create("recording", MFD_CLOEXEC);
	if (fd < 0)
		return error_new(errno, "cannot read %s: %m; raise ulimit -n", input->name);
	struct error *error = is_plain ? NULL : copy_all(input, fd);
	if (!error)
		*ret = take_fd(&fd);
	return error;
}
