// Turns a row of call frame information, as libdw decodes it, into a compact rule.
#pragma once

#include "resolve/arch/frame_layout.h"
#include "resolve/unwind/expression.h"

// A rule with room for all that it may point to.
struct rule_draft {
	struct rule rule;
	struct recipe saved[REG_COUNT];
	struct expression expressions[REG_COUNT + 2];
	unsigned expression_count;
	bool saves_exception_regs; // Typical of the function that enters an exception's handler.
};

// False if @cfi, which may be NULL, has no usable row for @address.
bool cfi_find_rule(const struct arch *arch, Dwarf_CFI *cfi, uint64_t address,
		   struct rule_draft *ret);

// With @from_sp, the CFA is found from the stack pointer if it can be.
void rule_draft_from_layout(struct rule_draft *draft, const struct frame_layout *layout,
			    bool from_sp);

// Copy the rule, with all that it points to, into the rule_draft_size() bytes at @memory.
size_t rule_draft_size(const struct rule_draft *draft);
struct rule *rule_draft_finish(const struct rule_draft *draft, void *memory);
