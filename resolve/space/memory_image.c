#include "resolve/space/memory_image.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"

#define HEADER_BYTES 4096
#define CHUNK_BYTES 65536
#define MAX_MAPPINGS_BACK 64

// The mapping that holds the ELF header: the lowest of the run that shows file offset 0.
static const struct mapping *find_head(const struct space *space, const struct mapping *mapping)
{
	const struct mapping *head = NULL;
	const struct mapping *at = mapping;
	for (int i = 0; at && i < MAX_MAPPINGS_BACK; i++) {
		bool same_file = mapping_same_file(at, mapping);
		if (head && (!same_file || at->offset))
			break;
		if (same_file && !at->offset)
			head = at;
		at = maptree_last_below(space_maps(space), at->start);
	}
	return head;
}

static bool copy_range(const struct space *space, int fd, uint64_t address, uint64_t offset,
		       uint64_t size)
{
	SCOPED(free_pointer) uint8_t *chunk = xmalloc(CHUNK_BYTES);
	for (uint64_t done = 0; done < size; done += CHUNK_BYTES) {
		size_t length = MIN(CHUNK_BYTES, size - done);
		if (!space_read(space, (struct live_addr){ address + done }, chunk, length) ||
		    pwrite(fd, chunk, length, (off_t)(offset + done)) != (ssize_t)length)
			return false;
	}
	return true;
}

// A segment is all there or all zeros: half of a name or of an unwind rule would be a wrong one.
static bool copy_segment(const struct space *space, int fd, const GElf_Phdr *segment, uint64_t bias,
			 bool required)
{
	uint64_t offset = segment->p_offset;
	uint64_t size = segment->p_filesz;
	if (offset > MEMORY_IMAGE_MAX || size > MEMORY_IMAGE_MAX - offset)
		return false;
	return copy_range(space, fd, segment->p_vaddr + bias, offset, size) ||
	       (!required && fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				       (off_t)offset, (off_t)size) == 0);
}

// The section headers were not loaded.
static bool drop_sections(int fd, bool wide)
{
	static const uint8_t zeros[8];
	off_t table = wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff);
	off_t counts = wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum);
	return pwrite(fd, zeros, wide ? 8 : 4, table) > 0 && pwrite(fd, zeros, 4, counts) > 0;
}

// The dynamic linker adds the bias to the pointers in the dynamic section; take it off again.
static bool unrelocate_dynamic(int fd, const GElf_Ehdr *header, const GElf_Phdr *dynamic,
			       struct link_range loaded, uint64_t bias)
{
	unsigned word = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
	uint8_t entry[16];
	size_t size = (size_t)2 * word;
	for (uint64_t at = 0; at < MIN(dynamic->p_filesz, CHUNK_BYTES); at += size) {
		off_t offset = (off_t)(dynamic->p_offset + at);
		if (pread(fd, entry, size, offset) != (ssize_t)size)
			break;
		uint64_t tag = load_uint(entry, word, big_endian);
		uint64_t link = load_uint(entry + word, word, big_endian) - bias;
		if ((tag != DT_SYMTAB && tag != DT_STRTAB && tag != DT_HASH &&
		     tag != DT_GNU_HASH) ||
		    link < loaded.start.v || link >= loaded.end.v)
			continue;
		store_uint(entry + word, word, big_endian, link);
		if (pwrite(fd, entry, size, offset) < 0)
			return false;
	}
	return true;
}

static bool copy_segments(const struct space *space, int fd, Elf *elf, const struct mapping *head)
{
	GElf_Ehdr header;
	GElf_Phdr segment;
	GElf_Phdr dynamic = { 0 };
	struct link_range loaded = { 0 };
	uint64_t bias = 0;
	uint64_t total = 0;
	if (!gelf_getehdr(elf, &header))
		return false;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
		if (segment.p_type != PT_LOAD)
			continue;
		bool first = !loaded.end.v;
		if (first) {
			loaded.start.v = segment.p_vaddr;
			bias = head->start.v + segment.p_offset - segment.p_vaddr;
		}
		loaded.end.v = segment.p_vaddr + segment.p_memsz;
		total += segment.p_filesz;
		if (total > MEMORY_IMAGE_MAX || !copy_segment(space, fd, &segment, bias, first))
			return false;
	}
	return loaded.end.v && drop_sections(fd, header.e_ident[EI_CLASS] == ELFCLASS64) &&
	       unrelocate_dynamic(fd, &header, &dynamic, loaded, bias);
}

int memory_image_copy(const struct space *space, const struct mapping *mapping)
{
	SCOPED(close_fd) int fd = descriptor_check(memfd_create("livestack-image", MFD_CLOEXEC));
	if (fd < 0)
		return -1;
	if (!mapping->inode) {
		uint64_t size = mapping->end.v - mapping->start.v;
		return size <= MEMORY_IMAGE_MAX && copy_range(space, fd, mapping->start.v, 0, size)
			       ? take_fd(&fd)
			       : -1;
	}
	const struct mapping *head = find_head(space, mapping);
	_Alignas(Elf64_Ehdr) char first_page[HEADER_BYTES];
	if (!head || !space_read(space, head->start, first_page, sizeof(first_page)))
		return -1;
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory(first_page, sizeof(first_page));
	bool copied = elf && copy_segments(space, fd, elf, head);
	elf_end(elf);
	return copied ? take_fd(&fd) : -1;
}
