#include "ui/live/transcript.h"

#include <fcntl.h>
#include <termios.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/cli/message.h"

#define CHUNK_BYTES 4096
#define MAX_READS 64 // A program that prints without end must not keep us from the keyboard.

struct error *transcript_open(struct transcript *ret)
{
	*ret = (struct transcript){ .read_fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC |
							    O_NONBLOCK),
				    .write_fd = -1,
				    .lines.from_terminal = true };
	if (ret->read_fd >= 0 && unlockpt(ret->read_fd) == 0)
		ret->write_fd = open(ptsname(ret->read_fd), O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct termios modes;
	if (ret->write_fd < 0 || tcgetattr(ret->write_fd, &modes) < 0)
		return error_new(errno, "cannot make a terminal for the program's output: %m; "
					"mount /dev/pts, or use -o");
	modes.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(ret->write_fd, TCSANOW, &modes);
	return NULL;
}

bool transcript_read(struct transcript *transcript)
{
	struct lines *lines = &transcript->lines;
	int reads = 0;
	char chunk[CHUNK_BYTES];
	for (ssize_t size; transcript->read_fd >= 0 && reads < MAX_READS &&
			   (size = read(transcript->read_fd, chunk, sizeof(chunk))) > 0;
	     reads++)
		lines_append(lines, chunk, (size_t)size);
	if (arrlenu(lines->bytes) > 2 * TRANSCRIPT_MAX_BYTES) {
		transcript->dropped += arrlenu(lines->bytes) - TRANSCRIPT_MAX_BYTES;
		lines_keep_last(lines, TRANSCRIPT_MAX_BYTES);
	}
	return reads;
}

void transcript_close(struct transcript *transcript)
{
	transcript_read(transcript);
	const char *bytes = transcript->lines.bytes;
	if (transcript->dropped)
		message("the program printed more than is kept; here is the end of it");
	if (arrlen(bytes))
		fwrite(bytes, 1, arrlenu(bytes), stdout);
	fflush(stdout);
	lines_release(&transcript->lines);
	close_fd(&transcript->read_fd);
	close_fd(&transcript->write_fd);
}
