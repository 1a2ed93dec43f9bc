#include "resolve/image/plt.h"

#include <limits.h>

#include "resolve/base/containers.h"
#include "resolve/image/sections.h"

static bool read_relocation(Elf_Data *data, unsigned type, int index, GElf_Rela *ret)
{
	if (type == SHT_RELA)
		return gelf_getrela(data, index, ret);
	GElf_Rel relocation;
	if (!gelf_getrel(data, index, &relocation))
		return false;
	*ret = (GElf_Rela){ relocation.r_offset, relocation.r_info, 0 };
	return true;
}

static const char *symbol_name(Elf *elf, size_t table_index, uint64_t index)
{
	Elf_Scn *table = elf_getscn(elf, table_index);
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!index || !gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static bool bisect(Elf_Data *data, const GElf_Shdr *header, uint64_t slot, GElf_Rela *ret)
{
	uint64_t high = MIN(header->sh_size / MAX(header->sh_entsize, 1), INT_MAX);
	for (uint64_t low = 0; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		if (!read_relocation(data, header->sh_type, (int)middle, ret))
			return false;
		if (ret->r_offset == slot)
			return true;
		if (ret->r_offset > slot)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

static bool scan(Elf_Data *data, const GElf_Shdr *header, uint64_t slot, GElf_Rela *ret)
{
	for (int i = 0; read_relocation(data, header->sh_type, i, ret); i++) {
		if (ret->r_offset == slot)
			return true;
	}
	return false;
}

// A large library has a hundred thousand relocations. Those of a PLT are usually in order.
static bool find_relocation(Elf *elf, uint64_t slot, struct plt_entry *entry)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	for (int pass = 0; pass < 2; pass++) {
		for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
			if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
			    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
			    !(pass ? scan : bisect)(elf_getdata(section, NULL), &header, slot,
						    &relocation))
				continue;
			entry->target =
				symbol_name(elf, header.sh_link, GELF_R_SYM(relocation.r_info));
			entry->resolver.v = (uint64_t)relocation.r_addend;
			return entry->target || entry->resolver.v;
		}
	}
	return false;
}

// What stubs count from. 0 if there may be several: a large PowerPC program has a TOC per 64 KiB.
static uint64_t got_address(const struct image *image, Elf *elf)
{
	const struct arch *arch = image->arch;
	GElf_Shdr got;
	GElf_Shdr plt;
	if ((!section_find(elf, ".got.plt", &got) && !section_find(elf, ".got", &got)) ||
	    (arch->stubs_among_code && got.sh_size > UINT16_MAX))
		return 0;
	if (!arch->find_stub_base || !section_find(elf, ".plt", &plt))
		return got.sh_addr;
	return arch->find_stub_base(image_bytes_at(image, (struct link_addr){ plt.sh_addr }),
				    got.sh_addr);
}

// Try each address at which a stub around @address could start, nearest first.
static bool find_stub(const struct image *image, Elf *elf, uint64_t section, uint64_t alignment,
		      struct link_addr address, struct plt_entry *ret)
{
	uint64_t got = got_address(image, elf);
	uint64_t offset = address.v - section;
	for (uint64_t back = offset % alignment; back <= MIN(offset, LONGEST_STUB);
	     back += alignment) {
		struct link_addr start = { address.v - back };
		struct stub stub;
		if (!image->arch->read_stub(image->arch,
					    (struct code){ image_bytes_at(image, start), start },
					    got, &stub))
			continue;
		ret->range = (struct link_range){ start, { start.v + stub.size } };
		return back < stub.size && find_relocation(elf, stub.slot, ret);
	}
	return false;
}

bool plt_find(const struct image *image, Elf *elf, struct link_addr address, struct plt_entry *ret)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	if (!image->arch->read_stub)
		return false;
	if (image->arch->stubs_among_code)
		return got_address(image, elf) && find_stub(image, elf, 0, 4, address, ret);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		GElf_Shdr plt;
		if (section_find(elf, names[i], &plt) && address.v - plt.sh_addr < plt.sh_size)
			return find_stub(image, elf, plt.sh_addr, 8, address, ret);
	}
	return false;
}

const char *plt_name_slot(Elf *elf, struct link_addr slot)
{
	GElf_Shdr got;
	struct plt_entry entry;
	bool found = section_find(elf, ".got", &got) && slot.v - got.sh_addr < got.sh_size &&
		     find_relocation(elf, slot.v, &entry);
	return found ? entry.target : NULL;
}
