#include "resolve/values/evaluate.h"

#include <dwarf.h>

#include "resolve/base/containers.h"
#include "resolve/unwind/expression.h"
#include "resolve/values/call_site.h"

#define MAX_OPERATIONS 128
#define MAX_EVALUATIONS 64 // For one value: frame bases, and the values that callers passed.

static const char *evaluate(const struct activation *activation, struct operations operations,
			    unsigned *budget, uint64_t *ret);

const char *operations_find(const struct activation *activation, Dwarf_Attribute *attribute,
			    struct operations *ret)
{
	*ret = (struct operations){ .attribute = attribute };
	int found = dwarf_getlocation_addr(attribute, activation->pc, &ret->ops, &ret->count, 1);
	if (found < 0)
		return MISSING_UNSUPPORTED;
	return found && ret->count ? NULL : MISSING_OPTIMISED;
}

static const char *evaluate_attribute(const struct activation *activation,
				      Dwarf_Attribute *attribute, unsigned *budget, uint64_t *ret)
{
	struct operations operations;
	return operations_find(activation, attribute, &operations)
		       ?: evaluate(activation, operations, budget, ret);
}

static const char *read_register(const struct activation *activation, uint64_t number,
				 uint64_t *ret)
{
	const struct arch *arch = activation->thread->arch;
	uint8_t reg = arch_register(arch, number);
	if (regs_known(&activation->frame->regs, reg)) {
		*ret = activation->frame->regs.value[reg];
		return NULL;
	}
	bool is_scratch =
		reg < arch->regset.count && reg != arch->sp && !(arch->preserved & REG_BIT(reg));
	return is_scratch && !activation->exact ? MISSING_NOT_SAVED : MISSING_NOT_CAPTURED;
}

static const char *find_frame_base(const struct activation *activation, unsigned *budget,
				   uint64_t *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Die function = activation->function;
	if (!dwarf_attr(&function, DW_AT_frame_base, &attribute))
		return MISSING_UNSUPPORTED;
	const char *missing = evaluate_attribute(activation, &attribute, budget, ret);
	// Before the prologue and after the epilogue, a frame pointer is the caller's.
	const struct frame_state *frame = activation->frame;
	uint64_t sp = frame->regs.value[activation->thread->arch->sp];
	if (!missing && activation->exact && frame->cfa && (*ret > frame->cfa || *ret < sp))
		return MISSING_NOT_STORED;
	return missing;
}

// The value that @site, in @caller, has passed.
static const char *evaluate_passed(const struct activation *caller, Dwarf_Die site, uint64_t reg,
				   const Dwarf_Die *parameter, unsigned *budget, uint64_t *ret)
{
	Dwarf_Attribute value;
	return call_site_value(&site, reg, parameter, &value)
		       ? evaluate_attribute(caller, &value, budget, ret)
		       : MISSING_OPTIMISED;
}

static const char *find_passed(const struct activation *callee, uint64_t reg,
			       const Dwarf_Die *parameter, unsigned *budget, uint64_t *ret)
{
	const struct activation *caller = callee->caller;
	if (callee->called_at.addr)
		return evaluate_passed(caller, callee->called_at, reg, parameter, budget, ret);
	Dwarf_Die site;
	Dwarf_Attribute indirect;
	uint64_t target = 0;
	struct call_chain chain;
	if (!caller || !call_site_find(caller, &site) ||
	    (call_site_target(&site, &indirect) &&
	     evaluate_attribute(caller, &indirect, budget, &target)) ||
	    !call_site_follow(&site, target, callee, &chain))
		return MISSING_OPTIMISED;
	// What is gone has no registers, but may have passed on a constant or its own arguments.
	struct frame_state no_frame = { 0 };
	struct activation gone[MAX_CHAIN_LENGTH];
	for (unsigned i = 0; i < chain.count; i++) {
		gone[i] = (struct activation){ .thread = callee->thread,
					       .frame = &no_frame,
					       .caller = caller,
					       .called_at = site,
					       .source = callee->source,
					       .function = chain.links[i].function,
					       .bias = callee->bias };
		caller = &gone[i];
		site = chain.links[i].site;
	}
	return evaluate_passed(caller, site, reg, parameter, budget, ret);
}

// Whether the type that @op names is an integer that holds a whole register.
static bool keeps_word(const struct activation *activation, Dwarf_Attribute *attribute,
		       const Dwarf_Op *op)
{
	Dwarf_Die type;
	Dwarf_Attribute found;
	Dwarf_Word encoding;
	return dwarf_getlocation_die(attribute, op, &type) == 0 &&
	       dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &found), &encoding) == 0 &&
	       (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned) &&
	       dwarf_bytesize(&type) >= activation->thread->arch->word_size;
}

// gcc 14 for 32-bit PowerPC gives an entry value a type, and then converts it back. Arithmetic on a
// value that still has its type is not supported, so nothing may come in between.
static bool is_typed_entry_value(const struct activation *activation, struct operations operations)
{
	const Dwarf_Op *ops = operations.ops;
	if (ops[0].atom != DW_OP_entry_value)
		return false;
	for (size_t i = 1; i < operations.count && ops[i].atom == DW_OP_convert; i++) {
		if (!ops[i].number)
			return true;
		if (!keeps_word(activation, operations.attribute, &ops[i]))
			break;
	}
	return false;
}

