#include "resolve/runtime/v8/layout.h"

#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/image/exports.h"

#define MAX_CONSTANT 4096

// What a release does not export. The rest is zero here.
static const struct release {
	unsigned version;
	struct v8_layout layout;
} releases[] = {
	{ 1002, // Node.js 18
	  { .frame.feedback = -40,
	    .position_flags = 1,
	    .shared.data = 8,
	    .scope = { .flags = 12, .module_type = -1 },
	    .script.source_url = 104,
	    .bytecode.positions = 32,
	    .code = { .data = 16, .positions = 24, .regexp_kind = 3 },
	    .deoptimization = { .literals = 2, .id = 5, .shared = 6, .inlinings = 7 },
	    .translation = { "2103113131111111115334111112", 18, 20, false },
	    .turbofan_safepoints = { 0, 8 } } },
	{ 1103, // 20
	  { .frame.feedback = -40,
	    .position_flags = 1,
	    .shared.data = 8,
	    .scope = { .flags = 12, .module_type = -1 },
	    .script.source_url = 112,
	    .bytecode.positions = 32,
	    .code = { .entry = 40,
		      .data = 16,
		      .positions = 24,
		      .flags = 48,
		      .size = 56,
		      .regexp_kind = 3 },
	    .translation = { "103311313111112111111115333401111121", 23, 26, true },
	    .turbofan_safepoints = { 0, 8 } } },
	{ 1204, // 22
	  { .frame.feedback = -48,
	    .position_flags = 1,
	    .shared.data = 8,
	    .scope = { .flags = 12, .module_type = -1 },
	    .script.source_url = 112,
	    .bytecode.positions = 24,
	    .code = { .data = 8, .positions = 16, .regexp_kind = 3 },
	    .translation = { "5333213432103311111111111111111101111121", 0, 3, true },
	    .turbofan_safepoints = { 0, 8 },
	    .maglev_safepoints = { 0, 16 } } },
	{ 1306, // 24
	  { .frame.feedback = -48,
	    .position_flags = 1,
	    .shared.data = 8,
	    .scope = { .flags = 8, .start = 32, .module_type = 5 },
	    .script.source_url = 112,
	    .bytecode.positions = 24,
	    .code = { .data = 8, .positions = 16, .regexp_kind = 3 },
	    .translation = { "643321343331003311101111111111111111101111121", 0, 3, true },
	    .turbofan_safepoints = { 4, 12 },
	    .maglev_safepoints = { 4, 16 } } },
	{ 1406, // 26
	  { .frame.feedback = -48,
	    .position_flags = 2,
	    .shared.data = 8,
	    .scope = { .flags = 8, .start = 32, .module_type = 5 },
	    .script.source_url = 112,
	    .bytecode.positions = 24,
	    .code = { .data = 8, .positions = 16, .regexp_kind = 4 },
	    .translation = { "643321343331003311101111111111111111101111121", 0, 3, true },
	    .turbofan_safepoints = { 4, 12 },
	    .maglev_safepoints = { 4, 16 } } },
};

#define FIELD(name) offsetof(struct v8_layout, name)

// A name holds its field's C++ type, so some fields have had several.
static const struct {
	size_t field;
	const char *name;
} constants[] = {
	{ FIELD(type.map), "type_Map__MAP_TYPE" },
	{ FIELD(type.shared), "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" },
	{ FIELD(type.scope), "type_ScopeInfo__SCOPE_INFO_TYPE" },
	{ FIELD(type.script), "type_Script__SCRIPT_TYPE" },
	{ FIELD(type.debug_info), "type_DebugInfo__DEBUG_INFO_TYPE" },
	{ FIELD(type.bytecode), "type_BytecodeArray__BYTECODE_ARRAY_TYPE" },
	{ FIELD(type.interpreter_data), "type_InterpreterData__INTERPRETER_DATA_TYPE" },
	{ FIELD(type.code), "type_Code__CODE_TYPE" },
	{ FIELD(type.instruction_stream), "type_Code__CODE_TYPE" },
	{ FIELD(type.instruction_stream), "type_InstructionStream__INSTRUCTION_STREAM_TYPE" },
	{ FIELD(type.shared_wrapper), "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" },
	{ FIELD(type.shared_wrapper),
	  "type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE" },
	{ FIELD(type.first_nonstring), "FirstNonstringType" },
	{ FIELD(frame.function), "off_fp_function" },
	{ FIELD(frame.marker), "off_fp_context" },
	{ FIELD(frame.bytecode), "off_fp_bytecode_array" },
	{ FIELD(frame.bytecode_offset), "off_fp_bytecode_offset" },
	{ FIELD(frame.wasm_marker), "frametype_WasmFrame" },
	{ FIELD(instance_type), "class_Map__instance_type__uint16_t" },
	{ FIELD(function_shared), "class_JSFunction__shared__SharedFunctionInfo" },
	{ FIELD(shared.name), "class_SharedFunctionInfo__name_or_scope_info__Object" },
	{ FIELD(shared.name), "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_" },
	{ FIELD(shared.name),
	  "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_" },
	{ FIELD(shared.script), "class_SharedFunctionInfo__script_or_debug_info__HeapObject" },
	{ FIELD(shared.script), "class_SharedFunctionInfo__script__Tagged_HeapObject_" },
	{ FIELD(scope.first_variable), "scopeinfo_idx_first_vars" },
	{ FIELD(script.source), "class_Script__source__Object" },
	{ FIELD(script.name), "class_Script__name__Object" },
	{ FIELD(bytecode.data), "class_BytecodeArray__data__uintptr_t" },
	{ FIELD(code.header), "class_Code__instruction_start__uintptr_t" },
	{ FIELD(code.header), "class_InstructionStream__instruction_start__uintptr_t" },
	{ FIELD(code.flags), "class_Code__flags__uint32_t" },
	{ FIELD(code.size), "class_Code__instruction_size__int" },
	{ FIELD(code.baseline_kind), "CodeKindBaseline" },
	{ FIELD(deoptimization.literals), "DeoptimizationDataLiteralArrayIndex" },
	{ FIELD(deoptimization.id), "DeoptimizationDataOptimizationIdIndex" },
	{ FIELD(deoptimization.shared), "DeoptimizationDataSharedFunctionInfoIndex" },
	{ FIELD(deoptimization.shared), "DeoptimizationDataWrappedSharedFunctionInfoIndex" },
	{ FIELD(deoptimization.inlinings), "DeoptimizationDataInliningPositionsIndex" },
};

