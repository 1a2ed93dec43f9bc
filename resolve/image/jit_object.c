// libelf cannot add segments to a file in memory, and libdwfl does not relocate .eh_frame.
#include "resolve/image/jit_object.h"

#include <elf.h>
#include <sys/mman.h>
#include <zlib.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define MAX_SECTIONS 16384
#define MAX_SEGMENTS 4096
#define SUMMED_BYTES 4096 // Of the symbols, and of their names.
#define ALIGNMENT 16UL

// Sizes, and members at @at in @buffer, of the ELF structure of that type in the object's class.
#define BY_CLASS(object, wide, narrow) ((object)->arch->word_size == 8 ? (wide) : (narrow))
#define SIZE(object, type) BY_CLASS(object, sizeof(Elf64_##type), sizeof(Elf32_##type))
#define MEMBER(object, at, type, name)                                                             \
	(at) + BY_CLASS(object, offsetof(Elf64_##type, name), offsetof(Elf32_##type, name)),       \
		BY_CLASS(object, sizeof((Elf64_##type){ 0 }.name),                                 \
			 sizeof((Elf32_##type){ 0 }.name))
#define GET(object, at, type, name) get(object, MEMBER(object, at, type, name))
#define PUT(object, at, type, name, value) put(object, MEMBER(object, at, type, name), value)

// All of an object, or a part.
struct object {
	const struct arch *arch;
	uint8_t *bytes; // A vector.
};

struct section {
	uint64_t address, offset, size, flags;
	uint32_t name, type, link, info;
};

static void object_release(struct object *object)
{
	arrfree(object->bytes);
}

static void sections_free(struct section **sections)
{
	arrfree(*sections);
}

static bool holds(const struct object *object, uint64_t offset, uint64_t size)
{
	return offset <= arrlenu(object->bytes) && size <= arrlenu(object->bytes) - offset;
}

static uint64_t get(const struct object *object, uint64_t offset, size_t size)
{
	return holds(object, offset, size)
		       ? load_uint(object->bytes + offset, (unsigned)size, object->arch->big_endian)
		       : 0;
}

static void put(struct object *object, uint64_t offset, size_t size, uint64_t value)
{
	if (holds(object, offset, size))
		store_uint(object->bytes + offset, (unsigned)size, object->arch->big_endian, value);
}

// Returns the offset of the new zeros.
static uint64_t extend(struct object *object, uint64_t size)
{
	size_t before = arrlenu(object->bytes);
	size_t start = roundup(before, ALIGNMENT);
	arrsetlen(object->bytes, start + size);
	if (object->bytes)
		memset(object->bytes + before, 0, start + size - before);
	return start;
}

static bool fetch(const struct jit_memory *memory, uint64_t address, uint64_t size,
		  struct object *ret)
{
	ret->arch = memory->arch;
	arrsetlen(ret->bytes, size);
	return size && memory->read(memory->context, (struct live_addr){ address }, ret->bytes,
				    size) == size;
}

// How many sections there are, if @object starts with a header for our architecture; else 0.
static size_t count_sections(const struct object *object)
{
	bool fits = holds(object, 0, SIZE(object, Ehdr)) &&
		    memcmp(object->bytes, ELFMAG, SELFMAG) == 0 &&
		    object->bytes[EI_CLASS] == BY_CLASS(object, ELFCLASS64, ELFCLASS32) &&
		    GET(object, 0, Ehdr, e_machine) == object->arch->elf_machine &&
		    GET(object, 0, Ehdr, e_shentsize) == SIZE(object, Shdr) &&
		    GET(object, 0, Ehdr, e_shnum) <= MAX_SECTIONS;
	return fits ? GET(object, 0, Ehdr, e_shnum) : 0;
}

// A vector.
static struct section *read_sections(const struct object *object, uint64_t table, size_t count)
{
	struct section *sections = NULL;
	for (uint64_t at = table; arrlenu(sections) < count; at += SIZE(object, Shdr)) {
		struct section section = { .offset = GET(object, at, Shdr, sh_offset),
					   .size = GET(object, at, Shdr, sh_size),
					   .flags = GET(object, at, Shdr, sh_flags),
					   .name = (uint32_t)GET(object, at, Shdr, sh_name),
					   .type = (uint32_t)GET(object, at, Shdr, sh_type),
					   .link = (uint32_t)GET(object, at, Shdr, sh_link),
					   .info = (uint32_t)GET(object, at, Shdr, sh_info) };
		// LLVM may load DWARF too, but DWARF refers to itself by offsets.
		if (section.flags & SHF_ALLOC)
			section.address = GET(object, at, Shdr, sh_addr);
		arrput(sections, section);
	}
	return sections;
}

static bool is_code(const struct section *section)
{
	return section->flags & SHF_EXECINSTR && section->address &&
	       section->address + section->size > section->address;
}

static void add_to_checksum(const struct jit_memory *memory, uint64_t address, uint64_t size,
			    struct object *buffer, struct jit_summary *summary)
{
	summary->cost += size;
	if (fetch(memory, address, size, buffer))
		summary->checksum = (uint32_t)crc32_z(summary->checksum, buffer->bytes, size);
	else
		vec_clear(buffer->bytes);
}

struct jit_summary jit_object_summarize(const struct jit_memory *memory, struct live_addr address,
					uint64_t size)
{
	struct jit_summary summary = { 0 };
	SCOPED(object_release) struct object part = { .arch = memory->arch };
	add_to_checksum(memory, address.v, SIZE(&part, Ehdr), &part, &summary);
	size_t count = size <= JIT_OBJECT_MAX ? count_sections(&part) : 0;
	add_to_checksum(memory, address.v + GET(&part, 0, Ehdr, e_shoff), count * SIZE(&part, Shdr),
			&part, &summary);
	SCOPED(sections_free) struct section *sections = read_sections(&part, 0, count);
	const struct section *symbols = NULL;
	vec_each(section, sections) {
		if (is_code(section))
			arrput(summary.code,
			       ((struct link_range){ { section->address },
						     { section->address + section->size } }));
		if (section->type == SHT_SYMTAB && section->link < count)
			symbols = section;
	}
	for (int i = 0; symbols && i < 2; i++) {
		const struct section *table = i ? &sections[symbols->link] : symbols;
		add_to_checksum(memory, address.v + table->offset, MIN(table->size, SUMMED_BYTES),
				&part, &summary);
	}
	return summary;
}

// Each symbol of a relocatable object counts from the start of its section.
static void place_symbols(struct object *object, const struct section *sections,
			  const struct section *table)
{
	for (uint64_t at = table->offset; at - table->offset < table->size;
	     at += SIZE(object, Sym)) {
		uint64_t home = GET(object, at, Sym, st_shndx);
		if (home && home < arrlenu(sections))
			PUT(object, at, Sym, st_value,
			    GET(object, at, Sym, st_value) + sections[home].address);
	}
}

static void relocate(struct object *object, const struct section *table,
		     const struct section *symbols, const struct section *target)
{
	const struct data_relocations *types = &object->arch->data_relocations;
	bool has_addends = table->type == SHT_RELA;
	for (uint64_t at = table->offset; at - table->offset < table->size;
	     at += has_addends ? SIZE(object, Rela) : SIZE(object, Rel)) {
		uint64_t place = GET(object, at, Rel, r_offset);
		uint64_t info = GET(object, at, Rel, r_info);
		uint64_t type = BY_CLASS(object, ELF64_R_TYPE(info), ELF32_R_TYPE(info));
		uint64_t symbol = BY_CLASS(object, ELF64_R_SYM(info), ELF32_R_SYM(info));
		bool wide = type == types->absolute_64 || type == types->relative_64;
		bool relative = type == types->relative_32 || type == types->relative_64;
		if (!type || place >= target->size ||
		    !(wide || relative || type == types->absolute_32))
			continue;
		size_t size = wide ? 8 : 4;
		uint64_t value =
			GET(object, symbols->offset + symbol * SIZE(object, Sym), Sym, st_value) +
			(has_addends ? GET(object, at, Rela, r_addend)
				     : get(object, target->offset + place, size));
		put(object, target->offset + place, size,
		    relative ? value - target->address - place : value);
	}
}

// The code is left alone: it is copied from where it runs.
static void relocate_data(struct object *object, const struct section *sections)
{
	// Sections may overlap, so their sizes alone do not bound the work.
	uint64_t allowance = arrlenu(object->bytes);
	for (int relocating = 0; relocating < 2; relocating++) {
		vec_each(table, sections) {
			bool is_due = relocating ? table->type == SHT_RELA || table->type == SHT_REL
						 : table->type == SHT_SYMTAB;
			if (!is_due || table->size > allowance ||
			    !holds(object, table->offset, table->size))
				continue;
			allowance -= table->size;
			if (!relocating)
				place_symbols(object, sections, table);
			else if (MAX(table->link, table->info) < arrlenu(sections) &&
				 !is_code(&sections[table->info]))
				relocate(object, table, &sections[table->link],
					 &sections[table->info]);
		}
	}
}

// It gets an address after all else if it has none.
static struct section *find_eh_frame(const struct object *object, struct section *sections)
{
	static const char name[] = ".eh_frame";
	uint64_t names = GET(object, 0, Ehdr, e_shstrndx);
	struct section *found = NULL;
	uint64_t end = 0;
	vec_each(section, sections) {
		uint64_t at = names < arrlenu(sections) ? sections[names].offset + section->name
							: UINT64_MAX;
		if (holds(object, at, sizeof(name)) &&
		    memcmp(object->bytes + at, name, sizeof(name)) == 0)
			found = section;
		if (section->address)
			end = MAX(end, section->address + section->size);
	}
	if (found && !found->address)
		found->address = roundup(end, ALIGNMENT);
	return found;
}

// A core may lack the code. The object's own copy, if it has one, differs only in addresses.
static void copy_code(const struct jit_memory *memory, struct object *object, struct section *code)
{
	SCOPED(object_release) struct object copy = { 0 };
	if (code->size > JIT_OBJECT_MAX ||
	    arrlenu(object->bytes) + code->size > 2 * JIT_OBJECT_MAX ||
	    !fetch(memory, code->address, code->size, &copy))
		return;
	code->type = SHT_PROGBITS;
	code->offset = extend(object, code->size);
	memcpy(object->bytes + code->offset, copy.bytes, code->size);
}

// @loaded is a vector of sections.
static void add_segments(struct object *object, struct section *loaded)
{
	vec_sort(loaded, compare_leading_key);
	uint64_t at = extend(object, arrlenu(loaded) * SIZE(object, Phdr));
	PUT(object, 0, Ehdr, e_type, ET_EXEC);
	PUT(object, 0, Ehdr, e_entry, 0);
	PUT(object, 0, Ehdr, e_phoff, at);
	PUT(object, 0, Ehdr, e_phentsize, SIZE(object, Phdr));
	PUT(object, 0, Ehdr, e_phnum, arrlenu(loaded));
	vec_each(section, loaded) {
		PUT(object, at, Phdr, p_type, PT_LOAD);
		PUT(object, at, Phdr, p_flags, is_code(section) ? PF_R | PF_X : PF_R);
		PUT(object, at, Phdr, p_offset, section->offset);
		PUT(object, at, Phdr, p_vaddr, section->address);
		PUT(object, at, Phdr, p_filesz, section->type == SHT_NOBITS ? 0 : section->size);
		PUT(object, at, Phdr, p_memsz, section->size);
		PUT(object, at, Phdr, p_align, 1);
		at += SIZE(object, Phdr);
	}
}

static size_t read_copy(void *context, struct live_addr offset, void *buffer, size_t size)
{
	const struct object *object = context;
	if (!holds(object, offset.v, size))
		return 0;
	memcpy(buffer, object->bytes + offset.v, size);
	return size;
}

static uint32_t checksum_of(struct object *copy)
{
	struct jit_summary summary =
		jit_object_summarize(&(struct jit_memory){ copy->arch, read_copy, copy },
				     (struct live_addr){ 0 }, arrlenu(copy->bytes));
	arrfree(summary.code);
	return summary.checksum;
}

int jit_object_link(const struct jit_memory *memory, struct live_addr address, uint64_t size,
		    uint32_t checksum)
{
	SCOPED(object_release) struct object object = { 0 };
	if (size > JIT_OBJECT_MAX || !fetch(memory, address.v, size, &object) ||
	    checksum_of(&object) != checksum)
		return -1;
	uint64_t at = GET(&object, 0, Ehdr, e_shoff);
	SCOPED(sections_free)
	struct section *sections = read_sections(&object, at, count_sections(&object));
	const struct section *eh_frame = find_eh_frame(&object, sections);
	if (GET(&object, 0, Ehdr, e_type) == ET_REL)
		relocate_data(&object, sections);
	SCOPED(sections_free) struct section *loaded = NULL;
	vec_each(section, sections) {
		if (is_code(section))
			copy_code(memory, &object, section);
		if (is_code(section) || section == eh_frame)
			arrput(loaded, *section);
		PUT(&object, at, Shdr, sh_addr, section->address);
		PUT(&object, at, Shdr, sh_offset, section->offset);
		PUT(&object, at, Shdr, sh_type, section->type);
		at += SIZE(&object, Shdr);
	}
	if (!loaded || arrlen(loaded) > MAX_SEGMENTS)
		return -1;
	add_segments(&object, loaded);
	SCOPED(close_fd) int fd = memfd_create("livestack-jit", MFD_CLOEXEC);
	return write(fd, object.bytes, arrlenu(object.bytes)) == arrlen(object.bytes) ? take_fd(&fd)
										      : -1;
}
