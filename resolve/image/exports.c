#include "resolve/image/exports.h"

#include "resolve/base/containers.h"
#include "resolve/image/sections.h"

#define MAX_CHAIN 1024

struct dynamic_tables {
	struct link_addr hash, symbols, strings;
};

static struct cursor cursor_in(const struct image *image, struct link_addr table, uint64_t offset)
{
	return cursor_at(image_bytes_at(image, table), offset, image->arch->big_endian);
}

// From the program headers, since an image that was copied from memory has no sections.
static struct dynamic_tables find_tables(const struct image *image)
{
	struct dynamic_tables tables = { 0 };
	struct cursor entries = cursor_in(image, image->dynamic, 0);
	for (uint64_t tag;
	     image->dynamic.v && (tag = cursor_uint(&entries, image->arch->word_size));) {
		uint64_t value = cursor_uint(&entries, image->arch->word_size);
		tables.hash.v = tag == DT_GNU_HASH ? value : tables.hash.v;
		tables.symbols.v = tag == DT_SYMTAB ? value : tables.symbols.v;
		tables.strings.v = tag == DT_STRTAB ? value : tables.strings.v;
	}
	return tables;
}

static struct link_range range_of(const struct image *image, const GElf_Sym *symbol)
{
	struct link_addr start = { symbol->st_value };
	if (image->arch->has_descriptors && GELF_ST_TYPE(symbol->st_info) == STT_FUNC) {
		struct cursor descriptor = cursor_in(image, start, 0);
		start.v = cursor_uint(&descriptor, 8);
	}
	return (struct link_range){ start, { start.v + symbol->st_size } };
}

static GElf_Sym read_symbol(const struct image *image, struct link_addr table, uint64_t index)
{
	bool wide = image->arch->word_size == 8;
	struct cursor entry =
		cursor_in(image, table, index * (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)));
	GElf_Sym symbol = { .st_name = (uint32_t)cursor_uint(&entry, 4) };
	if (!wide) {
		symbol.st_value = cursor_uint(&entry, 4);
		symbol.st_size = cursor_uint(&entry, 4);
	}
	symbol.st_info = (uint8_t)cursor_uint(&entry, 1);
	cursor_take(&entry, 1);
	symbol.st_shndx = (uint16_t)cursor_uint(&entry, 2);
	if (wide) {
		symbol.st_value = cursor_uint(&entry, 8);
		symbol.st_size = cursor_uint(&entry, 8);
	}
	return symbol;
}

// Append each definition of @name to the vector @ret. False if there is no hash table.
static bool look_up(const struct image *image, const char *name, GElf_Sym **ret)
{
	struct dynamic_tables tables = find_tables(image);
	struct cursor table = cursor_in(image, tables.hash, 0);
	uint64_t buckets = cursor_uint(&table, 4);
	uint64_t first_symbol = cursor_uint(&table, 4);
	uint64_t buckets_at = 16 + cursor_uint(&table, 4) * image->arch->word_size;
	if (!tables.hash.v || !buckets)
		return false;

	uint32_t hash = (uint32_t)elf_gnu_hash(name);
	struct cursor bucket = cursor_in(image, tables.hash, buckets_at + hash % buckets * 4);
	uint64_t index = cursor_uint(&bucket, 4);
	struct cursor chain =
		cursor_in(image, tables.hash, buckets_at + 4 * (buckets + index - first_symbol));
	for (unsigned i = 0, link = 0; index && !(link & 1) && i < MAX_CHAIN; i++) {
		link = (unsigned)cursor_uint(&chain, 4);
		if ((link | 1) != (hash | 1))
			continue;
		GElf_Sym symbol = read_symbol(image, tables.symbols, index + i);
		struct cursor text = cursor_in(image, tables.strings, symbol.st_name);
		const char *found = cursor_string(&text);
		if (found && symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
			arrput(*ret, symbol);
	}
	return true;
}

struct link_range exports_find(const struct image *image, const char *name)
{
	GElf_Sym *symbols = NULL;
	look_up(image, name, &symbols);
	struct link_range range = symbols ? range_of(image, symbols) : (struct link_range){ 0 };
	arrfree(symbols);
	return range;
}

struct link_addr *exports_list_versions(const struct image *image, const char *name)
{
	GElf_Sym *symbols = NULL;
	struct link_addr *addresses = NULL;
	if (!look_up(image, name, &symbols)) {
		Elf *elf = image_begin_elf(image);
		addresses = section_list_exports(elf, name);
		elf_end(elf);
	}
	vec_each(symbol, symbols)
		arrput(addresses, (struct link_addr){ GELF_ST_TYPE(symbol->st_info) == STT_FUNC
							      ? symbol->st_value
							      : 0 });
	arrfree(symbols);
	return addresses;
}

void exports_visit_all(const struct image *image, symbol_visitor *visit, void *context)
{
	Elf *elf = image_begin_elf(image);
	GElf_Shdr header;
	Elf_Scn *section =
		section_find(elf, ".symtab", &header) ?: section_find(elf, ".dynsym", &header);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int i = 1; section && gelf_getsym(data, i, &symbol); i++) {
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT))
			continue;
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name)
			visit(context, name, range_of(image, &symbol), type == STT_FUNC);
	}
	elf_end(elf);
}

struct link_addr exports_find_section(const struct image *image, const char *name)
{
	Elf *elf = image_begin_elf(image);
	GElf_Shdr header;
	struct link_addr address = { section_find(elf, name, &header) ? header.sh_addr : 0 };
	elf_end(elf);
	return address;
}
