#include "sampler/core/corefile.h"

#include <gelf.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/core/wrapping.h"

#define MAX_SEGMENTS (1 << 20)
#define MAX_NOTE_MIB 512

static void end_elf(Elf **elf)
{
	elf_end(*elf);
}

static uint64_t bytes_present(const struct core *core, const GElf_Phdr *header)
{
	return header->p_offset < core->size ? MIN(header->p_filesz, core->size - header->p_offset)
					     : 0;
}

static void add_segment(struct core *core, const GElf_Phdr *header)
{
	struct core_segment segment = {
		.start = { header->p_vaddr },
		.end = { header->p_vaddr + header->p_memsz },
		.offset = header->p_offset,
		.held = MIN(bytes_present(core, header), header->p_memsz),
		.readable = header->p_flags & PF_R,
		.executable = header->p_flags & PF_X,
		.writable = header->p_flags & PF_W,
	};
	if (segment.start.v < segment.end.v)
		arrput(core->segments, segment);
}

static struct error *read_segments(struct core *core, Elf *elf, const char *path)
{
	size_t count = 0;
	uint64_t note_allowance = (uint64_t)MAX_NOTE_MIB << 20;
	if (elf_getphdrnum(elf, &count) == 0 && count > MAX_SEGMENTS)
		return error_new(EFBIG, "%s has more than %d segments, which is the limit", path,
				 MAX_SEGMENTS);
	GElf_Phdr header;
	for (int i = 0; (size_t)i < count && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_filesz)
			core->full_size = MAX(core->full_size, header.p_offset + header.p_filesz);
		if (header.p_type == PT_LOAD)
			add_segment(core, &header);
		uint64_t note_size = header.p_type == PT_NOTE ? bytes_present(core, &header) : 0;
		if (note_size > note_allowance)
			return error_new(EFBIG,
					 "%s has more than %d MiB of notes, which is the limit",
					 path, MAX_NOTE_MIB);
		note_allowance -= note_size;
		if (note_size)
			core_notes_add(&core->notes, core->arch,
				       elf_getdata_rawchunk(elf, (int64_t)header.p_offset,
							    note_size, ELF_T_NHDR));
	}
	vec_sort(core->segments, compare_leading_key);
	return NULL;
}

static struct error *explain_no_threads(const struct core *core, const char *path)
{
	if (core_is_truncated(core) || !core->segments)
		return error_new(ENODATA,
				 "%s is truncated: it ends after %" PRIu64 " bytes, before the "
				 "first thread; copy it again, or raise ulimit -c and make room "
				 "for a new one",
				 path, core->size);
	return error_new(ENODATA, "%s is damaged: it describes no thread; copy it again", path);
}

struct error *core_open(int fd, const char *path, struct core *ret)
{
	*ret = (struct core){ .fd = fd };
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_new(errno, "cannot read %s: %m", path);
	ret->size = (uint64_t)status.st_size;
	ret->written_at = status.st_mtime;

	elf_version(EV_CURRENT);
	SCOPED(end_elf) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header))
		return wrapping_explain(fd, path);
	if (header.e_type != ET_CORE)
		return error_new(ENOEXEC,
				 "%s is an ELF file, but no core; a program goes after --exe",
				 path);
	unsigned word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	ret->arch = arch_find(header.e_machine, word_size, header.e_ident[EI_DATA] == ELFDATA2MSB);
	if (!ret->arch)
		return error_new(ENOTSUP, "%s is a core from %s, which is not supported; try gdb",
				 path, arch_describe(header.e_machine, word_size));
	struct error *error = read_segments(ret, elf, path);
	return error || ret->notes.threads ? error : explain_no_threads(ret, path);
}

void core_close(struct core *core)
{
	close_fd(&core->fd);
	arrfree(core->segments);
	core_notes_release(&core->notes);
}

const struct core_segment *core_segment_at(const struct core *core, struct live_addr address)
{
	const struct core_segment *segment = vec_floor(core->segments, address.v);
	return segment && address.v < segment->end.v ? segment : NULL;
}

size_t core_read(const struct core *core, struct live_addr address, void *buffer, size_t size)
{
	size_t done = 0;
	while (done < size) {
		struct live_addr at = { address.v + done };
		const struct core_segment *segment = core_segment_at(core, at);
		if (!segment || at.v - segment->start.v >= segment->held)
			break;
		uint64_t skipped = at.v - segment->start.v;
		ssize_t length = pread(core->fd, (uint8_t *)buffer + done,
				       MIN(size - done, segment->held - skipped),
				       (off_t)(segment->offset + skipped));
		if (length <= 0)
			break;
		done += (size_t)length;
	}
	return done;
}

uint64_t core_read_word(const struct core *core, struct live_addr address, uint64_t index)
{
	uint8_t word[8];
	unsigned size = core->arch->word_size;
	address.v += index * size;
	return core_read(core, address, word, size) == size
		       ? load_uint(word, size, core->arch->big_endian)
		       : 0;
}
