#include "resolve/image/embedded.h"

#include <gelf.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define SMALLEST_PAGE 4096
// A zip file's local header has a fixed part, then a name, then extra fields that serve as padding.
#define ZIP_HEADER 30
#define ZIP_LENGTHS 26
#define ZIP_REACH (ZIP_HEADER + 2 * UINT16_MAX)

// How much of @rest, which starts with an ELF header, belongs to that file.
static uint64_t measure(struct bytes rest)
{
	Elf *elf = elf_memory((char *)rest.data, rest.size);
	GElf_Ehdr header;
	uint64_t size = 0;
	if (gelf_getehdr(elf, &header))
		size = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
	GElf_Phdr segment;
	for (int i = 0; i < UINT16_MAX && gelf_getphdr(elf, i, &segment); i++)
		size = MAX(size, segment.p_offset + segment.p_filesz);
	GElf_Shdr section;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);) {
		if (section.sh_type != SHT_NOBITS)
			size = MAX(size, section.sh_offset + section.sh_size);
	}
	elf_end(elf);
	return MIN(size, rest.size);
}

// @before is all that precedes the embedded file.
static char *member_path(const char *path, struct bytes before)
{
	for (uint64_t back = ZIP_HEADER; back <= MIN(before.size, ZIP_REACH); back++) {
		const uint8_t *header = before.data + before.size - back;
		uint64_t name = load_uint(header + ZIP_LENGTHS, 2, false);
		uint64_t extra = load_uint(header + ZIP_LENGTHS + 2, 2, false);
		if (memcmp(header, "PK\3\4", 4) == 0 && name && ZIP_HEADER + name + extra == back)
			return xasprintf("%s!%.*s", path, (int)name, header + ZIP_HEADER);
	}
	return xasprintf("%s@0x%" PRIx64, path, (uint64_t)before.size);
}

// libdwfl reads only files that start at offset 0.
static int copy_out(int fd, uint64_t start, uint64_t size)
{
	SCOPED(close_fd) int copy = memfd_create("livestack-embedded", MFD_CLOEXEC);
	off_t offset = (off_t)start;
	return size <= EMBEDDED_MAX && sendfile(copy, fd, &offset, size) == (ssize_t)size
		       ? take_fd(&copy)
		       : -1;
}

static struct image *open_at(int fd, const char *path, struct file_view view, uint64_t start)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || (uint64_t)status.st_size <= start)
		return NULL;
	size_t size = (size_t)status.st_size;
	uint8_t *whole = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (whole == MAP_FAILED)
		return NULL;
	image_prepare_libelf();
	SCOPED(free_pointer) char *inner = member_path(path, (struct bytes){ whole, start });
	int copy = copy_out(fd, start, measure((struct bytes){ whole + start, size - start }));
	munmap(whole, size);
	struct image *image = NULL;
	if (copy >= 0)
		error_destroy(image_open(copy, inner, view, &image));
	return image;
}

struct embedded embedded_open(int fd, const char *path, struct file_view view, uint64_t lowest,
			      uint64_t highest)
{
	for (uint64_t at = highest; at >= MAX(lowest, SMALLEST_PAGE); at -= SMALLEST_PAGE) {
		char magic[SELFMAG];
		if (pread(fd, magic, sizeof(magic), (off_t)at) != sizeof(magic))
			break;
		if (memcmp(magic, ELFMAG, SELFMAG) != 0)
			continue;
		struct image *image = open_at(fd, path, view, at);
		return (struct embedded){ image, at, image ? image->path + strlen(path) : NULL };
	}
	return (struct embedded){ 0 };
}

struct segment *embedded_segments(const struct segment *segments, uint64_t offset)
{
	struct segment *moved = NULL;
	vec_each(segment, segments) {
		arrput(moved, *segment);
		arrlast(moved).offset += offset;
	}
	return moved;
}
