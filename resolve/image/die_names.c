#include "resolve/image/die_names.h"

#include <dwarf.h>

#include "resolve/base/containers.h"
#include "resolve/image/demangle.h"

#define MAX_DEPTH 32 // Damaged DWARF can have cycles.
#define RUST_CLOSURE "::{{closure}}"

#define die_each_child(child, parent)                                                              \
	for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) == 0 ? &child : NULL; more_;    \
	     more_ = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)

struct die_name {
	const void *die;
	const char *name;
	UT_hash_handle hh;
};

void die_names_release(struct die_names *names)
{
	hash_release(names->known, free);
}

unsigned die_number(Dwarf_Die *die, unsigned attribute, unsigned missing)
{
	Dwarf_Attribute found;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value) == 0
		       ? (unsigned)value
		       : missing;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){ 0 }));
}

static bool follow(Dwarf_Die *die, unsigned attribute)
{
	return dwarf_formref_die(dwarf_attr(die, attribute, &(Dwarf_Attribute){ 0 }), die);
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
	Dwarf_Die at = *die;
	for (int i = 0; i < MAX_DEPTH; i++) {
		if (!follow(&at, DW_AT_abstract_origin) && !follow(&at, DW_AT_specification) &&
		    !follow(&at, DW_AT_signature))
			break;
	}
	return at;
}

enum language {
	LANGUAGE_CXX, // Or any other that is not listed.
	LANGUAGE_C,
	LANGUAGE_D,
	LANGUAGE_ADA,
	// We cannot demangle the symbols of these. They qualify names with "::" and with ".".
	LANGUAGE_FORTRAN,
	LANGUAGE_DOTTED,
};

// After link-time optimisation only the declaration's unit knows it; dwz's shared units do not.
static enum language language_of(Dwarf_Die *die)
{
	Dwarf_Die declaration = die_declaration(die);
	Dwarf_Die unit;
	int code = dwarf_srclang(dwarf_diecu(&declaration, &unit, NULL, NULL));
	switch (code > 0 ? code : dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL))) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
		return LANGUAGE_C;
	case DW_LANG_D:
		return LANGUAGE_D;
	case DW_LANG_Ada83:
	case DW_LANG_Ada95:
		return LANGUAGE_ADA;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
		return LANGUAGE_FORTRAN;
	case DW_LANG_Pascal83:
	case DW_LANG_Modula2:
	case DW_LANG_Swift:
	case DW_LANG_Julia:
		return LANGUAGE_DOTTED;
	default:
		return LANGUAGE_CXX;
	}
}

// The function, type, namespace or unit around @die. DWARF has no links upwards.
static Dwarf_Die owner_of(Dwarf_Die *die)
{
	Dwarf_Die owner = { 0 };
	Dwarf_Die at = { 0 };
	dwarf_diecu(die, &at, NULL, NULL);
	while (at.addr && at.addr != die->addr) {
		Dwarf_Die parent = at;
		if (dwarf_tag(&parent) != DW_TAG_lexical_block)
			owner = parent;
		at.addr = NULL;
		die_each_child(child, &parent) {
			if (child.addr > die->addr)
				break;
			at = child;
		}
	}
	return owner;
}

static bool is_call_operator(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	return name && string_starts_with(name, "operator()");
}

// A lambda's type has no name. gcc marks its operator as artificial, and clang makes it a class.
static bool is_lambda(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) || dwarf_diename(type))
		return false;
	die_each_child(member, type) {
		if (is_call_operator(&member))
			return tag == DW_TAG_class_type || dwarf_hasattr(&member, DW_AT_artificial);
	}
	return false;
}

static uint64_t declared_at(Dwarf_Die *die)
{
	return (uint64_t)die_number(die, DW_AT_decl_line, 0) << 32 |
	       die_number(die, DW_AT_decl_column, 0);
}

