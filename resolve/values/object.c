#include "resolve/values/object.h"

#include <dwarf.h>

#include "resolve/base/containers.h"
#include "resolve/values/call_site.h"
#include "resolve/values/evaluate.h"

// Some bytes of an object that is being put together.
struct piece {
	struct object *object;
	uint64_t offset, size;
};

// @data is NULL if the bytes are @missing.
static void fill(struct piece piece, const uint8_t *data, const char *missing)
{
	for (uint64_t i = 0; i < piece.size && piece.offset + i < MAX_ASSEMBLED_BYTES; i++) {
		piece.object->bytes[piece.offset + i] = data ? data[i] : 0;
		piece.object->missing[piece.offset + i] = data ? NULL : missing;
	}
}

static const char *fill_number(struct piece piece, uint64_t value, unsigned most_bytes)
{
	uint8_t bytes[sizeof(value)] = { 0 };
	if (piece.size > most_bytes)
		return MISSING_UNSUPPORTED;
	store_uint(bytes, (unsigned)piece.size, piece.object->thread->arch->big_endian, value);
	fill(piece, bytes, NULL);
	return NULL;
}

static const char *fill_block(struct piece piece, Dwarf_Block block)
{
	if (block.length != piece.size)
		return MISSING_UNSUPPORTED;
	fill(piece, block.data, NULL);
	return NULL;
}

static bool gives_address(struct operations operations)
{
	const Dwarf_Op *last = &operations.ops[operations.count - 1];
	return last->atom != DW_OP_stack_value && last->atom != DW_OP_implicit_value &&
	       operation_register(last) == UINT64_MAX;
}

// clang 14 forgets to load a value that it has spilled, and so narrows the address of its slot.
static bool masks_stack_address(const struct arch *arch, struct operations operations)
{
	if (operations.ops->atom != DW_OP_breg0 + arch->sp || gives_address(operations))
		return false;
	for (size_t i = 1; i < operations.count; i++) {
		uint8_t atom = operations.ops[i].atom;
		if (atom == DW_OP_and || atom == DW_OP_deref || atom == DW_OP_deref_size)
			return atom == DW_OP_and;
	}
	return false;
}

static const char *fill_piece(const struct activation *activation, struct operations operations,
			      struct piece piece)
{
	if (!operations.count || masks_stack_address(activation->thread->arch, operations))
		return MISSING_OPTIMISED;
	Dwarf_Block block;
	if (operations.count == 1 && operations.ops->atom == DW_OP_implicit_value)
		return dwarf_getlocation_implicit_value(operations.attribute, operations.ops,
							&block) == 0
			       ? fill_block(piece, block)
			       : MISSING_UNSUPPORTED;
	uint64_t value = 0;
	const char *missing = operations_evaluate(activation, operations, &value);
	if (missing || !gives_address(operations))
		return missing ?: fill_number(piece, value, activation->thread->arch->word_size);
	uint8_t bytes[MAX_ASSEMBLED_BYTES];
	piece.size = MIN(piece.size, sizeof(bytes));
	if (thread_state_read(activation->thread, value, bytes, piece.size) < piece.size)
		return MISSING_NOT_CAPTURED;
	fill(piece, bytes, NULL);
	return NULL;
}

static void assemble(const struct activation *activation, struct operations all, struct object *ret)
{
	struct operations part = { all.attribute, all.ops, 0 };
	struct piece piece = { .object = ret };
	for (Dwarf_Op *op = all.ops; op < all.ops + all.count && piece.offset < MAX_ASSEMBLED_BYTES;
	     op++) {
		if (op->atom == DW_OP_bit_piece) {
			piece.size = MAX_ASSEMBLED_BYTES;
			fill(piece, NULL, MISSING_UNSUPPORTED);
			return;
		}
		if (op->atom != DW_OP_piece)
			continue;
		part.count = (size_t)(op - part.ops);
		piece.size = op->number;
		const char *missing = fill_piece(activation, part, piece);
		if (missing)
			fill(piece, NULL, missing);
		piece.offset += MIN(piece.size, MAX_ASSEMBLED_BYTES);
		part.ops = op + 1;
	}
}

bool constant_read(Dwarf_Attribute *attribute, uint64_t *ret)
{
	if (!attribute)
		return false;
	unsigned form = dwarf_whatform(attribute);
	return form == DW_FORM_sdata || form == DW_FORM_implicit_const
		       ? dwarf_formsdata(attribute, (Dwarf_Sword *)ret) == 0
		       : dwarf_formudata(attribute, ret) == 0;
}

static const char *fill_constant(Dwarf_Attribute *attribute, struct piece whole)
{
	Dwarf_Block block;
	uint64_t value;
	if (dwarf_formblock(attribute, &block) == 0)
		return fill_block(whole, block);
	return constant_read(attribute, &value) ? fill_number(whole, value, sizeof(value))
						: MISSING_UNSUPPORTED;
}

const char *object_locate(const struct activation *activation, Dwarf_Die *variable, uint64_t size,
			  struct object *ret)
{
	*ret = (struct object){ .thread = activation->thread };
	fill((struct piece){ ret, 0, MAX_ASSEMBLED_BYTES }, NULL, MISSING_OPTIMISED);
	struct piece whole = { ret, 0, size };
	Dwarf_Attribute attribute;
	if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		return dwarf_attr_integrate(variable, DW_AT_const_value, &attribute)
			       ? fill_constant(&attribute, whole)
			       : MISSING_OPTIMISED;
	struct operations operations;
	const char *missing = operations_find(activation, &attribute, &operations);
	if (missing)
		return missing;
	uint8_t last = operations.ops[operations.count - 1].atom;
	if (last == DW_OP_piece || last == DW_OP_bit_piece) {
		assemble(activation, operations, ret);
		return NULL;
	}
	if (!gives_address(operations))
		return fill_piece(activation, operations, whole);
	uint8_t first = operations.ops->atom;
	ret->in_memory = true;
	ret->in_frame = (first == DW_OP_fbreg || (first >= DW_OP_breg0 && first <= DW_OP_breg31)) &&
			dwarf_formblock(&attribute, &(Dwarf_Block){ 0 }) == 0;
	return operations_evaluate(activation, operations, &ret->address);
}

size_t object_read_some(const struct object *object, uint64_t offset, size_t size, uint8_t *ret)
{
	if (object->in_memory)
		return thread_state_read(object->thread, object->address + offset, ret, size);
	size_t done = 0;
	for (;
	     done < size && offset + done < MAX_ASSEMBLED_BYTES && !object->missing[offset + done];
	     done++)
		ret[done] = object->bytes[offset + done];
	return done;
}

const char *object_read(const struct object *object, uint64_t offset, size_t size, uint8_t *ret)
{
	size_t done = object_read_some(object, offset, size, ret);
	if (done == size)
		return NULL;
	if (object->in_memory)
		return MISSING_NOT_CAPTURED;
	return offset + done < MAX_ASSEMBLED_BYTES ? object->missing[offset + done]
						   : MISSING_UNSUPPORTED;
}

const char *object_read_number(const struct object *object, uint64_t offset, uint64_t size,
			       uint64_t *ret)
{
	uint8_t bytes[sizeof(*ret)] = { 0 };
	*ret = 0;
	if (!size || size > sizeof(bytes))
		return MISSING_UNSUPPORTED;
	const char *missing = object_read(object, offset, size, bytes);
	*ret = load_uint(bytes, (unsigned)size, object->thread->arch->big_endian);
	return missing;
}
