#include "resolve/values/prologue.h"

#include <dwarf.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/values/call_site.h"

#define MAX_ROWS 4096

static bool is_in_prologue(const struct activation *activation)
{
	Dwarf_Die function = activation->function;
	SCOPED(free_pointer) Dwarf_Addr *ends = NULL;
	Dwarf_Addr entry;
	return dwarf_entrypc(&function, &entry) == 0 && activation->pc >= entry &&
	       dwarf_entry_breakpoints(&function, &ends) > 0 && activation->pc < ends[0];
}

// As in clang's functions that have no frame pointer.
static bool is_based_on_sp(const struct activation *activation)
{
	Dwarf_Die function = activation->function;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	return dwarf_attr(&function, DW_AT_frame_base, &attribute) &&
	       dwarf_getlocation(&attribute, &ops, &count) == 0 && count == 1 &&
	       operation_register(ops) == activation->thread->arch->sp;
}

// The greatest distance from the stack pointer to the CFA, in the function's CFI.
static uint64_t full_frame_size(const struct activation *activation)
{
	const struct reader *reader = source_reader(activation->source);
	Dwarf_Die function = activation->function;
	Dwarf_Addr bias, base, at, end, next;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(reader->module, &bias);
	uint64_t size = 0;
	if (!cfi || dwarf_ranges(&function, 0, &base, &at, &end) <= 0)
		return 0;
	uint64_t shift = reader->dwarf_bias - bias;
	for (unsigned row = 0; at < end && row < MAX_ROWS; row++, at = next - shift) {
		SCOPED(free_pointer) Dwarf_Frame *frame = NULL;
		Dwarf_Op *ops;
		size_t count;
		if (dwarf_cfi_addrframe(cfi, at + shift, &frame) != 0 ||
		    dwarf_frame_info(frame, NULL, &next, NULL) < 0)
			break;
		if (dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 &&
		    ops->atom == DW_OP_bregx && ops->number == activation->thread->arch->sp)
			size = MAX(size, ops->number2);
	}
	return size;
}

bool prologue_is_outside_body(const struct activation *activation)
{
	if (!activation->exact)
		return false;
	const struct frame_state *frame = activation->frame;
	uint64_t size = frame->cfa - frame->regs.value[activation->thread->arch->sp];
	return is_in_prologue(activation) ||
	       (is_based_on_sp(activation) && size < full_frame_size(activation));
}
