#include "resolve/image/symtab.h"

#include "resolve/arch/jumps.h"
#include "resolve/base/containers.h"
#include "resolve/image/buckets.h"
#include "resolve/image/fdes.h"
#include "resolve/image/sections.h"

#define MAX_ENCLOSING 64 // How many earlier symbols are checked for one that encloses an address.
#define MAX_LABELS 4096 // How many labels a function without a size may have.
#define MAX_SIZELESS_BYTES (1 << 20)

struct symtab {
	struct buckets buckets;
	struct fde_index fdes;
	struct link_range *reaches; // A sorted vector: how far each function without a size gets.
};

struct symtab *symtab_create(struct reader *reader)
{
	struct symtab *table = XCNEW(struct symtab);
	buckets_fill(&table->buckets, reader);
	table->fdes = fde_index_of(reader->image, reader->elf);
	return table;
}

void symtab_destroy(struct symtab *table)
{
	if (!table)
		return;
	buckets_release(&table->buckets);
	fde_index_release(&table->fdes);
	arrfree(table->reaches);
	free(table);
}

bool symtab_is_full(const struct symtab *table)
{
	return table->buckets.full;
}

// Lower is more likely to be the name in the programmer's source: read, not __GI___libc_read.
static size_t obscurity(const struct symbol_entry *entry)
{
	const char *version = strchrnul(entry->name, '@');
	bool superseded = version[0] && version[1] != '@';
	size_t rank = GELF_ST_TYPE(entry->info) != STT_FUNC;
	rank = rank * 16 + MIN(strspn(entry->name, "_."), 15);
	rank = rank * 2 + (GELF_ST_BIND(entry->info) == STB_LOCAL);
	rank = rank * 2 + superseded;
	rank = rank * 2 + (GELF_ST_BIND(entry->info) == STB_WEAK);
	return rank * 4096 + MIN((size_t)(version - entry->name), 4095);
}

static const struct symbol_entry *better(const struct symbol_entry *best,
					 const struct symbol_entry *alias)
{
	if (!best)
		return alias;
	int order = COMPARE(obscurity(alias), obscurity(best));
	return (order ? order : strcmp(alias->name, best->name)) < 0 ? alias : best;
}

// PowerPC's linkers name a stub like "00000017.plt_call.puts". NULL for other names.
static const char *stub_target(const char *name)
{
	static const char *const kinds[] = { ".plt_call.", ".plt_call32.", ".plt_pic32.",
					     ".plt_branch.", ".long_branch." };
	for (size_t i = 0; name[0] >= '0' && name[0] <= '9' && i < ARRAY_SIZE(kinds); i++) {
		const char *kind = strstr(name, kinds[i]);
		if (kind && kind[strlen(kinds[i])])
			return kind + strlen(kinds[i]);
	}
	return NULL;
}

static struct symbol symbol_of(const struct symbol_entry *entry, uint64_t end)
{
	const char *target = stub_target(entry->name);
	return (struct symbol){ { { entry->start }, { end } },
				target ? target : entry->name,
				target };
}

// Where the next symbol starts, if that is near; else @start.
static uint64_t next_start_nearby(struct symtab *table, uint64_t start)
{
	uint64_t next = start + LONGEST_STUB + 1;
	for (size_t bucket = buckets_locate(&table->buckets, start);
	     bucket <= buckets_locate(&table->buckets, next); bucket++) {
		const struct symbol_entry *entries = buckets_open(&table->buckets, bucket);
		vec_each(entry, entries) {
			if (entry->start > start)
				next = MIN(next, entry->start);
		}
	}
	return next > start + LONGEST_STUB ? start : next;
}

// A local label in the middle of an FDE, or one such as NASM's "copy.loop".
static bool is_inner_label(struct symtab *table, const struct symbol_entry *entry)
{
	if (entry->size || entry->info != GELF_ST_INFO(STB_LOCAL, STT_NOTYPE) ||
	    stub_target(entry->name))
		return false;
	struct link_range fde = fde_index_find(&table->fdes, (struct link_addr){ entry->start });
	return fde.end.v ? fde.start.v != entry->start : strchr(entry->name, '.') != NULL;
}

static bool cover_without_size(struct symtab *table, const struct symbol_entry *entry,
			       struct link_addr address, struct symbol *ret)
{
	// The FDE of a signal trampoline starts a little before its symbol. Stubs share theirs.
	struct link_range fde = fde_index_find(&table->fdes, address);
	uint64_t end = fde.end.v && entry->start - fde.start.v <= 4 ? fde.end.v : entry->start;
	*ret = symbol_of(entry,
			 stub_target(entry->name) ? next_start_nearby(table, entry->start) : end);
	return address.v < ret->range.end.v ||
	       (address.v == entry->start && GELF_ST_TYPE(entry->info) == STT_FUNC);
}

// A place between two entries, in the order of their addresses.
struct position {
	struct buckets *buckets;
	size_t bucket, rank;
	const struct symbol_entry *entries; // The bucket's.
};

static struct position position_after(struct symtab *table, struct link_addr address)
{
	size_t bucket = buckets_locate(&table->buckets, address.v);
	const struct symbol_entry *entries = buckets_open(&table->buckets, bucket);
	size_t rank = sorted_rank(entries, arrlenu(entries), sizeof(entries[0]), address.v);
	return (struct position){ &table->buckets, bucket, rank, entries };
}

static const struct symbol_entry *step_down(struct position *at)
{
	while (!at->rank && at->bucket) {
		at->entries = buckets_open(at->buckets, --at->bucket);
		at->rank = arrlenu(at->entries);
	}
	return at->rank ? &at->entries[--at->rank] : NULL;
}

