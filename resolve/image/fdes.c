#include "resolve/image/fdes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "resolve/base/containers.h"
#include "resolve/base/sort.h"
#include "resolve/image/sections.h"

#define ROW_BYTES 8 // Of the table in .eh_frame_hdr.

struct eh_frame {
	const struct arch *arch;
	const unsigned char *ident;
	struct link_addr start;
	Elf_Data data;
};

// A DW_EH_PE_* pointer, as the Linux Standard Base defines them. @base is byte 0's address.
static uint64_t read_pointer(const struct arch *arch, struct cursor *cursor, unsigned encoding,
			     uint64_t base)
{
	uint64_t origin = (encoding & 0x70) == DW_EH_PE_pcrel ? base + cursor->offset : 0;
	unsigned format = encoding & 7;
	if (format == DW_EH_PE_uleb128)
		return origin + cursor_uleb(cursor);
	if (format > DW_EH_PE_udata8 || (encoding & 0x70) > DW_EH_PE_pcrel) {
		cursor->failed = true;
		return 0;
	}
	unsigned size = format == DW_EH_PE_absptr ? arch->word_size : 1U << (format - 1);
	uint64_t value = encoding & DW_EH_PE_signed ? (uint64_t)cursor_int(cursor, size)
						    : cursor_uint(cursor, size);
	return arch_wrap(arch, origin + value);
}

static unsigned fde_encoding(struct eh_frame *frame, Dwarf_Off cie_offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	if (dwarf_next_cfi(frame->ident, &frame->data, true, cie_offset, &next, &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	struct bytes data = { entry.cie.augmentation_data, entry.cie.augmentation_data_size };
	struct cursor cursor = cursor_at(data, 0, frame->arch->big_endian);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter != 'R' && *letter != 'P' && *letter != 'L')
			continue;
		unsigned encoding = (unsigned)cursor_uint(&cursor, 1);
		if (*letter == 'R')
			return cursor.failed ? DW_EH_PE_omit : encoding;
		if (*letter == 'P')
			read_pointer(frame->arch, &cursor, encoding & 0x0f, 0);
	}
	return DW_EH_PE_absptr;
}

static bool locate(const struct image *image, Elf *elf, struct eh_frame *ret)
{
	GElf_Shdr section;
	uint64_t limit = UINT64_MAX;
	*ret = (struct eh_frame){ .arch = image->arch, .ident = image->bytes.data };
	if (section_find(elf, ".eh_frame", &section)) {
		ret->start.v = section.sh_addr;
		limit = section.sh_size;
	} else if (image->eh_frame_hdr.v) {
		struct cursor header = cursor_at(image_bytes_at(image, image->eh_frame_hdr), 1,
						 image->arch->big_endian);
		unsigned encoding = (unsigned)cursor_uint(&header, 1);
		cursor_take(&header, 2);
		ret->start.v = read_pointer(image->arch, &header, encoding, image->eh_frame_hdr.v);
	}
	struct bytes bytes = image_bytes_at(image, ret->start);
	ret->data = (Elf_Data){ .d_buf = (void *)bytes.data, .d_size = MIN(bytes.size, limit) };
	return ret->start.v && bytes.size;
}

// Empty if it is damaged.
static struct link_range range_of(const struct eh_frame *frame, const Dwarf_FDE *fde,
				  unsigned encoding)
{
	const uint8_t *section = frame->data.d_buf;
	struct bytes bytes = { section, (uint64_t)(fde->end - section) };
	struct cursor cursor =
		cursor_at(bytes, (uint64_t)(fde->start - section), frame->arch->big_endian);
	uint64_t start = read_pointer(frame->arch, &cursor, encoding, frame->start.v);
	uint64_t size = read_pointer(frame->arch, &cursor, encoding & 0x0f, 0);
	return !cursor.failed && start + size > start
		       ? (struct link_range){ { start }, { start + size } }
		       : (struct link_range){ 0 };
}

struct link_range *fdes_list(const struct image *image, Elf *elf)
{
	struct eh_frame frame;
	if (!locate(image, elf, &frame))
		return NULL;
	struct link_range *fdes = NULL;
	Dwarf_Off cie_offset = DW_CIE_ID_64;
	unsigned encoding = DW_EH_PE_omit;
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off offset = 0, next;
	     dwarf_next_cfi(frame.ident, &frame.data, true, offset, &next, &entry) == 0;
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie_offset) {
			cie_offset = entry.fde.CIE_pointer;
			encoding = fde_encoding(&frame, cie_offset);
		}
		struct link_range range = range_of(&frame, &entry.fde, encoding);
		if (range.end.v)
			arrput(fdes, range);
	}
	vec_sort_by_key(fdes);
	return fdes;
}

