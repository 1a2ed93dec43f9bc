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
	dwfl_end(reader->dwfl);
	dwarf_end(reader->supplement);
	close_fd(&reader->supplement_fd);
	close_fd(&reader->debug.fd);
	free(reader->debug.path);
	free(reader->debug.problem);
	free(reader->problem);
	free(reader);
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
	reader->supplement_fd = file.fd;
	if (file.fd >= 0 && fstat(file.fd, &reader->supplement_status) == 0)
		reader->supplement = dwarf_begin(file.fd, DWARF_C_READ);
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

static Elf *open_debug_elf(struct reader *reader)
{
	int fd = debug_fd(reader);
	return fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
}

static void explain_unreadable_dwarf(struct reader *reader, Elf *elf)
{
	if (!section_has_dwarf(elf, "info"))
		return;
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

// The handle that libdwfl will take DWARF from, as far as it lets us know.
static Elf *dwarf_home(struct reader *reader)
{
	if (section_has_dwarf(reader->elf, "info"))
		return reader->elf;
	Elf *symbol_file = NULL;
	dwfl_module_getsym_info(reader->module, 1, &(GElf_Sym){ 0 }, &(GElf_Addr){ 0 }, NULL,
				&symbol_file, NULL);
	return symbol_file;
}

Dwarf *reader_dwarf(struct reader *reader)
{
	if (reader->dwarf_tried || !reader->module)
		return reader->dwarf;
	reader->dwarf_tried = true;
	inflate_dwarf(dwarf_home(reader), reader->search->with_variables);
	Dwarf *dwarf = dwfl_module_getdwarf(reader->module, &reader->dwarf_bias);
	if (dwarf && !attach_supplement(reader, dwarf))
		return NULL;
	Dwarf_CU *unit;
	if (!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0) {
		explain_unreadable_dwarf(reader, reader->elf);
		Elf *debug = reader->searched ? open_debug_elf(reader) : NULL;
		explain_unreadable_dwarf(reader, debug);
		elf_end(debug);
	}
	reader->dwarf = dwarf;
	return dwarf;
}

bool reader_has_debug_frame(struct reader *reader)
{
	if (!reader->module)
		return false;
	if (section_has_dwarf(reader->elf, "frame"))
		return true;
	Elf *debug = open_debug_elf(reader);
	bool found = section_has_dwarf(debug, "frame");
	elf_end(debug);
	return found;
}

bool reader_intact(const struct reader *reader)
{
	return image_intact(reader->image) &&
	       (reader->debug.fd < 0 || file_unchanged(reader->debug.fd, &reader->debug_status)) &&
	       (reader->supplement_fd < 0 ||
		file_unchanged(reader->supplement_fd, &reader->supplement_status));
}
