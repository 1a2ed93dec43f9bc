#include "resolve/runtime/hotspot/instructions.h"

#include "resolve/arch/flow.h"
#include "resolve/base/scoped.h"

#define MAX_FOLLOWED (UINT64_C(64) << 10) // Bytes of code, on each side of the pc.
#define MAX_KNOWN_LAYOUTS 256 // Of one blob.

struct known_layout {
	uint64_t pc;
	struct recipe cfa, return_address, saved_fp; // Unknown if the search failed.
};

uint64_t code_find(struct bytes code, uint64_t start, const char *pattern, size_t length)
{
	const uint8_t *found = code.size ? memmem(code.data, code.size, pattern, length) : NULL;
	return found ? start + (uint64_t)(found - code.data) : 0;
}

static struct cursor code_at(struct jvm *jvm, uint64_t address, uint8_t *buffer, size_t size)
{
	memory_read(&jvm->runtime.memory, address, buffer, size);
	return cursor_at((struct bytes){ buffer, size }, 0, false);
}

// Passes over @bytes, if they come next.
#define SKIP(cursor, bytes) skip(cursor, bytes, sizeof(bytes) - 1)

static bool skip(struct cursor *cursor, const char *bytes, size_t size)
{
	struct cursor ahead = *cursor;
	const uint8_t *data = cursor_take(&ahead, size);
	if (!data || memcmp(data, bytes, size) != 0)
		return false;
	*cursor = ahead;
	return true;
}

/*
 * A prologue is `push rbp; sub rsp, N`, or `sub rsp, N + 8; mov [rsp + N], rbp`. An epilogue is
 * `add rsp, N; pop rbp`, or `leave`. Outside these, the stack is aligned only if the frame is
 * there.
 */
enum frame_stage instruction_stage(struct jvm *jvm, const struct blob *blob, struct position frame)
{
	if (frame.sp % STACK_ALIGNMENT || !blob->frame_bytes)
		return STAGE_NONE;
	uint8_t buffer[12];
	struct cursor code = code_at(jvm, frame.pc, buffer, sizeof(buffer));
	uint64_t size = blob->frame_bytes - 2 * WORD;
	if (SKIP(&code, "\x5d"))
		return STAGE_FP_PUSHED;
	if ((SKIP(&code, "\x48\x89\x6c\x24") && cursor_uint(&code, 1) == size) ||
	    (SKIP(&code, "\x48\x89\xac\x24") && cursor_uint(&code, 4) == size))
		return STAGE_FP_UNSAVED;
	SKIP(&code, "\x48\x8b\xec"); // mov rbp, rsp
	return (SKIP(&code, "\x48\x83\xec") && cursor_uint(&code, 1) == size) ||
			       (SKIP(&code, "\x48\x81\xec") && cursor_uint(&code, 4) == size)
		       ? STAGE_FP_PUSHED
		       : STAGE_BUILT;
}

// test [REGISTER], eax
bool instruction_is_safepoint(struct jvm *jvm, uint64_t pc)
{
	uint8_t buffer[3];
	struct cursor code = code_at(jvm, pc, buffer, sizeof(buffer));
	SKIP(&code, "\x41");
	return SKIP(&code, "\x85") && (cursor_uint(&code, 1) & 0xb8) == 0;
}

bool instruction_was_call(struct jvm *jvm, uint64_t pc)
{
	uint8_t before[CALL_BYTES];
	return memory_read(&jvm->runtime.memory, pc - sizeof(before), before, sizeof(before)) &&
	       arch_x86_64.ends_in_call(&arch_x86_64, before);
}

// Either a direct call, or `mov r10, TARGET; call r10`.
bool instruction_called(struct jvm *jvm, uint64_t pc, const struct blob *blob)
{
	if (!code_cache_holds(jvm, pc))
		return false;
	uint8_t buffer[13];
	struct cursor far = code_at(jvm, pc - sizeof(buffer), buffer, sizeof(buffer));
	struct cursor near = cursor_at(far.bytes, sizeof(buffer) - 5, false);
	uint64_t target = SKIP(&far, "\x49\xba") ? cursor_uint(&far, 8) : 0;
	if (!SKIP(&far, "\x41\xff\xd2"))
		target = SKIP(&near, "\xe8") ? pc + (uint64_t)cursor_int(&near, 4) : 0;
	return target >= blob->code && target < blob->code_end;
}