static unsigned count_lambdas_before(Dwarf_Die *scope, Dwarf_Die *lambda, unsigned depth)
{
	unsigned count = 0;
	die_each_child(child, scope) {
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_DEPTH) {
			count += count_lambdas_before(&child, lambda, depth + 1);
		} else if (is_lambda(&child)) {
			int order = COMPARE(declared_at(&child), declared_at(lambda));
			count += order ? order < 0 : child.addr < lambda->addr;
		}
	}
	return count;
}

// As the demangler spells it, but typedefs stay.
static const char *type_name(struct strings *pool, Dwarf_Die type)
{
	const char *suffix = "";
	for (int i = 0; i < MAX_DEPTH && follow(&type, DW_AT_type); i++) {
		type = die_declaration(&type);
		if (dwarf_diename(&type))
			return strings_format(pool, "%s%s", dwarf_diename(&type), suffix);
		int tag = dwarf_tag(&type);
		suffix = strings_format(pool, "%s%s",
					tag == DW_TAG_const_type	      ? " const"
					: tag == DW_TAG_pointer_type	      ? "*"
					: tag == DW_TAG_reference_type	      ? "&"
					: tag == DW_TAG_rvalue_reference_type ? "&&"
									      : "",
					suffix);
	}
	return strings_format(pool, "%s%s", dwarf_tag(&type) == DW_TAG_pointer_type ? "void" : "?",
			      suffix);
}

static const char *with_parameters(struct strings *pool, const char *name, Dwarf_Die *function)
{
	const char *list = "";
	unsigned count = 0;
	die_each_child(child, function) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    !dwarf_hasattr(&child, DW_AT_artificial) && count++ < MAX_DEPTH)
			list = strings_format(pool, "%s%s%s", list, *list ? ", " : "",
					      type_name(pool, child));
	}
	return strings_format(pool, "%s(%s)", name, list);
}

// Rust's legacy symbols call every closure {{closure}}, while DWARF numbers them.
static const char *number_closures(struct strings *pool, const char *name, Dwarf_Die *die,
				   unsigned depth)
{
	size_t stem = strlen(name) - MIN(strlen(name), strlen(RUST_CLOSURE));
	const char *own = die->addr ? dwarf_diename(die) : NULL;
	if (strcmp(name + stem, RUST_CLOSURE) != 0 || !own || own[0] != '{' || depth > MAX_DEPTH)
		return name;
	Dwarf_Die owner = owner_of(die);
	name = number_closures(pool, strings_add_bytes(pool, name, stem), &owner, depth + 1);
	return strings_format(pool, "%s::%.*s", name, (int)strcspn(own, "<"), own);
}

static const char *demangled_name(struct strings *pool, Dwarf_Die *die)
{
	const char *linkage = die_string(die, DW_AT_linkage_name);
	linkage = linkage ? linkage : die_string(die, DW_AT_MIPS_linkage_name);
	const char *name = linkage ? demangle(pool, linkage) : NULL;
	Dwarf_Die declaration = die_declaration(die);
	return name ? number_closures(pool, demangle_shorten_lambdas(pool, name), &declaration, 0)
		    : NULL;
}

static const char *name_of(struct die_names *names, Dwarf_Die *die, unsigned depth);

// What goes before the names inside @owner: "" in a unit, and NULL if @owner has no name.
static const char *prefix_of(struct die_names *names, Dwarf_Die *owner, unsigned depth)
{
	int tag = owner->addr ? dwarf_tag(owner) : DW_TAG_compile_unit;
	if (tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit)
		return "";
	const char *name = name_of(names, owner, depth + 1);
	if (!name)
		return NULL;
	enum language language = language_of(owner);
	if (language != LANGUAGE_CXX)
		return strings_format(names->pool, "%s%s", name,
				      language == LANGUAGE_FORTRAN ? "::" : ".");
	// Overloads must not share their lambdas. main and extern "C" functions have none.
	Dwarf_Die declaration = die_declaration(owner);
	if (tag == DW_TAG_subprogram && !strchr(")}", name[strlen(name) - 1]) &&
	    !dwarf_hasattr(&declaration, DW_AT_external) && !demangled_name(names->pool, owner))
		name = with_parameters(names->pool, name,
				       dwarf_haschildren(&declaration) ? &declaration : owner);
	return strings_format(names->pool, "%s::", name);
}

