#include "resolve/arch/x86_code.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>
#include <pthread.h>
#include <stdio.h>

#include "resolve/base/library.h"

struct instruction {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const struct arch *arch;
	struct flow_state *state;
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

// The general register that @reg is part of, or NULL.
static struct symbolic *tracked(const struct instruction *instruction, ZydisRegister reg)
{
	// From the order of the encoding to DWARF's, which is the same on i386.
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	ZydisRegister whole =
		OPTIONAL(ZydisRegisterGetLargestEnclosing)(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NULL;
	unsigned index = whole - ZYDIS_REGISTER_RAX;
	return &instruction->state
			->regs[instruction->arch->word_size == 8 ? numbers[index] : index];
}

static struct symbolic *register_of(const struct instruction *instruction, unsigned index)
{
	const ZydisDecodedOperand *operand = &instruction->operands[index];
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER
		       ? tracked(instruction, operand->reg.value)
		       : NULL;
}

static struct symbolic address_of(const struct instruction *instruction, unsigned index)
{
	const ZydisDecodedOperand *operand = &instruction->operands[index];
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operand->mem.index != ZYDIS_REGISTER_NONE ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return unknown;
	const struct symbolic *base = tracked(instruction, operand->mem.base);
	return base ? symbolic_plus(*base, operand->mem.disp.value) : unknown;
}

static struct symbolic value_of(const struct instruction *instruction, unsigned index)
{
	const struct symbolic *reg = register_of(instruction, index);
	return reg ? *reg : flow_load(instruction->state, address_of(instruction, index));
}

static void push(const struct instruction *instruction, struct symbolic value)
{
	const struct arch *arch = instruction->arch;
	struct symbolic *sp = &instruction->state->regs[arch->sp];
	*sp = symbolic_plus(*sp, -arch->word_size);
	flow_store(arch, instruction->state, *sp, value);
}

static void pop_into(const struct instruction *instruction, struct symbolic *target)
{
	struct symbolic *sp = &instruction->state->regs[instruction->arch->sp];
	struct symbolic value = flow_load(instruction->state, *sp);
	*sp = symbolic_plus(*sp, instruction->arch->word_size);
	if (target)
		*target = value;
}

static void forget_written(const struct instruction *instruction)
{
	for (unsigned i = 0; i < instruction->head.operand_count; i++) {
		struct symbolic *reg =
			instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
				? register_of(instruction, i)
				: NULL;
		if (reg)
			*reg = unknown;
	}
}

static void apply(const struct instruction *instruction)
{
	const struct arch *arch = instruction->arch;
	struct flow_state *state = instruction->state;
	ZydisMnemonic mnemonic = instruction->head.mnemonic;
	struct symbolic *target = register_of(instruction, 0);
	bool whole = instruction->operands[0].size == arch->word_size * 8;
	const ZydisDecodedOperand *second = &instruction->operands[1];
	bool with_constant = whole && target && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		push(instruction, value_of(instruction, 0));
	} else if (mnemonic == ZYDIS_MNEMONIC_PUSHFQ || mnemonic == ZYDIS_MNEMONIC_PUSHFD) {
		push(instruction, unknown);
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		pop_into(instruction, target);
	} else if (mnemonic == ZYDIS_MNEMONIC_POPFQ || mnemonic == ZYDIS_MNEMONIC_POPFD) {
		pop_into(instruction, NULL);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		state->regs[arch->sp] = state->regs[arch->fp];
		pop_into(instruction, &state->regs[arch->fp]);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && whole) {
		if (target)
			*target = value_of(instruction, 1);
		else
			flow_store(arch, state, address_of(instruction, 0),
				   value_of(instruction, 1));
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA && whole && target) {
		*target = address_of(instruction, 1);
	} else if (mnemonic == ZYDIS_MNEMONIC_ADD && with_constant) {
		*target = symbolic_plus(*target, second->imm.value.s);
	} else if (mnemonic == ZYDIS_MNEMONIC_SUB && with_constant) {
		*target = symbolic_plus(*target, -second->imm.value.s);
	} else if (mnemonic == ZYDIS_MNEMONIC_AND && with_constant) {
		flow_mask(arch, state, target, *target,
			  sign_extend(second->imm.value.u, 8 * arch->word_size));
	} else {
		forget_written(instruction);
	}
}

// The kernel leaves its result in the first register. The syscall instruction changes two more.
static void apply_system_call(const struct instruction *instruction)
{
	struct symbolic *sp = &instruction->state->regs[instruction->arch->sp];
	struct symbolic before = *sp;
	forget_written(instruction);
	*sp = before;
	instruction->state->regs[0] = unknown;
}

struct flow_step x86_decode(const struct arch *arch, struct code code, struct flow_state *state)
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
	struct instruction instruction = { .arch = arch, .state = state };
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
		push(&instruction, unknown);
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
	else if (category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT)
		apply_system_call(&instruction);
	else
		apply(&instruction);
	return step;
}
#else
struct flow_step x86_decode(const struct arch *arch, struct code code, struct flow_state *state)
{
	(void)arch, (void)code, (void)state;
	return (struct flow_step){ FLOW_STOP, 0, 0 };
}
#endif
