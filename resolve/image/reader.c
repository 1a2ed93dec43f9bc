#include "resolve/image/reader.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdarg.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "resolve/image/inflate.h"
#include "resolve/image/sections.h"

void reader_complain(struct reader *reader, const char *format, ...)
{
	if (reader->problem)
		return;
	va_list arguments;
	va_start(arguments, format);
	reader->problem = xvasprintf(format, arguments);
	va_end(arguments);
}

static int debug_fd(struct reader *reader)
{
	if (reader->searched)
		return reader->debug.fd;
	reader->searched = true;
	struct debug_link link = { 0 };
	link.name = dwelf_elf_gnu_debuglink(reader->elf, &link.crc);
	reader->debug = debugfile_find(reader->search, reader->image, link);
	if (reader->debug.fd >= 0)
		fstat(reader->debug.fd, &reader->debug_status);
	if (reader->debug.problem)
		reader_complain(reader, "%s", reader->debug.problem);
	return reader->debug.fd;
}

static int supply_debug_file(Dwfl_Module *module, void **user_data, const char *module_name,
			     Dwarf_Addr base, const char *file_name, const char *link_name,
			     GElf_Word link_crc, char **found_name)
{
	(void)module, (void)module_name, (void)base, (void)file_name, (void)link_crc;
	(void)found_name;
	struct reader *reader = *user_data;
	// The same callback is asked for the dwz file, which attach_supplement() sees to.
	GElf_Word crc;
	if (link_name != dwelf_elf_gnu_debuglink(reader->elf, &crc))
		return -1;
	int fd = debug_fd(reader);
	return fd < 0 ? -1 : descriptor_copy(fd);
}

static const Dwfl_Callbacks callbacks = { .find_debuginfo = supply_debug_file };

struct reader *reader_create(const struct image *image, const struct debug_search *search)
{
	struct reader *reader = XNEW(struct reader);
	*reader = (struct reader){ .image = image,
				   .search = search,
				   .dwfl = dwfl_begin(&callbacks),
				   .debug.fd = -1,
				   .supplement_fd = -1 };
	SCOPED(close_fd) int fd = descriptor_copy(image->fd);
	if (fd >= 0 && reader->dwfl)
		reader->module =
			dwfl_report_elf(reader->dwfl, image->name, image->path, fd, 0, true);
	if (!reader->module) {
		reader_complain(reader, "cannot be read: %s",
				fd < 0 ? strerror(errno) : dwfl_errmsg(-1));
		return reader;
	}
	take_fd(&fd);
	dwfl_report_end(reader->dwfl, NULL, NULL);
	void **user_data;
	dwfl_module_info(reader->module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
	*user_data = reader;
	Dwarf_Addr bias;
	reader->elf = dwfl_module_getelf(reader->module, &bias);
	return reader;
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	dwarf_end(reader->own_dwarf);
	elf_end(reader->debug_elf);
	dwfl_end(reader->dwfl);
	dwarf_end(reader->supplement);
	elf_end(reader->supplement_elf);
	vec_each(entry, reader->inflated)
		cache_entry_unmap(entry);
	arrfree(reader->inflated);
	close_fd(&reader->supplement_fd);
	close_fd(&reader->debug.fd);
	free(reader->debug.path);
	free(reader->debug.problem);
	free(reader->problem);
	free(reader);
}

// Takes @fd, which may be -1.
static void open_supplement(struct reader *reader, int fd)
{
	reader->supplement_fd = fd;
	if (fd < 0 || fstat(fd, &reader->supplement_status) < 0)
		return;
	Elf *elf = reader->supplement_elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	inflate_dwarf(elf, &reader->supplement_status, reader->search, &reader->inflated);
	reader->supplement = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

// Left to itself, libdw would open whatever is at the link's path, unchecked.
static bool attach_supplement(struct reader *reader, Dwarf *dwarf)
{
	const char *name;
	const void *id_bytes;
	// libdw would look up what belongs to such a file in the wrong one.
	if (section_has_dwarf(dwarf_getelf(dwarf), "sup")) {
		reader_complain(reader, "no lines: its DWARF has a .debug_sup, which is not "
					"supported; run dwz without --dwarf-5");
		return false;
	}
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id_bytes);
	if (id_size <= 0)
		return true;
	struct build_id id = build_id_from_bytes(id_bytes, id_size);
	struct debugfile file =
		debugfile_find_supplement(reader->search, reader->image, &reader->debug, name, &id);
	open_supplement(reader, file.fd);
	if (reader->supplement)
		dwarf_setalt(dwarf, reader->supplement);
	else
		reader_complain(reader, "no lines: its DWARF needs the dwz file %s (%s)", name,
				file.problem  ? file.problem
				: file.fd < 0 ? "not found"
					      : dwarf_errmsg(-1));
	free(file.path);
	free(file.problem);
	return reader->supplement;
}

static void explain_unreadable_dwarf(struct reader *reader, Elf *elf)
{
	GElf_Chdr compression;
	Elf_Scn *info = section_find(elf, ".debug_info", NULL);
	if (gelf_getchdr(info, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD)
		reader_complain(reader,
				"no lines: its DWARF is compressed with zstd, which this "
				"libdw cannot read; use objcopy --decompress-debug-sections");
	else if (errno == ENOMEM)
		reader_complain(reader,
				"no lines: its DWARF does not fit in memory; raise ulimit -v");
	else
		reader_complain(reader,
				"no lines: its DWARF is damaged, or too new for this libdw");
}

static uint64_t first_segment_end(Elf *elf)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD)
			return header.p_vaddr + header.p_memsz;
	}
	return 0;
}

