#include "resolve/image/buckets.h"

#include "resolve/base/containers.h"
#include "resolve/image/sections.h"

#define SYMBOLS_PER_BUCKET 64
#define DESCRIPTOR_SIZE 24

// A symbol's ticket is twice its index; the next number stands for its descriptor.
struct bucket {
	uint32_t chain; // The last ticket of those that are not entries yet, or 0.
	struct symbol_entry *entries; // A sorted vector.
};

// Data among the code counts too: it ends a function that has no size.
static bool may_be_code(const GElf_Sym *symbol)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE ||
		type == STT_OBJECT) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       symbol->st_size <= UINT32_MAX;
}

static bool is_code_symbol(const struct image *image, const GElf_Sym *symbol, const char *name,
			   struct link_addr address)
{
	// Arm's mapping symbols ($x, $d) and assemblers' local labels name nothing.
	if (!may_be_code(symbol) ||
	    (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE && (name[0] == '$' || name[0] == '.')))
		return false;
	const struct segment *segment = image_segment_at(image, address);
	return segment && segment->executable;
}

// Fills in the code's entry, then perhaps the descriptor's, and returns how many there are.
static unsigned read_symbol(const struct reader *reader, uint32_t index, struct symbol_entry ret[2])
{
	GElf_Sym symbol;
	struct link_addr address;
	Dwarf_Addr bias;
	// The address is that of the code, also where the symbol's value is a descriptor's.
	const char *name = dwfl_module_getsym_info(reader->module, (int)index, &symbol, &address.v,
						   NULL, NULL, &bias);
	if (!name || !is_code_symbol(reader->image, &symbol, name, address))
		return 0;
	if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
		name = "";
	// Old toolchains call the code ".name", and the descriptor "name".
	bool descriptors = reader->image->arch->has_descriptors;
	bool dotted = descriptors && name[0] == '.';
	name += dotted;
	ret[0] = (struct symbol_entry){ address.v, (uint32_t)symbol.st_size, symbol.st_info, dotted,
					name };
	if (!descriptors || symbol.st_value + bias == address.v)
		return 1;
	ret[1] = (struct symbol_entry){ symbol.st_value + bias, DESCRIPTOR_SIZE, symbol.st_info,
					false, name };
	return 2;
}

// The last bucket is for all that lies beyond the code.
static void lay_out_buckets(struct buckets *table, size_t symbols)
{
	uint64_t highest = 0;
	table->lowest = UINT64_MAX;
	vec_each(segment, table->reader->image->segments) {
		if (!segment->executable)
			continue;
		table->lowest = MIN(table->lowest, segment->start.v);
		highest = MAX(highest, segment->start.v + segment->memory_size);
	}
	uint64_t span = highest - MIN(highest, table->lowest);
	while (span >> table->shift > symbols / SYMBOLS_PER_BUCKET + 1)
		table->shift++;
	table->count = (span >> table->shift) + 2;
	table->all = XCNEWVEC(struct bucket, table->count);
}

size_t buckets_locate(const struct buckets *table, uint64_t address)
{
	return MIN((address - MIN(address, table->lowest)) >> table->shift, table->count - 1);
}

static void add_ticket(struct buckets *table, uint32_t ticket, uint64_t address)
{
	struct bucket *bucket = &table->all[buckets_locate(table, address)];
	table->earlier[ticket % 2][ticket / 2] = bucket->chain;
	bucket->chain = ticket;
}

static void add_whole_symbol(struct buckets *table, uint32_t index)
{
	struct symbol_entry entries[2];
	for (unsigned i = read_symbol(table->reader, index, entries); i--;) {
		add_ticket(table, 2 * index + i, entries[i].start);
		table->has_locals |= GELF_ST_BIND(entries[i].info) == STB_LOCAL;
	}
}

// libdwfl's @count symbols, if they are one section's and need only @bias. libelf is far quicker.
static Elf_Data *find_plain_table(const struct reader *reader, uint32_t count, Dwarf_Addr *bias)
{
	Elf *elf = NULL;
	if (count < 2 || reader->image->arch->has_descriptors ||
	    !dwfl_module_getsym_info(reader->module, 1, &(GElf_Sym){ 0 }, &(GElf_Addr){ 0 }, NULL,
				     &elf, bias))
		return NULL;
	GElf_Shdr header;
	Elf_Scn *section = section_find(elf, ".symtab", &header);
	return section && header.sh_type == SHT_SYMTAB &&
			       header.sh_size == count * header.sh_entsize
		       ? elf_getdata(section, NULL)
		       : NULL;
}

void buckets_fill(struct buckets *table, struct reader *reader)
{
	*table = (struct buckets){ .reader = reader };
	int listed = reader->module ? dwfl_module_getsymtab(reader->module) : 0;
	uint32_t count = (uint32_t)MAX(listed, 0);
	lay_out_buckets(table, count);
	for (int i = 0; i <= reader->image->arch->has_descriptors; i++)
		table->earlier[i] = XNEWVEC(uint32_t, count);
	Dwarf_Addr bias;
	Elf_Data *plain = find_plain_table(reader, count, &bias);
	for (uint32_t index = 1; index < count; index++) {
		// Once a local function has been seen, a symbol's value is all that is needed.
		GElf_Sym symbol;
		if (!plain || !table->has_locals)
			add_whole_symbol(table, index);
		else if (gelf_getsym(plain, (int)index, &symbol) && may_be_code(&symbol))
			add_ticket(table, 2 * index, symbol.st_value + bias);
	}
	table->full = table->has_locals || (count && section_find(reader->elf, ".symtab", NULL));
}

void buckets_release(struct buckets *table)
{
	for (size_t i = 0; i < table->count; i++)
		arrfree(table->all[i].entries);
	free(table->all);
	free(table->earlier[0]);
	free(table->earlier[1]);
}

// Beside a dot symbol, the plain one has the size of the descriptor, not of the code.
static void take_sizes_from_dots(struct symbol_entry *entries)
{
	struct symbol_entry *dots = NULL;
	vec_each(entry, entries) {
		if (entry->dotted && entry->size)
			arrput(dots, *entry);
	}
	vec_each(entry, entries) {
		const struct symbol_entry *dot = vec_floor(dots, entry->start);
		if (dot && dot->start == entry->start)
			entry->size = dot->size;
	}
	arrfree(dots);
}

const struct symbol_entry *buckets_open(struct buckets *table, size_t number)
{
	struct bucket *bucket = &table->all[number];
	if (!bucket->chain)
		return bucket->entries;
	for (uint32_t ticket; (ticket = bucket->chain);) {
		struct symbol_entry entries[2];
		if (read_symbol(table->reader, ticket / 2, entries) > ticket % 2)
			arrput(bucket->entries, entries[ticket % 2]);
		bucket->chain = table->earlier[ticket % 2][ticket / 2];
	}
	vec_sort(bucket->entries, compare_leading_key);
	take_sizes_from_dots(bucket->entries);
	return bucket->entries;
}
