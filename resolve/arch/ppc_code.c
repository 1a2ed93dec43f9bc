#include "resolve/arch/ppc_code.h"

#include "resolve/base/containers.h"

#define NOP 0x60000000
#define TRAP 0x7fe00008
#define GET_PC 0x429f0005 // bcl 20,31,.+4
#define BCTR 0x4e800420
#define TOC_OFFSET 0x8000 // From the start of the GOT to where r2 points.

enum opcode {
	OP_ADDI = 14,
	OP_ADDIS = 15,
	OP_BC = 16,
	OP_SC = 17,
	OP_B = 18,
	OP_BRANCH_TO_REGISTER = 19,
	OP_EXTENDED = 31,
	OP_LWZ = 32,
	OP_STW = 36,
	OP_STWU = 37,
	OP_LMW = 46,
	OP_STMW = 47,
	OP_LD = 58,
	OP_STD = 62,
};

enum {
	XO_BCLR = 16,
	XO_STDUX = 181,
	XO_STWUX = 183,
	XO_OR = 444,
	XO_BCCTR = 528
};

static const struct symbolic unknown;

static unsigned extended_opcode(uint32_t word)
{
	return word >> 1 & 0x3ff;
}

static bool is_branch_to_register(uint32_t word)
{
	return word >> 26 == OP_BRANCH_TO_REGISTER &&
	       (extended_opcode(word) == XO_BCLR || extended_opcode(word) == XO_BCCTR);
}

// The instruction that 32-bit code uses to learn its own address sets the link register too.
static bool is_call(uint32_t word)
{
	return word & 1 && word != GET_PC &&
	       (word >> 26 == OP_B || word >> 26 == OP_BC || is_branch_to_register(word));
}

bool ppc_ends_in_call(const struct arch *arch, const uint8_t *before)
{
	return is_call((uint32_t)load_uint(before + CALL_BYTES - 4, 4, arch->big_endian));
}

static bool is_among(unsigned value, const uint16_t *values, size_t count)
{
	while (count && values[count - 1] != value)
		count--;
	return count;
}

static void apply_extended(uint32_t word, struct flow_state *state, struct symbolic *first,
			   struct symbolic *second)
{
	// Logic, shifts, moves from vectors and stores that move their base write the second
	// operand.
	static const uint16_t write_second[] = { 24,	26,  27,       28,	 51,  115, 58,
						 60,	124, XO_STDUX, XO_STWUX, 284, 316, 412,
						 XO_OR, 476, 536,      539,	 792, 794, 824,
						 826,	827, 922,      954,	 986 };
	// Comparisons, moves to special registers, and indexed and vector stores.
	static const uint16_t write_none[] = { 0, 32, 144, 149, 151, 215, 231, 407, 467, 598, 972 };
	unsigned operation = extended_opcode(word);
	if ((word & 0xfc1fffff) == 0x7c0802a6) // mflr
		*first = state->regs[REG_PPC_LR];
	else if ((word & 0xfc1fffff) == 0x7c0803a6) // mtlr
		state->regs[REG_PPC_LR] = *first;
	else if (operation == XO_OR && (word >> 21 & 31) == (word >> 11 & 31)) // mr
		*second = *first;
	else if (is_among(operation, write_second, ARRAY_SIZE(write_second)))
		*second = unknown;
	else if (!is_among(operation, write_none, ARRAY_SIZE(write_none)))
		*first = unknown;
}