// The image or its debug file, whichever has that section. NULL if neither does.
static Elf *find_dwarf(struct reader *reader, const char *kind)
{
	if (section_has_dwarf(reader->elf, kind))
		return reader->elf;
	if (!reader->debug_elf && debug_fd(reader) >= 0)
		reader->debug_elf = elf_begin(reader->debug.fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	return section_has_dwarf(reader->debug_elf, kind) ? reader->debug_elf : NULL;
}

/**
 * Only libdwfl can work out how far prelink has moved an image from its debug file. It tells once
 * it has opened that file, which it does not do for symbols if the image has its own.
 */
static bool find_bias(struct reader *reader, Elf *elf)
{
	if (elf == reader->elf || (first_segment_end(elf) == first_segment_end(reader->elf) &&
				   !section_find(reader->elf, ".gnu.prelink_undo", NULL)))
		return true;
	dwfl_module_getsymtab(reader->module);
	dwfl_module_info(reader->module, NULL, NULL, NULL, &reader->dwarf_bias, NULL, NULL, NULL);
	return reader->dwarf_bias != (Dwarf_Addr)-1;
}

// libdwfl is the last resort, since it inflates every section.
static Dwarf *begin_dwarf(struct reader *reader, Elf *elf, bool only_frames)
{
	if (!find_bias(reader, elf))
		return dwfl_module_getdwarf(reader->module, &reader->dwarf_bias);
	if (only_frames)
		inflate_only_frames(elf);
	else
		inflate_dwarf(elf,
			      elf == reader->elf ? &reader->image->status : &reader->debug_status,
			      reader->search, &reader->inflated);
	return reader->own_dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

Dwarf *reader_dwarf(struct reader *reader)
{
	if (reader->dwarf_tried || !reader->module)
		return reader->dwarf;
	reader->dwarf_tried = true;
	Elf *elf = find_dwarf(reader, "info");
	if (!elf)
		return NULL;
	Dwarf *dwarf = begin_dwarf(reader, elf, false);
	if (dwarf && !attach_supplement(reader, dwarf))
		return NULL;
	Dwarf_CU *unit;
	if (!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0)
		explain_unreadable_dwarf(reader, elf);
	reader->dwarf = dwarf;
	return dwarf;
}

Dwarf_CFI *reader_debug_frame(struct reader *reader)
{
	Elf *elf = reader->module ? find_dwarf(reader, "frame") : NULL;
	return elf ? dwarf_getcfi(begin_dwarf(reader, elf, true)) : NULL;
}

bool reader_intact(const struct reader *reader)
{
	vec_each(entry, reader->inflated) {
		if (!cache_entry_intact(entry))
			return false;
	}
	return image_intact(reader->image) &&
	       (reader->debug.fd < 0 || file_unchanged(reader->debug.fd, &reader->debug_status)) &&
	       (reader->supplement_fd < 0 ||
		file_unchanged(reader->supplement_fd, &reader->supplement_status));
}
