#include "sampler/core/file_match.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/sections.h"
#include "sampler/core/headers.h"

#define MAX_DYNAMIC_BYTES 65536
#define DESCRIPTOR_SIZE 24
#define COMPARED_DESCRIPTORS 256 // Spread over all of them.

static bool permits(const struct core *core, const struct segment *segment, uint64_t address)
{
	const struct core_segment *there = core_segment_at(core, (struct live_addr){ address });
	// gcore, which lists the mapped files, writes no segment for memory that it leaves out.
	if (!there)
		return core->notes.files;
	return there->executable || !segment->executable;
}

static bool segments_fit(const struct core *core, const struct image *image, uint64_t bias)
{
	vec_each(segment, image->segments) {
		uint64_t start = arch_wrap(core->arch, segment->start.v + bias);
		if (segment->file_size && !(permits(core, segment, start) &&
					    permits(core, segment, start + segment->file_size - 1)))
			return false;
	}
	return true;
}

// The ELF header itself is left out, since stripping changes it.
static bool first_page_agrees(const struct core *core, const struct image *image, uint64_t bias)
{
	const struct segment *first = &image->segments[0];
	struct link_addr start = { first->start.v + sizeof(Elf64_Ehdr) };
	struct bytes in_file = image_bytes_at(image, start);
	uint8_t in_core[HEADER_PAGE - sizeof(Elf64_Ehdr)];
	size_t size = core_read(core, (struct live_addr){ start.v + bias }, in_core,
				MIN(sizeof(in_core), in_file.size));
	return first->writable || !size || memcmp(in_core, in_file.data, size) == 0;
}

// It gives the place and size of most tables, and so differs between all but the closest builds.
static bool dynamic_agrees(const struct core *core, const struct image *image, uint64_t bias)
{
	const struct arch *arch = core->arch;
	SCOPED(headers_release) struct headers headers = headers_in_image(image);
	struct link_range range = headers.dynamic;
	struct bytes expected = image_bytes_at(image, range.start);
	size_t size = MIN(MIN(range.end.v - range.start.v, expected.size), MAX_DYNAMIC_BYTES);
	SCOPED(free_pointer) uint8_t *copy = xmalloc(size);
	size = core_read(core, (struct live_addr){ arch_wrap(arch, range.start.v + bias) }, copy,
			 size);
	struct cursor in_file = cursor_at(expected, 0, arch->big_endian);
	struct cursor in_core = cursor_at((struct bytes){ copy, size }, 0, arch->big_endian);
	for (size_t left = size / arch->word_size / 2; left; left--) {
		uint64_t tag = cursor_uint(&in_file, arch->word_size);
		uint64_t value = cursor_uint(&in_file, arch->word_size);
		if (cursor_uint(&in_core, arch->word_size) != tag)
			return false;
		// The dynamic linker adds the bias to some entries, and has its way with a few.
		bool rewritten = tag == DT_DEBUG || (tag >= DT_LOPROC && tag <= DT_HIPROC);
		uint64_t found = cursor_uint(&in_core, arch->word_size);
		if (!rewritten && found != value && found != arch_wrap(arch, value + bias))
			return false;
	}
	return true;
}

// ELFv1's descriptors are data, so even a core without code says where each function starts.
static bool descriptors_agree(const struct core *core, const struct image *image, uint64_t bias)
{
	Elf *elf = elf_begin(image->fd, ELF_C_READ, NULL);
	GElf_Shdr table;
	uint64_t count =
		elf && section_find(elf, ".opd", &table) ? table.sh_size / DESCRIPTOR_SIZE : 0;
	elf_end(elf);
	for (uint64_t i = 0; i < count; i += count / COMPARED_DESCRIPTORS + 1) {
		struct link_addr at = { table.sh_addr + i * DESCRIPTOR_SIZE };
		struct cursor in_file = cursor_at(image_bytes_at(image, at), 0, true);
		uint64_t code = cursor_uint(&in_file, 8);
		uint64_t found = core_read_word(core, (struct live_addr){ at.v + bias }, 0);
		if (code && found && found != code && found != code + bias)
			return false;
	}
	return true;
}

bool file_match_holds(const struct core *core, const struct image *image, uint64_t bias)
{
	return segments_fit(core, image, bias) && first_page_agrees(core, image, bias) &&
	       dynamic_agrees(core, image, bias) &&
	       (!core->arch->has_descriptors || descriptors_agree(core, image, bias));
}
