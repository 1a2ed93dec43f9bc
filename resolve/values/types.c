#include "resolve/values/types.h"

#include <dwarf.h>
#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/die_names.h"

#define MAX_TYPE_DEPTH 16
#define MAX_NAME_LENGTH 200

// With -fdebug-types-section, a stub stands for the type.
static bool follow(Dwarf_Die *die, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), ret))
		return false;
	return !dwarf_attr(ret, DW_AT_signature, &attribute) || dwarf_formref_die(&attribute, ret);
}

bool type_of(Dwarf_Die *die, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	if (!follow(die, ret) || dwarf_peel_type(ret, ret) != 0)
		return false;
	return !dwarf_attr(ret, DW_AT_signature, &attribute) || dwarf_formref_die(&attribute, ret);
}

uint64_t type_size(Dwarf_Die *type)
{
	Dwarf_Word size;
	return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

bool type_is_character(Dwarf_Die *type)
{
	unsigned encoding = die_number(type, DW_AT_encoding, 0);
	return dwarf_tag(type) == DW_TAG_base_type && dwarf_bytesize(type) == 1 &&
	       (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char);
}

static char *array_name(Dwarf_Die *array, const char *element)
{
	char *name = xstrdup(element);
	Dwarf_Die range;
	for (int end = dwarf_child(array, &range); !end && strlen(name) < MAX_NAME_LENGTH;
	     end = dwarf_siblingof(&range, &range)) {
		unsigned count = die_number(&range, DW_AT_count,
					    die_number(&range, DW_AT_upper_bound, UINT32_MAX) + 1);
		SCOPED(free_pointer) char *shorter = name;
		name = count ? xasprintf("%s[%u]", shorter, count) : xasprintf("%s[]", shorter);
	}
	return name;
}

static char *name_of(Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die type;
	if (!follow(die, &type))
		return xstrdup("void");
	const char *name = dwarf_diename(&type);
	if (name || depth == MAX_TYPE_DEPTH)
		return xstrndup(name ?: "...", MAX_NAME_LENGTH);
	SCOPED(free_pointer) char *inner = name_of(&type, depth + 1);
	bool is_pointer = inner[0] && inner[strlen(inner) - 1] == '*';
	const char *space = is_pointer ? "" : " ";
	int tag = dwarf_tag(&type);
	switch (tag) {
	case DW_TAG_pointer_type:
		return xasprintf("%s%s*", inner, space);
	case DW_TAG_reference_type:
		return xasprintf("%s%s&", inner, space);
	case DW_TAG_rvalue_reference_type:
		return xasprintf("%s%s&&", inner, space);
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
		name = tag == DW_TAG_const_type ? "const" : "volatile";
		return is_pointer ? xasprintf("%s%s", inner, name)
				  : xasprintf("%s %s", name, inner);
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return TAKE(inner);
	case DW_TAG_array_type:
		return array_name(&type, inner);
	case DW_TAG_subroutine_type:
		return xasprintf("%s%s(...)", inner, space);
	default:
		return xstrdup("{...}");
	}
}

char *type_name_of(Dwarf_Die *die)
{
	return name_of(die, 0);
}

bool member_offset(Dwarf_Die *member, uint64_t *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	*ret = 0;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
		return !dwarf_hasattr(member, DW_AT_declaration);
	if (dwarf_formudata(&attribute, ret) == 0)
		return true;
	if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*ret = ops->number;
	return true;
}