// It stays among the buckets that reach below @limit.
static const struct symbol_entry *step_up(struct position *at, uint64_t limit)
{
	while (at->rank == arrlenu(at->entries) &&
	       at->bucket < buckets_locate(at->buckets, limit - 1)) {
		at->entries = buckets_open(at->buckets, ++at->bucket);
		at->rank = 0;
	}
	return at->rank < arrlenu(at->entries) ? &at->entries[at->rank++] : NULL;
}

bool symtab_find(struct symtab *table, struct link_addr address, struct symbol *ret)
{
	struct position at = position_after(table, address);
	const struct symbol_entry *sized = NULL;
	const struct symbol_entry *sizeless = NULL;
	uint64_t nearest = 0;
	for (unsigned seen = 0; sized || seen < MAX_ENCLOSING; seen++) {
		const struct symbol_entry *entry = step_down(&at);
		if (!entry || (sized && entry->start != sized->start))
			break;
		nearest = MAX(nearest, entry->start);
		if (!entry->name[0])
			continue;
		if (address.v - entry->start < entry->size)
			sized = better(sized, entry);
		else if (!entry->size && entry->start == nearest)
			sizeless = better(sizeless, entry);
	}
	if (!sized)
		return sizeless && !is_inner_label(table, sizeless) &&
		       cover_without_size(table, sizeless, address, ret);
	*ret = symbol_of(sized, sized->start + sized->size);
	return true;
}

// Not data, a stub, or a mark such as "copy_end".
static bool may_be_function(const struct symbol_entry *entry)
{
	const char *tail = strrchr(entry->name, '_');
	return entry->name[0] && !stub_target(entry->name) &&
	       (GELF_ST_TYPE(entry->info) != STT_NOTYPE || !tail || strcmp(tail, "_end") != 0);
}

// The last function to start at or below @address, if that is from @lowest on and has no size.
static const struct symbol_entry *last_sizeless(struct symtab *table, struct link_addr address,
						uint64_t lowest)
{
	struct position at = position_after(table, address);
	const struct symbol_entry *best = NULL;
	for (unsigned seen = 0; seen < MAX_LABELS; seen++) {
		const struct symbol_entry *entry = step_down(&at);
		if (!entry || entry->start < lowest)
			break;
		if (is_inner_label(table, entry))
			continue;
		if (entry->size)
			return NULL;
		lowest = entry->start;
		best = may_be_function(entry) ? better(best, entry) : best;
	}
	// A label inside a function that has a size ends with that function.
	struct symbol around;
	if (best && symtab_find(table, (struct link_addr){ best->start - 1 }, &around) &&
	    around.range.end.v > best->start && around.range.end.v <= address.v)
		return NULL;
	return best;
}

// What follows the last instruction that the function can get to may have lost its own symbol.
static uint64_t reach_of(struct symtab *table, uint64_t start, uint64_t limit)
{
	size_t rank = sorted_rank(table->reaches, arrlenu(table->reaches),
				  sizeof(table->reaches[0]), start);
	if (rank && table->reaches[rank - 1].start.v == start)
		return table->reaches[rank - 1].end.v;
	const struct image *image = table->buckets.reader->image;
	struct code code = { image_bytes_at(image, (struct link_addr){ start }), { start } };
	code.bytes.size = MIN(code.bytes.size, MIN(limit - start, MAX_SIZELESS_BYTES));
	struct jumps jumps = jumps_find(image->arch, code);
	arrfree(jumps.leaving);
	struct link_range reach = { code.start, jumps.reach };
	arrput(table->reaches, reach);
	memmove(table->reaches + rank + 1, table->reaches + rank,
		(arrlenu(table->reaches) - 1 - rank) * sizeof(reach));
	table->reaches[rank] = reach;
	return reach.end.v;
}

bool symtab_infer(struct symtab *table, struct link_addr address, struct symbol *ret)
{
	struct link_range section;
	if (!table->buckets.has_locals ||
	    !section_code_around(table->buckets.reader->elf, address, &section))
		return false;
	struct link_range stretch = fde_index_stretch(&table->fdes, address);
	const struct symbol_entry *function =
		last_sizeless(table, address, MAX(section.start.v, stretch.start.v));
	if (!function)
		return false;
	uint64_t end = MIN(section.end.v, stretch.end.v);
	struct position at = position_after(table, address);
	for (const struct symbol_entry *next; (next = step_up(&at, end)) && next->start < end;) {
		if (!is_inner_label(table, next))
			end = next->start;
	}
	if (!fde_index_find(&table->fdes, address).end.v)
		end = reach_of(table, function->start, end);
	if (address.v < end)
		*ret = symbol_of(function, end);
	return address.v < end;
}

struct link_addr symtab_unnamed_start(struct symtab *table, struct link_addr address)
{
	struct link_range section;
	struct link_range fde = fde_index_find(&table->fdes, address);
	if (fde.end.v)
		return fde.start;
	const struct reader *reader = table->buckets.reader;
	const struct segment *segment = image_segment_at(reader->image, address);
	if (!segment || !segment->executable)
		return address;
	uint64_t start = MAX(segment->start.v, fde_index_stretch(&table->fdes, address).start.v);
	if (section_code_around(reader->elf, address, &section))
		start = MAX(start, section.start.v);
	struct position at = position_after(table, address);
	const struct symbol_entry *before = step_down(&at);
	if (before && before->size <= address.v - before->start)
		start = MAX(start, before->start + before->size);
	return (struct link_addr){ start };
}