static const char *lambda_name(struct strings *pool, const char *prefix, Dwarf_Die *lambda)
{
	Dwarf_Die owner = owner_of(lambda);
	return strings_format(pool, "%s{lambda#%u}", prefix,
			      count_lambdas_before(&owner, lambda, 0) + 1);
}

// Where a function is always inlined, clang puts its lambdas into an entry without a name.
static const char *orphan_name(struct strings *pool, const char *demangled, Dwarf_Die *lambda)
{
	const char *last = NULL;
	for (const char *at = demangled; (at = strstr(at, "$_")); at++) {
		if (string_starts_with(at + 2 + strspn(at + 2, "0123456789"), "::operator()"))
			last = at;
	}
	if (!last || strstr(last, "{lambda"))
		return demangled;
	return lambda_name(pool, strings_add_bytes(pool, demangled, (size_t)(last - demangled)),
			   lambda);
}

// gcc gives no mangled name to what is local to a unit, and clang calls a lambda there $_N.
static const char *compose_name(struct die_names *names, Dwarf_Die *die, unsigned depth)
{
	const char *demangled = demangled_name(names->pool, die);
	if (demangled && !(is_call_operator(die) && strstr(demangled, "$_")))
		return demangled;
	Dwarf_Die declaration = die_declaration(die);
	Dwarf_Die owner = owner_of(&declaration);
	const char *prefix = prefix_of(names, &owner, depth);
	const char *own = dwarf_diename(&declaration);
	if (is_call_operator(die) && is_lambda(&owner) && (prefix || demangled))
		return prefix ? name_of(names, &owner, depth + 1)
			      : orphan_name(names->pool, demangled, &owner);
	if (!prefix)
		return demangled;
	if (is_lambda(&declaration))
		return lambda_name(names->pool, prefix, &declaration);
	if (!own && dwarf_tag(die) == DW_TAG_namespace)
		own = "(anonymous namespace)";
	return demangled || !own || !*own ? demangled
					  : strings_format(names->pool, "%s%s", prefix, own);
}

// NULL if it has none.
static const char *name_of(struct die_names *names, Dwarf_Die *die, unsigned depth)
{
	// The copies of an inlined function share one name.
	Dwarf_Die origin = *die;
	if (dwarf_tag(die) == DW_TAG_inlined_subroutine)
		follow(&origin, DW_AT_abstract_origin);
	struct die_name *known;
	HASH_FIND_PTR(names->known, &origin.addr, known);
	if (known || depth > MAX_DEPTH)
		return known ? known->name : NULL;
	known = XCNEW(struct die_name);
	known->die = origin.addr;
	HASH_ADD_PTR(names->known, die, known);
	return known->name = compose_name(names, &origin, depth);
}

const char *die_names_find(struct die_names *names, Dwarf_Die *function)
{
	enum language language = language_of(function);
	const char *own = dwarf_diename(function);
	// C has no scopes, and Ada's are encoded in the name.
	const char *name = language == LANGUAGE_C	     ? demangled_name(names->pool, function)
			   : language == LANGUAGE_ADA && own ? demangle_ada(names->pool, own)
							     : name_of(names, function, 0);
	return strings_add(names->pool, name ? name : own ? own : "??");
}

enum name_quality die_names_quality(struct die_names *names, Dwarf_Die *function)
{
	const char *own = dwarf_diename(function);
	if (!own)
		return NAME_MISSING;
	enum language language = language_of(function);
	if (language == LANGUAGE_ADA || language == LANGUAGE_FORTRAN || language == LANGUAGE_DOTTED)
		return NAME_ONLY_READABLE;
	const char *name =
		own[0] == '{' || is_call_operator(function) ? name_of(names, function, 0) : NULL;
	return name && name[strlen(name) - 1] == '}' ? NAME_OF_CLOSURE : NAME_ORDINARY;
}