static void apply(const struct arch *arch, uint32_t word, struct flow_state *state)
{
	struct symbolic *first = &state->regs[word >> 21 & 31];
	struct symbolic *second = &state->regs[word >> 16 & 31];
	unsigned opcode = word >> 26;
	bool wide = arch->word_size == 8;
	bool doubleword = opcode == OP_LD || opcode == OP_STD;
	// As a base, r0 stands for zero.
	struct symbolic address =
		word >> 16 & 31
			? symbolic_plus(*second,
					sign_extend(word & (doubleword ? 0xfffc : 0xffff), 16))
			: unknown;

	if (opcode == OP_ADDI) {
		*first = address;
	} else if (wide ? opcode == OP_LD && !(word & 3) : opcode == OP_LWZ) {
		*first = flow_load(state, address);
	} else if (wide ? opcode == OP_STD : opcode == OP_STW || opcode == OP_STWU) {
		flow_store(arch, state, address, *first);
		if (wide ? word & 1 : opcode == OP_STWU)
			*second = address;
	} else if (opcode == OP_LMW) {
		for (unsigned reg = word >> 21 & 31; reg < REG_GENERAL_COUNT; reg++)
			state->regs[reg] = unknown;
	} else if (opcode == OP_EXTENDED) {
		apply_extended(word, state, first, second);
	} else if (opcode >= 20 && opcode <= 30) { // Rotations and logic with a constant.
		*second = unknown;
	} else if (opcode == 7 || opcode == 8 || opcode == 12 || opcode == 13 ||
		   opcode == OP_ADDIS || opcode == OP_LD || (opcode >= 32 && opcode <= 35) ||
		   (opcode >= 40 && opcode <= 43)) { // Arithmetic, loads.
		*first = unknown;
	}
	// Loads and stores of less than a word, or of floats, that move their base.
	if (opcode >= 33 && opcode <= 55 && opcode % 2 && opcode != OP_STMW && opcode != OP_STWU)
		*second = address;
}

struct flow_step ppc_decode(const struct arch *arch, struct code code, struct flow_state *state)
{
	if (code.bytes.size < 4)
		return (struct flow_step){ FLOW_STOP, 0, 0 };
	uint32_t word = (uint32_t)load_uint(code.bytes.data, 4, arch->big_endian);
	unsigned opcode = word >> 26;
	bool always = opcode == OP_B || (word >> 21 & 0x14) == 0x14;
	struct flow_step step = { FLOW_NEXT, 4, 0 };
	if (is_call(word)) {
		step.kind = FLOW_CALL;
	} else if (word == GET_PC || (opcode == OP_SC && word & 1)) { // scv
		state->regs[REG_PPC_LR] = unknown;
	} else if (opcode == OP_B || opcode == OP_BC) {
		step.kind = always ? FLOW_JUMP : FLOW_BRANCH;
		step.target =
			code.start.v + (uint64_t)sign_extend(word & ~3U, opcode == OP_B ? 26 : 16);
	} else if (is_branch_to_register(word) && extended_opcode(word) == XO_BCLR) {
		step.kind = always ? FLOW_RETURN : FLOW_MAYBE_RETURN;
	} else if (is_branch_to_register(word) && always) {
		step.kind = FLOW_COMPUTED_JUMP;
	} else if (word == NOP) {
		step.kind = FLOW_PADDING;
	} else if (!opcode || word == TRAP) { // A traceback table starts with a zero word.
		step.kind = FLOW_STOP;
	} else {
		apply(arch, word, state);
	}
	return step;
}

// std r2, 24 or 40(r1); [addis r11 or r12, r2, high;] ld r12, low(...); ...; bctr
bool ppc64_read_stub(const struct arch *arch, struct code code, uint64_t got, struct stub *ret)
{
	struct cursor cursor = cursor_at(code.bytes, 0, arch->big_endian);
	uint64_t word = cursor_uint(&cursor, 4);
	if (word != 0xf8410018 && word != 0xf8410028)
		return false;
	ret->slot = got + TOC_OFFSET;
	uint64_t base = 2;
	word = cursor_uint(&cursor, 4);
	if ((word & 0xfc1f0000) == 0x3c020000) {
		ret->slot += (uint64_t)sign_extend(word, 16) << 16;
		base = word >> 21 & 31;
		word = cursor_uint(&cursor, 4);
	}
	if ((word & 0xffe00003) != 0xe9800000 || (word >> 16 & 31) != base)
		return false;
	ret->slot += (uint64_t)sign_extend(word, 16);
	while (!cursor.failed && cursor.offset < LONGEST_STUB) {
		word = cursor_uint(&cursor, 4);
		// A stub that is safe for threads ends in a plain branch to the resolver.
		if (word == BCTR || (word >> 26 == OP_B && !is_call((uint32_t)word))) {
			ret->size = cursor.offset;
			return true;
		}
	}
	return false;
}