const struct link_range *fdes_find(const struct link_range *fdes, struct link_addr address)
{
	const struct link_range *fde = vec_floor(fdes, address.v);
	return fde && address.v < fde->end.v ? fde : NULL;
}

// The table in .eh_frame_hdr has two numbers for each FDE, which count from the header: the start
// of its code, and its own address. It is empty if there is none.
static struct bytes header_rows(const struct image *image)
{
	const struct arch *arch = image->arch;
	uint64_t base = image->eh_frame_hdr.v;
	struct cursor header =
		cursor_at(image_bytes_at(image, image->eh_frame_hdr), 1, arch->big_endian);
	unsigned frame_encoding = (unsigned)cursor_uint(&header, 1);
	unsigned count_encoding = (unsigned)cursor_uint(&header, 1);
	if (!base || cursor_uint(&header, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return (struct bytes){ 0 };
	read_pointer(arch, &header, frame_encoding, base);
	uint64_t count = read_pointer(arch, &header, count_encoding, base);
	count = header.failed ? 0 : MIN(count, (header.bytes.size - header.offset) / ROW_BYTES);
	return (struct bytes){ header.bytes.data + header.offset, count * ROW_BYTES };
}

// The address of the last FDE that starts at or below @address, or 0.
static uint64_t search_header(const struct image *image, struct link_addr address)
{
	uint64_t base = image->eh_frame_hdr.v;
	struct bytes rows = header_rows(image);
	uint64_t found = 0;
	for (uint64_t low = 0, high = rows.size / ROW_BYTES; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		struct cursor row = cursor_at(rows, ROW_BYTES * middle, image->arch->big_endian);
		if (base + (uint64_t)cursor_int(&row, 4) > address.v) {
			high = middle;
		} else {
			low = middle + 1;
			found = base + (uint64_t)cursor_int(&row, 4);
		}
	}
	return found;
}

struct link_range fde_look_up(const struct image *image, struct link_addr address)
{
	struct eh_frame frame;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	uint64_t found = search_header(image, address);
	if (!found || !locate(image, NULL, &frame) || found - frame.start.v >= frame.data.d_size ||
	    dwarf_next_cfi(frame.ident, &frame.data, true, found - frame.start.v, &next, &entry) !=
		    0 ||
	    dwarf_cfi_cie_p(&entry))
		return (struct link_range){ 0 };
	struct link_range range =
		range_of(&frame, &entry.fde, fde_encoding(&frame, entry.fde.CIE_pointer));
	return address.v >= range.start.v && address.v < range.end.v ? range
								     : (struct link_range){ 0 };
}

void fde_index_release(struct fde_index *index)
{
	arrfree(index->ranges);
}

static const struct link_range *list_once(struct fde_index *index)
{
	if (!index->listed)
		index->ranges = fdes_list(index->image, index->elf);
	index->listed = true;
	return index->ranges;
}

struct link_range fde_index_find(struct fde_index *index, struct link_addr address)
{
	// Listing every FDE takes half a millisecond, but a static program may have no table.
	if (!index->listed && header_rows(index->image).size)
		return fde_look_up(index->image, address);
	const struct link_range *fde = fdes_find(list_once(index), address);
	return fde ? *fde : (struct link_range){ 0 };
}

struct link_range fde_index_stretch(struct fde_index *index, struct link_addr address)
{
	struct link_range fde = fde_index_find(index, address);
	if (fde.end.v)
		return fde;
	const struct link_range *fdes = list_once(index);
	size_t count = arrlenu(fdes);
	size_t rank = sorted_rank(fdes, count, sizeof(*fdes), address.v);
	return (struct link_range){ { rank ? fdes[rank - 1].end.v : 0 },
				    { rank < count ? fdes[rank].start.v : UINT64_MAX } };
}

struct link_range fdes_widest_gap(const struct image *image)
{
	struct cursor rows = cursor_at(header_rows(image), 0, image->arch->big_endian);
	struct link_range widest = { 0 };
	for (uint64_t previous = 0; rows.offset < rows.bytes.size; cursor_take(&rows, 4)) {
		uint64_t start = image->eh_frame_hdr.v + (uint64_t)cursor_int(&rows, 4);
		if (previous && start > previous &&
		    start - previous > widest.end.v - widest.start.v)
			widest = (struct link_range){ { previous }, { start } };
		previous = start;
	}
	widest.start = fde_look_up(image, widest.start).end;
	return widest.start.v && widest.start.v < widest.end.v ? widest : (struct link_range){ 0 };
}