// What the readers take for granted. A build with compressed pointers differs in the first two.
static const struct {
	const char *name;
	int32_t value;
} invariants[] = {
	{ "TaggedSize", 8 },
	{ "SmiShiftSize", 31 },
	{ "HeapObjectTag", 1 },
	{ "class_FixedArrayBase__length__SMI", 8 },
	{ "class_FixedArray__data__uintptr_t", 16 },
	{ "class_String__length__int32_t", 12 },
	{ "class_SeqOneByteString__chars__char", 16 },
	{ "class_ConsString__second__String", 24 },
	{ "class_SlicedString__offset__SMI", 24 },
	{ "JSFunctionRegister", 7 },
	{ "InterpreterBytecodeArrayRegister", 12 },
	{ "InterpreterBytecodeOffsetRegister", 9 },
	{ "class_UncompiledData__start_position__int32_t", 16 },
	{ "OneByteStringTag", 8 },
	{ "ConsStringTag", 1 },
	{ "ExternalStringTag", 2 },
	{ "SlicedStringTag", 3 },
	{ "ThinStringTag", 5 },
	{ "scopeinfo_idx_ncontextlocals", 2 },
	{ "class_Script__line_ends__Object", 56 },
};

// From the file, since a process that is starting may not have mapped its data yet.
static bool read_int(const struct image *image, const char *symbol, int32_t *ret)
{
	struct link_addr address = exports_find(image, symbol).start;
	if (!address.v)
		return false;
	struct cursor cursor =
		cursor_at(image_bytes_at(image, address), 0, image->arch->big_endian);
	*ret = (int32_t)cursor_int(&cursor, 4);
	return true;
}

static bool read_constant(const struct image *image, const char *name, int32_t *ret)
{
	char symbol[128];
	snprintf(symbol, sizeof(symbol), "v8dbg_%s", name);
	return read_int(image, symbol, ret);
}

unsigned v8_layout_version(const struct image *image)
{
	int32_t major = 0, minor = 0;
	read_int(image, "_ZN2v88internal7Version6major_E", &major);
	read_int(image, "_ZN2v88internal7Version6minor_E", &minor);
	return 100 * (unsigned)major + (unsigned)minor;
}

static const struct release *find_release(unsigned version)
{
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (releases[i].version == version)
			return &releases[i];
	}
	return NULL;
}

bool v8_layout_is_known(unsigned version)
{
	return find_release(version);
}

static int32_t *field_of(struct v8_layout *layout, size_t constant)
{
	return (int32_t *)((char *)layout + constants[constant].field);
}

bool v8_layout_find(const struct image *image, unsigned version, struct v8_layout *ret)
{
	*ret = find_release(version)->layout;
	bool sound = true;
	for (size_t i = 0; i < ARRAY_SIZE(invariants); i++) {
		int32_t value;
		sound &= read_constant(image, invariants[i].name, &value) &&
			 value == invariants[i].value;
	}
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		read_constant(image, constants[i].name, field_of(ret, i));
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		int32_t value = *field_of(ret, i);
		sound &= value && value > -MAX_CONSTANT && value < MAX_CONSTANT;
	}
	read_constant(image, "class_Code__instruction_start__Address", &ret->code.entry);
	return sound && ret->code.header > 0 && ret->code.header % 16 == 0;
}
