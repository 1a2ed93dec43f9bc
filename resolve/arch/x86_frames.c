#include "resolve/arch/x86_frames.h"

#include "resolve/arch/flow.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>
#include <pthread.h>
#include <stdio.h>

#include "resolve/base/library.h"

struct instruction {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	int64_t word;
};

static const struct symbolic unknown;
static bool zydis_loaded;

// Its layouts change with each minor version, so only the one that we were built with will do.
static void load_zydis(void)
{
	char soname[32];
	snprintf(soname, sizeof(soname), "libZydis.so.%d.%d",
		 (int)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION), (int)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	zydis_loaded = OPTIONAL_LOAD(soname);
}

// The tracked register that @reg is part of, or NULL.
static struct symbolic *tracked(struct flow_state *state, ZydisRegister reg)
{
	ZydisRegister whole =
		OPTIONAL(ZydisRegisterGetLargestEnclosing)(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (whole == ZYDIS_REGISTER_RSP)
		return &state->regs[FLOW_SP];
	return whole == ZYDIS_REGISTER_RBP ? &state->regs[FLOW_FP] : NULL;
}

static struct symbolic *tracked_operand(struct flow_state *state,
					const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? tracked(state, operand->reg.value)
							    : NULL;
}

static struct symbolic address_of(struct flow_state *state, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return unknown;
	const struct symbolic *base = tracked(state, operand->mem.base);
	return base ? symbolic_plus(*base, operand->mem.disp.value) : unknown;
}

static struct symbolic value_of(struct flow_state *state, const ZydisDecodedOperand *operand)
{
	const struct symbolic *reg = tracked_operand(state, operand);
	return reg ? *reg : flow_load(state, address_of(state, operand));
}

static void pop_into(struct flow_state *state, struct symbolic *target, int64_t word)
{
	struct symbolic value = flow_load(state, state->regs[FLOW_SP]);
	state->regs[FLOW_SP] = symbolic_plus(state->regs[FLOW_SP], word);
	if (target)
		*target = value;
}

static void forget_written(const struct instruction *instruction, struct flow_state *state)
{
	for (unsigned i = 0; i < instruction->head.operand_count; i++) {
		struct symbolic *reg = tracked_operand(state, &instruction->operands[i]);
		if (reg && instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			*reg = unknown;
	}
}

static void apply(const struct instruction *instruction, struct flow_state *state)
{
	const ZydisDecodedOperand *first = &instruction->operands[0];
	const ZydisDecodedOperand *second = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->head.mnemonic;
	struct symbolic *sp = &state->regs[FLOW_SP];
	struct symbolic *target = tracked_operand(state, first);
	bool whole = first->size == instruction->word * 8;
	bool constant = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		*sp = symbolic_plus(*sp, -instruction->word);
		flow_store(state, *sp, target ? *target : unknown);
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		pop_into(state, target, instruction->word);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		*sp = state->regs[FLOW_FP];
		pop_into(state, &state->regs[FLOW_FP], instruction->word);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && whole) {
		if (target)
			*target = value_of(state, second);
		else
			flow_store(state, address_of(state, first), value_of(state, second));
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA && whole && target) {
		*target = address_of(state, second);
	} else if (mnemonic == ZYDIS_MNEMONIC_ADD && whole && target && constant) {
		*target = symbolic_plus(*target, second->imm.value.s);
	} else if (mnemonic == ZYDIS_MNEMONIC_SUB && whole && target && constant) {
		*target = symbolic_plus(*target, -second->imm.value.s);
	} else {
		forget_written(instruction, state);
	}
}

static struct flow_step x86_decode(const struct arch *arch, struct code code,
				   struct flow_state *state)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_zydis);
	if (!zydis_loaded)
		return (struct flow_step){ FLOW_STOP, 0, 0 };
	bool wide = arch->word_size == 8;
	ZydisDecoder decoder;
	ZydisMachineMode mode = wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32;
	ZydisStackWidth width = wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32;
	OPTIONAL(ZydisDecoderInit)(&decoder, mode, width);
	struct instruction instruction = { .word = arch->word_size };
	if (!ZYAN_SUCCESS(OPTIONAL(ZydisDecoderDecodeFull)(&decoder, code.bytes.data,
							   code.bytes.size, &instruction.head,
							   instruction.operands)))
		return (struct flow_step){ FLOW_STOP, 0, 0 };

	const ZydisDecodedOperand *first = &instruction.operands[0];
	ZydisInstructionCategory category = instruction.head.meta.category;
	ZydisMnemonic mnemonic = instruction.head.mnemonic;
	bool direct = first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	struct flow_step step = { FLOW_NEXT, instruction.head.length, 0 };
	if (direct)
		step.target = code.start.v + step.length + first->imm.value.u;

	if (category == ZYDIS_CATEGORY_CALL && direct && !first->imm.value.u)
		// A call to the next instruction only pushes the pc.
		state->regs[FLOW_SP] = symbolic_plus(state->regs[FLOW_SP], -instruction.word);
	else if (category == ZYDIS_CATEGORY_CALL)
		step.kind = FLOW_CALL;
	else if (category == ZYDIS_CATEGORY_RET)
		step.kind = FLOW_RETURN;
	else if (category == ZYDIS_CATEGORY_COND_BR)
		step.kind = FLOW_BRANCH;
	else if (category == ZYDIS_CATEGORY_UNCOND_BR)
		step.kind = direct ? FLOW_JUMP : FLOW_COMPUTED_JUMP;
	else if (mnemonic == ZYDIS_MNEMONIC_NOP)
		step.kind = FLOW_PADDING;
	else if (mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT ||
		 mnemonic == ZYDIS_MNEMONIC_INT3)
		step.kind = FLOW_STOP;
	else if (category != ZYDIS_CATEGORY_SYSCALL && category != ZYDIS_CATEGORY_INTERRUPT)
		apply(&instruction, state);
	return step;
}
#else
static struct flow_step x86_decode(const struct arch *arch, struct code code,
				   struct flow_state *state)
{
	(void)arch, (void)code, (void)state;
	return (struct flow_step){ FLOW_STOP, 0, 0 };
}
#endif

bool x86_read_frame(const struct arch *arch, const struct frame_query *query,
		    struct frame_layout *ret)
{
	return flow_read_frame(arch, x86_decode, query, ret);
}

bool x86_find_cfa(const struct arch *arch, const struct frame_query *query, struct recipe *ret)
{
	return flow_find_cfa(arch, x86_decode, query, ret);
}
