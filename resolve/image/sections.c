#include "resolve/image/sections.h"

#include <endian.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "resolve/base/containers.h"

Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unused;
	if (!header)
		header = &unused;
	size_t names;
	if (!elf || elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(elf, names, header->sh_name);
		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

bool section_code_around(Elf *elf, struct link_addr address, struct link_range *ret)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    address.v - header.sh_addr < header.sh_size) {
			*ret = (struct link_range){ { header.sh_addr },
						    { header.sh_addr + header.sh_size } };
			return true;
		}
	}
	return false;
}

bool section_symbols_mention(Elf *elf, const char *text)
{
	static const char *const tables[] = { ".dynstr", ".strtab" };
	for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++) {
		Elf_Data *data = elf_rawdata(section_find(elf, tables[i], NULL), NULL);
		if (data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text)))
			return true;
	}
	return false;
}

static struct link_addr find_in_table(Elf *elf, const char *table, const char *name)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(section_find(elf, table, &header), NULL);
	Elf_Data *names = symbols ? elf_rawdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	if (!names || !names->d_buf || !memmem(names->d_buf, names->d_size, name, strlen(name)))
		return (struct link_addr){ 0 };
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *found =
			GELF_ST_TYPE(symbol.st_info) != STT_FUNC && symbol.st_shndx != SHN_UNDEF
				? elf_strptr(elf, header.sh_link, symbol.st_name)
				: NULL;
		if (found && strcmp(found, name) == 0)
			return (struct link_addr){ symbol.st_value };
	}
	return (struct link_addr){ 0 };
}

struct link_addr section_find_variable(Elf *elf, const char *name)
{
	struct link_addr exported = find_in_table(elf, ".dynsym", name);
	return exported.v ? exported : find_in_table(elf, ".symtab", name);
}

struct link_addr *section_list_exports(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(section_find(elf, ".dynsym", &header), NULL);
	Elf_Data *names = symbols ? elf_rawdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
	struct link_addr *addresses = NULL;
	size_t size = strlen(name) + 1;
	GElf_Sym symbol;
	for (int i = 0; names && names->d_buf && gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name + size > names->d_size ||
		    memcmp((const char *)names->d_buf + symbol.st_name, name, size) != 0)
			continue;
		arrput(addresses, (struct link_addr){ GELF_ST_TYPE(symbol.st_info) == STT_FUNC
							      ? symbol.st_value
							      : 0 });
	}
	return addresses;
}

bool section_has_dwarf(Elf *elf, const char *kind)
{
	char plain[32];
	char compressed[32];
	snprintf(plain, sizeof(plain), ".debug_%s", kind);
	snprintf(compressed, sizeof(compressed), ".zdebug_%s", kind);
	return section_find(elf, plain, NULL) || section_find(elf, compressed, NULL);
}

// It is an option of libelf's build, which only an attempt reveals.
bool section_zstd_supported(void)
{
	struct tiny_file {
		Elf64_Ehdr header;
		Elf64_Shdr sections[2];
		char contents[8];
	} file = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB,
					 EV_CURRENT },
			    .e_shoff = offsetof(struct tiny_file, sections),
			    .e_shnum = 2 },
		.sections[1] = { .sh_type = SHT_PROGBITS,
				 .sh_offset = offsetof(struct tiny_file, contents),
				 .sh_size = sizeof(file.contents) },
	};
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory((char *)&file, sizeof(file));
	bool supported = elf_compress(elf_getscn(elf, 1), COMPRESSED_WITH_ZSTD, ELF_CHF_FORCE) > 0;
	elf_end(elf);
	return supported;
}
