#include "resolve/values/call_site.h"

#include <dwarf.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define MAX_NESTING 64
#define MAX_VISITS 32 // To functions, in one search for tail calls.

// DWARF 4 has GNU's forerunner of each of these attributes.
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned older, Dwarf_Attribute *ret)
{
	return dwarf_attr(die, name, ret) ?: dwarf_attr(die, older, ret);
}

static bool find_origin(Dwarf_Die *site, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(either(site, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
				 ret);
}

static void list_sites(Dwarf_Die *scope, unsigned nesting, Dwarf_Die **sites)
{
	Dwarf_Die die;
	if (nesting > MAX_NESTING || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			arrput(*sites, die);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			list_sites(&die, nesting + 1, sites);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static bool has_code(Dwarf_Die *function)
{
	return dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges);
}

static bool lists_tail_calls(Dwarf_Die *function)
{
	Dwarf_Attribute unused;
	return either(function, DW_AT_call_all_calls, DW_AT_GNU_all_call_sites, &unused) ||
	       either(function, DW_AT_call_all_tail_calls, DW_AT_GNU_all_tail_call_sites, &unused);
}

bool call_site_find(const struct activation *caller, Dwarf_Die *ret)
{
	Dwarf_Die *sites = NULL;
	Dwarf_Die function = caller->function;
	list_sites(&function, 0, &sites);
	unsigned found = 0;
	vec_each(site, sites) {
		Dwarf_Attribute attribute;
		Dwarf_Addr after;
		if (dwarf_formaddr(either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
				   &after) == 0 &&
		    after == caller->pc + 1) {
			*ret = *site;
			found++;
		}
	}
	arrfree(sites);
	return found == 1;
}

static bool function_starting_at(struct source *source, struct link_addr address, Dwarf_Die *ret)
{
	struct source_function function;
	if (!source_find_function(source, address, &function) ||
	    function.range.start.v != address.v)
		return false;
	*ret = function.die;
	return true;
}

// 0 unless one function has that name.
static uint64_t find_symbol(struct source *source, const char *name)
{
	Dwfl_Module *module = source_reader(source)->module;
	uint64_t found = 0;
	for (int i = 1, count = dwfl_module_getsymtab(module); name && i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *other =
			dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);
		if (!other || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || section == SHN_UNDEF ||
		    strcmp(other, name) != 0)
			continue;
		if (found && found != address)
			return 0;
		found = address;
	}
	return found;
}

// The function in @source that a direct call goes to.
static bool find_called(struct source *source, Dwarf_Die *site, Dwarf_Die *ret)
{
	Dwarf_Die origin;
	if (!find_origin(site, &origin))
		return false;
	*ret = origin;
	if (has_code(&origin))
		return true;
	const char *name =
		die_string(&origin, DW_AT_linkage_name) ?: die_string(&origin, DW_AT_name);
	struct link_addr address = { find_symbol(source, name) };
	return address.v && function_starting_at(source, address, ret) &&
	       (die_declaration(&origin).addr == die_declaration(ret).addr ||
		(dwarf_hasattr_integrate(&origin, DW_AT_external) &&
		 dwarf_hasattr_integrate(ret, DW_AT_external)));
}

struct search {
	const struct activation *callee;
	struct call_chain path, *found;
	unsigned visits, ways;
};

// False if some tail call cannot be followed.
static bool visit(struct search *search, Dwarf_Die *function)
{
	if (++search->visits > MAX_VISITS || clock_now() > search->callee->deadline ||
	    !lists_tail_calls(function))
		return false;
	if (function->addr == search->callee->function.addr) {
		*search->found = search->path;
		search->ways++;
	}
	Dwarf_Die *sites = NULL;
	list_sites(function, 0, &sites);
	bool followed = true;
	unsigned depth = search->path.count;
	vec_each(site, sites) {
		Dwarf_Attribute unused;
		Dwarf_Die next;
		if (!either(site, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &unused))
			continue;
		followed = depth < MAX_CHAIN_LENGTH &&
			   find_called(search->callee->source, site, &next);
		if (!followed)
			break;
		search->path.links[depth].function = *function;
		search->path.links[depth].site = *site;
		search->path.count = depth + 1;
		if (!(followed = visit(search, &next)))
			break;
	}
	arrfree(sites);
	return followed;
}

bool call_site_follow(Dwarf_Die *site, uint64_t target, const struct activation *callee,
		      struct call_chain *ret)
{
	Dwarf_Die first;
	struct link_addr address =
		module_link_addr(callee->frame->module, (struct live_addr){ target });
	// The search stays within the callee's file.
	if (target ? !function_starting_at(callee->source, address, &first)
		   : (callee->caller->source != callee->source && find_origin(site, &first) &&
		      has_code(&first)) ||
			     !find_called(callee->source, site, &first))
		return false;
	struct search search = { .callee = callee, .found = ret };
	return visit(&search, &first) && search.ways == 1;
}

Dwarf_Attribute *call_site_target(Dwarf_Die *site, Dwarf_Attribute *ret)
{
	return either(site, DW_AT_call_target, DW_AT_GNU_call_site_target, ret);
}

uint64_t operation_register(const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return op->atom - (unsigned)DW_OP_reg0;
	return op->atom == DW_OP_regx ? op->number : UINT64_MAX;
}

static bool is_passed_as(Dwarf_Die *passed, uint64_t reg, const Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	Dwarf_Op *ops;
	size_t count;
	if (parameter)
		return dwarf_formref_die(either(passed, DW_AT_call_parameter, DW_AT_abstract_origin,
						&attribute),
					 &origin) &&
		       origin.addr == parameter->addr;
	return dwarf_attr(passed, DW_AT_location, &attribute) &&
	       dwarf_getlocation(&attribute, &ops, &count) == 0 && count == 1 &&
	       operation_register(ops) == reg;
}

bool call_site_value(Dwarf_Die *site, uint64_t reg, const Dwarf_Die *parameter,
		     Dwarf_Attribute *ret)
{
	Dwarf_Die passed;
	for (int end = dwarf_child(site, &passed); !end; end = dwarf_siblingof(&passed, &passed)) {
		if (is_passed_as(&passed, reg, parameter))
			return either(&passed, DW_AT_call_value, DW_AT_GNU_call_site_value, ret);
	}
	return false;
}
