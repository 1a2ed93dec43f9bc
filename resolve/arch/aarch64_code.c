#include "resolve/arch/aarch64_code.h"

#define NOP 0xd503201f
#define BTI_C 0xd503245f
#define BR_X17 0xd61f0220
#define PLAIN_STUB_SIZE 16
#define GUARDED_STUB_SIZE 24 // With bti, autia1716 or both.

static const struct symbolic unknown;

static bool is_call(uint32_t word)
{
	// BL; BLR and its forms that authenticate.
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

bool aarch64_ends_in_call(const struct arch *arch, const uint8_t *before)
{
	(void)arch;
	return is_call((uint32_t)load_uint(before + CALL_BYTES - 4, 4, false));
}

// It follows the ADD of a register, which holds the table's entry.
bool aarch64_is_table_jump(const uint8_t *jump)
{
	return load_uint(jump - 4, 4, false) >> 24 == 0x8b;
}

// Register 31 is the stack pointer in some places, and zero in others.
static struct symbolic *tracked(struct flow_state *state, uint32_t field, bool may_be_sp)
{
	return (field & 31) < 31 || may_be_sp ? &state->regs[field & 31] : NULL;
}

static void assign(struct symbolic *reg, struct symbolic value)
{
	if (reg)
		*reg = value;
}

static struct symbolic base_plus(struct flow_state *state, uint32_t word, int64_t offset)
{
	const struct symbolic *base = tracked(state, word >> 5, true);
	return base ? symbolic_plus(*base, offset) : unknown;
}

enum indexing {
	INDEX_AFTER = 1,
	INDEX_NONE = 2,
	INDEX_BEFORE = 3
};

static void access_memory(const struct arch *arch, struct flow_state *state, uint32_t word,
			  int64_t offset, enum indexing indexing, bool whole, bool pair)
{
	bool load = word >> 22 & 1;
	bool vector = word >> 26 & 1;
	struct symbolic moved = base_plus(state, word, offset);
	struct symbolic address = indexing == INDEX_AFTER ? base_plus(state, word, 0) : moved;
	for (unsigned i = 0; !vector && i <= pair; i++) {
		struct symbolic *reg = tracked(state, word >> 10 * i, false);
		struct symbolic at = whole ? symbolic_plus(address, INT64_C(8) * i) : unknown;
		if (load)
			assign(reg, flow_load(state, at));
		else if (reg)
			flow_store(arch, state, at, *reg);
	}
	if (indexing == INDEX_AFTER || indexing == INDEX_BEFORE)
		assign(tracked(state, word >> 5, true), moved);
}

// Instructions that write a general register in ways that are not followed.
static bool writes_register(uint32_t word)
{
	bool computes = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
	bool loads = (word & 0x0e400000) == 0x08400000;
	// FMOV and FCVT to an integer, but not the other way; UMOV and SMOV; MRS.
	bool converts = (word & 0x7f20fc00) == 0x1e200000 && !(0x8c >> (word >> 16 & 7) & 1);
	return computes || loads || converts || (word & 0xbfe0ec00) == 0x0e002c00 ||
	       (word & 0xfff00000) == 0xd5300000;
}

static void apply(const struct arch *arch, struct flow_state *state, uint32_t word)
{
	unsigned size = word >> 30;
	if ((word & 0xbf800000) == 0x91000000) { // ADD and SUB of a constant.
		int64_t amount = (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
		assign(tracked(state, word, true),
		       base_plus(state, word, word >> 30 & 1 ? -amount : amount));
	} else if ((word & 0xffa0f000) == 0x04205000) { // ADDVL and ADDPL, by the size of a vector.
		assign(tracked(state, word, true), unknown);
	} else if ((word & 0x3a000000) == 0x28000000) { // LDP and STP.
		int64_t scale = word >> 26 & 1 ? 4 << size : size == 2 ? 8 : 4;
		access_memory(arch, state, word, sign_extend(word >> 15, 7) * scale, word >> 23 & 3,
			      size == 2, true);
	} else if ((word & 0x3b200400) == 0x38000400) { // LDR and STR that move their base.
		access_memory(arch, state, word, sign_extend(word >> 12, 9), word >> 10 & 3,
			      size == 3, false);
	} else if ((word & 0xff800000) == 0xf9000000) { // LDR and STR of 64 bits.
		access_memory(arch, state, word, (int64_t)(word >> 10 & 0xfff) * 8, INDEX_NONE,
			      true, false);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0) { // MOV
		const struct symbolic *source = tracked(state, word >> 16, false);
		assign(tracked(state, word, false), source ? *source : unknown);
	} else if ((word & 0xffc00000) == 0x92400000) { // AND with one run of ones, rotated.
		unsigned zeros = 63 - (word >> 10 & 63);
		bool low_bits = zeros < 32 && (word >> 16 & 63) == 64 - zeros;
		const struct symbolic *source = tracked(state, word >> 5, false);
		flow_mask(arch, state, tracked(state, word, true), source ? *source : unknown,
			  low_bits ? -(INT64_C(1) << zeros) : 0);
	} else if (writes_register(word)) {
		// ADD and SUB of an extended register can write the stack pointer, and so can AND.
		bool may_be_sp =
			(word & 0x3fe00000) == 0x0b200000 || (word & 0x7f800000) == 0x12000000;
		assign(tracked(state, word, may_be_sp), unknown);
	}
}

static struct flow_step branch(enum flow_kind kind, struct code code, uint32_t words, unsigned bits)
{
	return (struct flow_step){ kind, 4,
				   code.start.v + (uint64_t)(4 * sign_extend(words, bits)) };
}

struct flow_step aarch64_decode(const struct arch *arch, struct code code, struct flow_state *state)
{
	if (code.bytes.size < 4)
		return (struct flow_step){ FLOW_STOP, 0, 0 };
	uint32_t word = (uint32_t)load_uint(code.bytes.data, 4, false);
	if ((word & 0x7c000000) == 0x14000000) // B, BL
		return branch(word >> 31 ? FLOW_CALL : FLOW_JUMP, code, word, 26);
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) // B.cond, CBZ
		return branch(FLOW_BRANCH, code, word >> 5, 19);
	if ((word & 0x7e000000) == 0x36000000) // TBZ
		return branch(FLOW_BRANCH, code, word >> 5, 14);
	enum flow_kind kind = FLOW_NEXT;
	if (is_call(word))
		kind = FLOW_CALL;
	else if ((word & 0xfffff000) == 0xd65f0000)
		kind = FLOW_RETURN;
	else if ((word & 0xfefff000) == 0xd61f0000)
		kind = FLOW_COMPUTED_JUMP;
	else if (word == NOP)
		kind = FLOW_PADDING;
	else if (word < 0x10000 || (word & 0xffe0001f) == 0xd4200000) // UDF, BRK
		kind = FLOW_STOP;
	else
		apply(arch, state, word);
	return (struct flow_step){ kind, 4, 0 };
}

// [bti c;] adrp x16, slot; ldr x17, [x16, slot]; add x16, x16, slot; [autia1716;] br x17
bool aarch64_read_stub(const struct arch *arch, struct code code, uint64_t got, struct stub *ret)
{
	(void)arch, (void)got;
	struct cursor cursor = cursor_at(code.bytes, 0, false);
	uint64_t page = cursor_uint(&cursor, 4);
	if (page == BTI_C)
		page = cursor_uint(&cursor, 4);
	uint64_t pc = code.start.v + cursor.offset - 4;
	uint64_t load = cursor_uint(&cursor, 4);
	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return false;
	int64_t pages = sign_extend((page >> 5) << 2 | (page >> 29 & 3), 21);
	ret->slot = (pc & ~UINT64_C(0xfff)) + (uint64_t)pages * 4096 + (load >> 10 & 0xfff) * 8;
	while (!cursor.failed && cursor.offset < GUARDED_STUB_SIZE) {
		if (cursor_uint(&cursor, 4) == BR_X17) {
			ret->size = cursor.offset > PLAIN_STUB_SIZE ? GUARDED_STUB_SIZE
								    : PLAIN_STUB_SIZE;
			return true;
		}
	}
	return false;
}
