// The instructions after the pc tell: they either take a frame down, or build one or leave without.
#include "resolve/runtime/v8/shape.h"

#define MAX_BUILTIN_STEPS 1000
#define MAX_CODE_STEPS 32 // A function's prologue and epilogue are shorter than this,
#define CODE_WINDOW 192 // and than this many bytes.

struct v8_known_shape {
	uint64_t pc;
	struct v8_shape shape;
	UT_hash_handle hh;
};

// Builtins move the return address through a register to add or drop arguments beneath it.
struct path {
	uint64_t address;
	struct flow_state state;
	struct symbolic pushed[2]; // The top of the stack,
	unsigned pushes; // as far as this path has pushed it.
};

struct search {
	const struct arch *arch;
	struct code code;
	bool is_function; // Its frame is whole at any call or computed jump.
	unsigned steps_left;
	struct flow_state unchanged;
	struct path *paths; // A vector of those still to follow.
	uint64_t *targets; // A vector of those that a path has jumped to.
	uint64_t call; // Where it met a call, in a function.
};

enum verdict {
	GO_ON,
	DEAD_END,
	FRAMED,
	LEAVES,
	BUILDS_FRAME,
};

// Apply the instruction whose @effect on fresh registers is given to the path's pushed words.
static void track_pushes(const struct arch *arch, struct path *path,
			 const struct flow_state *effect)
{
	struct symbolic sp = effect->regs[arch->sp];
	int32_t change = symbolic_is_offset_from(sp, arch->sp) ? sp.offset : 1;
	if (change == -V8_WORD) {
		path->pushed[1] = path->pushed[0];
		path->pushed[0] = (struct symbolic){ 0 };
		path->pushes = MIN(path->pushes + 1, ARRAY_SIZE(path->pushed));
		for (unsigned reg = 0; reg < REG_GENERAL_COUNT; reg++) {
			if (symbolic_equal(effect->slots[reg], sp))
				path->pushed[0] = path->state.regs[reg];
		}
	} else if (change) {
		path->pushes = 0;
	}
}

static struct symbolic stack_word(const struct arch *arch, const struct path *path, unsigned depth)
{
	struct symbolic address =
		symbolic_plus(path->state.regs[arch->sp], (int64_t)depth * V8_WORD);
	return depth < path->pushes ? path->pushed[depth] : flow_load(&path->state, address);
}

// jmp *(%table, %index, 8), or a jump just after adding the table's address.
static bool is_switch(const struct search *search, uint64_t address, unsigned length)
{
	uint64_t offset = address - search->code.start.v;
	const uint8_t *jump = search->code.bytes.data + offset;
	const uint8_t *end = jump + length;
	return (length >= 3 && end[-3] == 0xff && end[-2] == 0x24) ||
	       (offset >= 2 && jump[-2] == 0x03 && jump[-1] >= 0xc0);
}

static bool is_new_target(struct search *search, uint64_t address)
{
	vec_each(target, search->targets) {
		if (*target == address)
			return false;
	}
	arrput(search->targets, address);
	return true;
}

static enum verdict follow_step(struct search *search, struct path *path, struct flow_step step)
{
	uint64_t address = path->address;
	path->address += step.length;
	switch (step.kind) {
	case FLOW_STOP:
		return DEAD_END;
	case FLOW_NEXT:
	case FLOW_PADDING:
		return GO_ON;
	case FLOW_CALL: // A builtin calls the write barrier without a frame.
		search->call = address;
		return search->is_function ? FRAMED : GO_ON;
	case FLOW_BRANCH:
		if (is_new_target(search, step.target)) {
			arrput(search->paths, *path);
			arrlast(search->paths).address = step.target;
		}
		return GO_ON;
	case FLOW_JUMP:
		path->address = step.target;
		return is_new_target(search, step.target) ? GO_ON : DEAD_END;
	case FLOW_COMPUTED_JUMP:
		if (search->is_function)
			return FRAMED;
		return is_switch(search, address, step.length) ? GO_ON : LEAVES;
	case FLOW_RETURN:
	case FLOW_MAYBE_RETURN:
		break;
	}
	return LEAVES;
}

