#include "resolve/unwind/unwind_tables.h"

#include "resolve/base/containers.h"

#define COSTLY_STEPS 300 // A shorter search is repeated for each site, which saves its memory.

struct analysis {
	enum code_method method;
	struct link_addr function; // Its start, or 0.
	struct layout_table table;
};

static void destroy(void *data)
{
	struct unwind_tables *tables = data;
	vec_each(analysis, tables->analyses)
		layout_table_release(&analysis->table);
	arrfree(tables->analyses);
	symtab_destroy(tables->symtab);
	fde_index_release(&tables->fdes);
	reader_destroy(tables->reader);
	dwarf_cfi_end(tables->eh_frame);
	elf_end(tables->elf);
	free(tables);
}

struct unwind_tables *unwind_tables_of(const struct image *image, const struct debug_search *search)
{
	struct unwind_tables *tables = image->use->unwinding.data;
	if (tables)
		return tables;
	tables = XCNEW(struct unwind_tables);
	tables->image = image;
	tables->search = search;
	tables->elf = image_begin_elf(image);
	tables->eh_frame = dwarf_getcfi_elf(tables->elf);
	tables->is_go = gotab_open(image, tables->elf, &tables->gotab);
	tables->fdes = fde_index_of(image, tables->elf);
	image->use->unwinding = (struct image_tables){ tables, destroy };
	return tables;
}

static struct reader *reader_of(struct unwind_tables *tables)
{
	if (!tables->reader)
		tables->reader = reader_create(tables->image, tables->search);
	return tables->reader;
}

bool unwind_tables_find_cfi(struct unwind_tables *tables, struct link_addr address,
			    struct rule_draft *ret)
{
	const struct arch *arch = tables->image->arch;
	if (cfi_find_rule(arch, tables->eh_frame, address.v, ret))
		return true;
	if (!tables->debug_frame_sought)
		tables->debug_frame = reader_debug_frame(reader_of(tables));
	tables->debug_frame_sought = true;
	return cfi_find_rule(arch, tables->debug_frame, address.v - tables->reader->dwarf_bias,
			     ret);
}

struct link_range unwind_tables_find_function(struct unwind_tables *tables,
					      struct link_addr address)
{
	struct go_function go;
	if (tables->is_go && gotab_find(&tables->gotab, address, &go))
		return go.range;
	struct link_range fde = fde_index_find(&tables->fdes, address);
	if (fde.end.v)
		return fde;
	if (!tables->symtab)
		tables->symtab = symtab_create(reader_of(tables));
	struct symbol symbol;
	return symtab_find(tables->symtab, address, &symbol) ? symbol.range
							     : (struct link_range){ 0 };
}

static struct layout_table analyse(const struct frame_query *query, enum code_method method)
{
	if (method == CODE_FROM_ENTRY)
		return flow_from_entry(query);
	if (method == CODE_FROM_PROLOGUE)
		return flow_from_prologue(query);
	return flow_to_return(query, method == CODE_TO_OWN_RETURN);
}

static bool copy_layout(const struct frame_layout *layout, struct frame_layout *ret)
{
	if (layout)
		*ret = *layout;
	return layout;
}

bool unwind_tables_find_layout(struct unwind_tables *tables, const struct frame_query *query,
			       enum code_method method, struct frame_layout *ret)
{
	const struct frame_layout *layout = NULL;
	vec_each(known, tables->analyses) {
		if (known->method == method && known->function.v == query->function.start.v &&
		    layout_table_find(&known->table, query, &layout))
			return copy_layout(layout, ret);
	}
	struct analysis analysis = { method, query->function.start, analyse(query, method) };
	bool found = layout_table_find(&analysis.table, query, &layout) && copy_layout(layout, ret);
	if (analysis.table.steps >= COSTLY_STEPS)
		arrput(tables->analyses, analysis);
	else
		layout_table_release(&analysis.table);
	return found;
}
