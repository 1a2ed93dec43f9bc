#include "resolve/unwind/rulebook.h"

#include "resolve/base/containers.h"
#include "resolve/image/fdes.h"
#include "resolve/image/gotab.h"
#include "resolve/image/symtab.h"
#include "resolve/unwind/cfi.h"

#define ENTRY_CODE_BYTES 128 // How far a program's entry code reaches, if nothing says.

// What is open of one image. Only .eh_frame is read until an address needs more.
struct chapter {
	const struct image *image;
	const struct debug_search *search;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	bool is_go;
	struct gotab gotab;
	struct reader *reader; // NULL until reader_of() is asked.
	bool debug_frame_sought;
	Dwarf_CFI *debug_frame;
	Dwarf_Addr debug_frame_bias;
	struct fde_index fdes;
	struct symtab *symtab;
};

struct rulebook {
	struct debug_search search;
	void **owned; // A vector.
};

struct rulebook *rulebook_create(const char **debug_dirs)
{
	struct rulebook *book = XCNEW(struct rulebook);
	book->search.dirs = debug_dirs;
	return book;
}

static void chapter_destroy(void *data)
{
	struct chapter *chapter = data;
	symtab_destroy(chapter->symtab);
	fde_index_release(&chapter->fdes);
	reader_destroy(chapter->reader);
	dwarf_cfi_end(chapter->eh_frame);
	elf_end(chapter->elf);
	free(chapter);
}

void rulebook_clear(struct rulebook *book)
{
	vec_each(pointer, book->owned)
		free(*pointer);
	arrfree(book->owned);
}

void rulebook_destroy(struct rulebook *book)
{
	if (book)
		rulebook_clear(book);
	free(book);
}

static void *keep(struct rulebook *book, void *pointer)
{
	arrput(book->owned, pointer);
	return pointer;
}

static struct chapter *open_chapter(struct rulebook *book, const struct image *image)
{
	struct chapter *chapter = image->use->unwinding.data;
	if (chapter)
		return chapter;
	chapter = XCNEW(struct chapter);
	chapter->image = image;
	chapter->search = &book->search;
	chapter->elf = image_begin_elf(image);
	chapter->eh_frame = dwarf_getcfi_elf(chapter->elf);
	chapter->is_go = gotab_open(image, chapter->elf, &chapter->gotab);
	chapter->fdes = fde_index_of(image, chapter->elf);
	image->use->unwinding = (struct image_tables){ chapter, chapter_destroy };
	return chapter;
}

static struct reader *reader_of(struct chapter *chapter)
{
	if (!chapter->reader)
		chapter->reader = reader_create(chapter->image, chapter->search);
	return chapter->reader;
}

// Empty if neither an FDE nor a symbol covers @address.
static struct link_range function_around(struct chapter *chapter, struct link_addr address)
{
	const struct link_range *fde = fde_index_find(&chapter->fdes, address);
	if (fde)
		return *fde;
	if (!chapter->symtab)
		chapter->symtab = symtab_create(reader_of(chapter));
	struct symbol symbol;
	return symtab_find(chapter->symtab, address, &symbol) ? symbol.range
							      : (struct link_range){ 0 };
}

static struct frame_query query_for(struct chapter *chapter, const struct site *site, bool exact)
{
	return (struct frame_query){ .code = image_code_around(site->image, site->address),
				     .pc = { site->address.v + !exact },
				     .function = function_around(chapter, site->address),
				     .after_call = !exact };
}

static bool rule_from_go(const struct chapter *chapter, const struct go_function *function,
			 struct link_addr address, struct rule_draft *draft)
{
	const struct arch *arch = chapter->image->arch;
	struct rule *rule = &draft->rule;
	// These two start afresh on the scheduler's stack.
	rule->via = VIA_CFI;
	rule->outermost = function->outermost || strcmp(function->name, "runtime.mcall") == 0 ||
			  strcmp(function->name, "runtime.morestack") == 0;
	int32_t size = gotab_frame_size(&chapter->gotab, function, address);
	if (rule->outermost || function->moves_sp || size < 0 || size > INT32_MAX / 2)
		return rule->outermost;
	int32_t pushed = arch_call_pushes(arch);
	rule->cfa = (struct recipe){ .kind = RECIPE_REG_PLUS,
				     .source = arch->sp,
				     .offset = size + pushed };
	if (pushed || size)
		rule->return_address = (struct recipe)SAVED_AT_CFA(0, pushed ? -pushed : -size);
	else
		rule->return_address =
			(struct recipe){ .kind = RECIPE_REG_PLUS, .source = arch->lr };
	// On x86-64 a Go frame starts with the saved frame pointer, which the stack switchers need.
	if (pushed == 8 && size)
		draft->saved[rule->saved_count++] = (struct recipe)SAVED_AT_CFA(arch->fp, -16);
	return true;
}