static enum verdict advance(struct search *search, struct path *path)
{
	const struct arch *arch = search->arch;
	uint64_t offset = path->address - search->code.start.v;
	if (offset >= search->code.bytes.size || !search->steps_left)
		return DEAD_END;
	search->steps_left--;
	struct code code = { { search->code.bytes.data + offset, search->code.bytes.size - offset },
			     { path->address } };
	struct flow_state effect = search->unchanged;
	struct flow_step step = arch->decode(arch, code, &effect);
	if (symbolic_equal(effect.regs[arch->fp], symbolic_start(arch->sp)))
		return BUILDS_FRAME;
	if (!symbolic_equal(effect.regs[arch->fp], symbolic_start(arch->fp)) ||
	    symbolic_is_offset_from(effect.regs[arch->sp], arch->fp))
		return FRAMED;
	track_pushes(arch, path, &effect);
	// Decoding is costly, and half of all instructions only compare or jump.
	if (memcmp(&effect, &search->unchanged, sizeof(effect)) != 0)
		arch->decode(arch, code, &path->state);
	return follow_step(search, path, step);
}

// Where no path tells, there is a frame: code without one is short.
static struct v8_shape find_shape(struct search *search, uint64_t pc)
{
	for (unsigned reg = 0; reg < REG_GENERAL_COUNT; reg++)
		search->unchanged.regs[reg] = symbolic_start(reg);
	struct path path = { pc, search->unchanged, .pushes = 0 };
	enum verdict verdict;
	while ((verdict = advance(search, &path)) == GO_ON ||
	       (verdict == DEAD_END && arrlen(search->paths))) {
		if (verdict == DEAD_END)
			path = arrpop(search->paths);
	}
	arrfree(search->paths);
	arrfree(search->targets);
	if (verdict != LEAVES && verdict != BUILDS_FRAME)
		return (struct v8_shape){ 0 };
	return (struct v8_shape){ true, stack_word(search->arch, &path, verdict == BUILDS_FRAME) };
}

struct v8_shape v8_builtin_shape(struct v8 *v8, struct link_addr pc)
{
	struct v8_known_shape *known;
	HASH_FIND(hh, v8->shapes, &pc.v, sizeof(pc.v), known);
	if (known)
		return known->shape;
	const struct image *image = v8->runtime.memory.module->image;
	struct search search = { image->arch, image_code_around(image, pc),
				 .steps_left = MAX_BUILTIN_STEPS };
	known = XNEW(struct v8_known_shape);
	*known = (struct v8_known_shape){ pc.v, .shape = find_shape(&search, pc.v) };
	HASH_ADD(hh, v8->shapes, pc, sizeof(known->pc), known);
	v8->cached_bytes += sizeof(*known);
	return known->shape;
}

// Sets @call to the address of the call at which the search ended, or to 0.
static struct v8_shape search_function(struct v8 *v8, const struct v8_code *code, uint64_t pc,
				       uint64_t *call)
{
	uint8_t window[CODE_WINDOW];
	size_t size = MIN(sizeof(window), code->start + code->identity.size - pc);
	struct search search = { v8->runtime.memory.arch,
				 { { window, size }, { pc } },
				 true,
				 .steps_left = MAX_CODE_STEPS };
	memory_read(&v8->runtime.memory, pc, window, size);
	struct v8_shape shape = find_shape(&search, pc);
	*call = search.call;
	return shape;
}

struct v8_shape v8_code_shape(struct v8 *v8, const struct v8_code *code, uint64_t pc)
{
	uint64_t call = 0;
	if (code->kind != V8_CODE_BASELINE)
		return search_function(v8, code, pc, &call);
	// Its first call builds its frame, and it jumps to a builtin to take that down.
	if (pc - code->start < CODE_WINDOW)
		search_function(v8, code, code->start, &call);
	const struct arch *arch = v8->runtime.memory.arch;
	return (struct v8_shape){ pc <= call, { .kind = RECIPE_AT_REG, .base = arch->sp } };
}

void v8_forget_shapes(struct v8 *v8)
{
	hash_release(v8->shapes, free);
}
