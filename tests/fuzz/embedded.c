#include "resolve/image/embedded.h"

#include "tests/fuzz/fuzz.h"

#define PAGE 4096
#define HEAD 64 // Of the input: what precedes the embedded file, where a zip header would be.

FUZZ(input)
{
	int fd = memfd_create("input", 0);
	ssize_t written = pwrite(fd, input->bytes.data, input->bytes.size, PAGE - HEAD);
	assert(written == (ssize_t)input->bytes.size);
	struct embedded found = embedded_open(fd, "/input", OWN_VIEW, 0, PAGE);
	if (found.image)
		assert(found.offset == PAGE && strchr("!@", found.suffix[0]) &&
		       found.image->bytes.size <= input->bytes.size - HEAD);
	image_destroy(found.image);
	close(fd);
}