static bool rule_from_cfi(struct chapter *chapter, struct link_addr address,
			  struct rule_draft *draft)
{
	const struct arch *arch = chapter->image->arch;
	if (cfi_find_rule(arch, chapter->eh_frame, address.v, draft))
		return true;
	if (!chapter->debug_frame_sought && reader_has_debug_frame(reader_of(chapter)))
		chapter->debug_frame =
			dwfl_module_dwarf_cfi(chapter->reader->module, &chapter->debug_frame_bias);
	chapter->debug_frame_sought = true;
	return cfi_find_rule(arch, chapter->debug_frame, address.v - chapter->debug_frame_bias,
			     draft);
}

static const struct rule *trampoline_rule(const struct image *image, uint64_t pc)
{
	uint8_t around[TRAMPOLINE_WINDOW] = { 0 };
	for (unsigned i = 0; i < sizeof(around); i++)
		image_read(image, (struct link_addr){ pc - sizeof(around) / 2 + i }, &around[i], 1);
	return arch_match_trampoline(image->arch, around);
}

static bool is_entry_code(const struct image *image, const struct frame_query *query)
{
	if (query->function.end.v)
		return query->function.start.v == image->entry.v;
	return image->entry.v && query->pc.v - image->entry.v < ENTRY_CODE_BYTES;
}

static bool rule_from_code(struct chapter *chapter, const struct site *site, bool exact,
			   struct rule_draft *draft)
{
	const struct arch *arch = site->image->arch;
	struct frame_query query = query_for(chapter, site, exact);
	struct frame_layout layout;
	struct rule *rule = &draft->rule;
	*rule = (struct rule){ .via = VIA_CODE, .outermost = is_entry_code(site->image, &query) };
	draft->expression_count = 0;
	if (rule->outermost || !arch->read_frame(arch, &query, &layout))
		return rule->outermost;
	rule->cfa = layout.cfa;
	rule->return_address = layout.return_address;
	draft->saved[0] = layout.frame_pointer;
	draft->saved[0].target = arch->fp;
	rule->saved_count = 1;
	return true;
}

// Not every trampoline's CFI starts early enough to cover the byte before it.
static bool returns_to_trampoline(struct chapter *chapter, const struct site *site,
				  struct rule_draft *draft)
{
	return cfi_find_rule(site->image->arch, chapter->eh_frame, site->address.v + 1, draft) &&
	       draft->rule.signal_frame;
}

static const struct rule *compile_native(struct rulebook *book, struct chapter *chapter,
					 const struct site *site, bool exact, bool after_call)
{
	struct rule_draft draft = { 0 };
	bool found = (!exact && !after_call && returns_to_trampoline(chapter, site, &draft)) ||
		     rule_from_cfi(chapter, site->address, &draft);
	const struct rule *trampoline =
		found ? NULL : trampoline_rule(site->image, site->address.v + !exact);
	if (trampoline)
		return trampoline;
	return found || rule_from_code(chapter, site, exact, &draft)
		       ? keep(book, rule_draft_finish(&draft))
		       : NULL;
}

const struct site_rules *rulebook_compile(struct rulebook *book, struct site *site, bool exact)
{
	struct site_rules *rules = keep(book, XCNEW(struct site_rules));
	site->rules = rules;
	struct chapter *chapter = open_chapter(book, site->image);
	struct go_function go;
	if (chapter->is_go && gotab_find(&chapter->gotab, site->address, &go)) {
		struct rule_draft draft = { 0 };
		if (rule_from_go(chapter, &go, site->address, &draft))
			rules->rule = keep(book, rule_draft_finish(&draft));
		rules->can_be_returned_to = true;
	} else {
		bool after_call = image_ends_call(site->image, site->address);
		rules->rule = compile_native(book, chapter, site, exact, after_call);
		rules->can_be_returned_to =
			after_call || (rules->rule && rules->rule->signal_frame);
	}
	if (!exact && !rules->can_be_returned_to) {
		struct link_addr next = { site->address.v + 1 };
		const struct link_range *fde = fde_index_find(&chapter->fdes, next);
		rules->before_entry = fde && fde->start.v == next.v;
	}
	if (!image_intact(site->image))
		rules->rule = NULL;
	return rules;
}

const struct rule *rulebook_find_sp_rule(struct rulebook *book, struct site *site, bool exact)
{
	struct site_rules *rules = (struct site_rules *)rulebook_find(book, site, exact);
	if (rules->sp_rule_sought || !rules->rule)
		return rules->sp_rule;
	rules->sp_rule_sought = true;
	const struct arch *arch = site->image->arch;
	struct frame_query query = query_for(open_chapter(book, site->image), site, exact);
	struct rule rule = *rules->rule;
	rule.via = VIA_CODE;
	if (arch->find_cfa(arch, &query, &rule.cfa))
		rules->sp_rule = keep(book, xmemdup(&rule, sizeof(rule), sizeof(rule)));
	return rules->sp_rule;
}