static const char *find_entry_value(const struct activation *activation, Dwarf_Attribute *attribute,
				    const Dwarf_Op *op, unsigned *budget, uint64_t *ret)
{
	Dwarf_Attribute inner;
	Dwarf_Die parameter;
	Dwarf_Op *ops;
	size_t count;
	uint64_t reg = UINT64_MAX;
	bool by_name = op->atom == DW_OP_GNU_parameter_ref;
	if (!by_name && dwarf_getlocation_attr(attribute, op, &inner) == 0 &&
	    dwarf_getlocation(&inner, &ops, &count) == 0 && count == 1)
		reg = ops->atom == DW_OP_regval_type && keeps_word(activation, attribute, ops)
			      ? ops->number
			      : operation_register(ops);
	if (by_name ? dwarf_getlocation_die(attribute, op, &parameter) != 0 : reg == UINT64_MAX)
		return MISSING_OPTIMISED;
	return find_passed(activation, reg, by_name ? &parameter : NULL, budget, ret);
}

// The linker gives a variable that it has discarded the address 0.
static const char *relocate(const struct activation *activation, uint64_t *address)
{
	const char *missing = *address ? NULL : MISSING_OPTIMISED;
	*address += activation->bias;
	return missing;
}

// Copy @op to @ret, as a constant if the unwinder's evaluator would not know it.
static const char *translate(const struct activation *activation, Dwarf_Attribute *attribute,
			     const Dwarf_Op *op, unsigned *budget, Dwarf_Op *ret)
{
	const char *missing = NULL;
	uint64_t value = 0;
	Dwarf_Attribute indexed;
	*ret = *op;
	switch (op->atom) {
	case DW_OP_addr:
		value = op->number;
		missing = relocate(activation, &value);
		break;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		if (dwarf_getlocation_attr(attribute, op, &indexed) != 0 ||
		    dwarf_formaddr(&indexed, &value) != 0)
			return MISSING_UNSUPPORTED;
		missing = relocate(activation, &value);
		break;
	case DW_OP_call_frame_cfa:
		value = activation->frame->cfa;
		missing = value ? NULL : MISSING_NOT_CAPTURED;
		break;
	case DW_OP_fbreg:
		missing = find_frame_base(activation, budget, &value);
		value += op->number;
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		missing = read_register(activation, op->atom - (unsigned)DW_OP_breg0, &value);
		value += op->number;
		break;
	case DW_OP_bregx:
		missing = read_register(activation, op->number, &value);
		value += op->number2;
		break;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
	case DW_OP_GNU_parameter_ref:
		missing = find_entry_value(activation, attribute, op, budget, &value);
		break;
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		return MISSING_OPTIMISED;
	default:
		return NULL;
	}
	*ret = (Dwarf_Op){ .atom = DW_OP_constu, .number = value, .offset = op->offset };
	return missing;
}

struct window {
	const struct thread_state *thread;
	uint8_t bytes[sizeof(uint64_t)];
};

static bool fetch(void *context, uint64_t address, struct stack_range *ret)
{
	struct window *window = context;
	size_t size =
		thread_state_read(window->thread, address, window->bytes, sizeof(window->bytes));
	*ret = (struct stack_range){ address, { window->bytes, size } };
	return size;
}

static const char *evaluate(const struct activation *activation, struct operations operations,
			    unsigned *budget, uint64_t *ret)
{
	if (!*budget || operations.count > MAX_OPERATIONS)
		return MISSING_UNSUPPORTED;
	--*budget;
	if (operations.count == 1 && operation_register(operations.ops) != UINT64_MAX)
		return read_register(activation, operation_register(operations.ops), ret);
	Dwarf_Op ops[MAX_OPERATIONS];
	bool is_typed = operations.count && is_typed_entry_value(activation, operations);
	for (size_t i = 0; i < operations.count; i++) {
		if (is_typed && i) {
			ops[i] =
				(Dwarf_Op){ .atom = DW_OP_nop, .offset = operations.ops[i].offset };
			is_typed = operations.ops[i].number;
			continue;
		}
		const char *missing = translate(activation, operations.attribute,
						&operations.ops[i], budget, &ops[i]);
		if (missing)
			return missing;
	}
	struct window window = { .thread = activation->thread };
	struct capture capture = { .arch = activation->thread->arch,
				   .fetch = fetch,
				   .context = &window };
	struct stack_reader memory = { .capture = &capture };
	if (expression_evaluate(&(struct expression){ .ops = ops, .count = operations.count },
				&activation->frame->regs, 0, &memory, ret))
		return NULL;
	return memory.failed ? MISSING_NOT_CAPTURED : MISSING_UNSUPPORTED;
}

const char *operations_evaluate(const struct activation *activation, struct operations operations,
				uint64_t *ret)
{
	return evaluate(activation, operations, &(unsigned){ MAX_EVALUATIONS }, ret);
}