// The way to the interpreter comes last in the blob. It has `lea r13, [rsp + 8]`, or in JDK 17
// `pop rax; mov r13, rsp`.
bool instructions_saved_sp(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	if (!string_starts_with(blob->name, "I2C/C2I"))
		return false;
	SCOPED(bytes_free) struct bytes before = jvm_copy(jvm, blob->code, pc);
	return CODE_FIND(before, 1, "\x4c\x8d\x6c\x24\x08") ||
	       CODE_FIND(before, 1, "\x58\x4c\x8b\xec");
}

static struct known_layout follow_to_return(struct jvm *jvm, const struct blob *blob, uint64_t pc,
					    bool exact)
{
	struct named_stub stub = blob_stub_at(blob, pc - !exact);
	uint64_t start = pc - MIN(pc - stub.start, MAX_FOLLOWED);
	SCOPED(bytes_free)
	struct bytes code = jvm_copy(jvm, start, MIN(stub.end, pc + MAX_FOLLOWED));
	struct frame_query query = { &arch_x86_64,
				     { code, { start } },
				     { pc },
				     { { start }, { start + code.size } },
				     !exact };
	SCOPED(layout_table_release) struct layout_table table = { 0 };
	const struct frame_layout *layout = NULL;
	if (pc - start < code.size) {
		table = flow_to_return(&query, true);
		layout_table_find(&table, &query, &layout);
	}
	struct known_layout known = { .pc = pc };
	if (!layout)
		return known;
	known.cfa = layout->rule.cfa;
	known.return_address = layout->rule.return_address;
	if (!(layout->rule.lost & REG_BIT(RBP)))
		known.saved_fp = (struct recipe){ .kind = RECIPE_REG_PLUS, .source = RBP };
	for (unsigned i = 0; i < layout->rule.saved_count; i++) {
		if (layout->saved[i].target == RBP)
			known.saved_fp = layout->saved[i];
	}
	return known;
}

static const struct known_layout *find_layout(struct jvm *jvm, struct blob *blob, uint64_t pc,
					      bool exact)
{
	vec_each(known, blob->layouts) {
		if (known->pc == pc)
			return known;
	}
	if (arrlen(blob->layouts) == MAX_KNOWN_LAYOUTS)
		vec_clear(blob->layouts);
	arrput(blob->layouts, follow_to_return(jvm, blob, pc, exact));
	jvm->cached_bytes += sizeof(*blob->layouts);
	return &arrlast(blob->layouts);
}

// 0 if it cannot be had from the position and the stack.
static uint64_t evaluate(struct recipe recipe, struct stack_reader *stack, struct position frame,
			 uint64_t cfa)
{
	bool from_cfa = recipe.kind == RECIPE_AT_CFA || recipe.kind == RECIPE_CFA_PLUS;
	bool from_register = recipe.kind == RECIPE_AT_REG || recipe.kind == RECIPE_REG_PLUS;
	uint64_t base = from_cfa ? cfa : 0;
	if (from_register && recipe.source == RSP)
		base = frame.sp;
	else if (from_register && recipe.source == RBP &&
		 (position_has_fp(frame) || (cfa && recipe.kind == RECIPE_REG_PLUS)))
		base = frame.fp;
	uint64_t value = base + (uint64_t)(int64_t)recipe.offset;
	bool loads = recipe.kind == RECIPE_AT_CFA || recipe.kind == RECIPE_AT_REG;
	return base && (!loads || stack_read(stack, value, WORD, &value)) ? value : 0;
}

bool instructions_unwind(struct jvm *jvm, struct blob *blob, struct stack_reader *stack,
			 struct position frame, bool exact, struct position *ret)
{
	const struct known_layout *known = find_layout(jvm, blob, frame.pc, exact);
	uint64_t cfa = evaluate(known->cfa, stack, frame, 0);
	if (cfa <= frame.sp)
		return false;
	*ret = (struct position){ evaluate(known->return_address, stack, frame, cfa), cfa,
				  evaluate(known->saved_fp, stack, frame, cfa) };
	return ret->pc;
}
