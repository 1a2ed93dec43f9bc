#include "resolve/runtime/hotspot/layout.h"

#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/image/exports.h"

#define MAX_ENTRIES 4096 // Of one table.
#define MAX_OFFSET 0x4000

// The forms of the tables' own entries.
#define FIELD_BYTES 48
#define FIELD_NAME 8
#define FIELD_IS_STATIC 24
#define FIELD_OFFSET 32
#define FIELD_ADDRESS 40
#define TYPE_BYTES 40
#define TYPE_SIZE 32
#define CONSTANT_BYTES 16

#define AT(member) offsetof(struct hotspot_layout, at.member)
#define STATIC(member) offsetof(struct hotspot_layout, statics.member)
#define CLASS(name) "vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]"

// A type's name alone stands for its size.
static const struct wanted {
	uint16_t member;
	const char *name, *other_name;
	uint8_t since, until; // The releases that must have it; 0 for no limit.
} wanted[] = {
#define ROW(at, ...)                                                                               \
	{                                                                                          \
		.member = (at), .name = __VA_ARGS__                                                \
	}
	ROW(STATIC(major), "Abstract_VM_Version::_vm_major_version"),
	ROW(STATIC(release), "Abstract_VM_Version::_s_vm_release"),
	ROW(STATIC(code_heaps), "CodeCache::_heaps"),
	ROW(STATIC(interpreter), "AbstractInterpreter::_code"),
	ROW(STATIC(call_stub_return), "StubRoutines::_call_stub_return_address"),
	ROW(STATIC(threads), "ThreadsSMRSupport::_java_thread_list"),
	ROW(STATIC(flags), "JVMFlag::flags"),
	ROW(STATIC(flag_count), "JVMFlag::numFlags"),
	ROW(STATIC(heap), "Universe::_collectedHeap"),
	ROW(STATIC(oop_base), "CompressedOops::_narrow_oop._base", "CompressedOops::_base"),
	ROW(STATIC(oop_shift), "CompressedOops::_narrow_oop._shift", "CompressedOops::_shift"),
	ROW(STATIC(class_base), "CompressedKlassPointers::_narrow_klass._base",
	    "CompressedKlassPointers::_base"),
	ROW(STATIC(class_shift), "CompressedKlassPointers::_narrow_klass._shift",
	    "CompressedKlassPointers::_shift"),
	ROW(STATIC(thread_class), CLASS("Thread")),
	ROW(STATIC(string_class), CLASS("String")),
	ROW(AT(array_length), "GrowableArrayBase::_len"),
	ROW(AT(array_data), "GrowableArray<int>::_data"),
	ROW(AT(heap_memory), "CodeHeap::_memory"),
	ROW(AT(heap_map), "CodeHeap::_segmap"),
	ROW(AT(heap_shift), "CodeHeap::_log2_segment_size"),
	ROW(AT(space_low), "VirtualSpace::_low_boundary"),
	ROW(AT(space_limit), "VirtualSpace::_high_boundary"),
	ROW(AT(block_size), "HeapBlock"),
	ROW(AT(block_used), "HeapBlock::Header::_used"),
	ROW(AT(blob_name), "CodeBlob::_name"),
	ROW(AT(blob_size), "CodeBlob::_size"),
	ROW(AT(blob_frame_size), "CodeBlob::_frame_size"),
	ROW(AT(blob_code), "CodeBlob::_code_begin", "CodeBlob::_code_offset"),
	ROW(AT(blob_code_end), "CodeBlob::_data_offset"),
	ROW(AT(blob_mutable), "CodeBlob::_mutable_data", .since = 25),
	ROW(AT(blob_mutable_size), "CodeBlob::_mutable_data_size", .since = 25),
	ROW(AT(blob_relocation_size), "CodeBlob::_relocation_size", .since = 25),
	ROW(AT(nmethod_size), "nmethod"),
	ROW(AT(nmethod_method), "CompiledMethod::_method", "nmethod::_method"),
	ROW(AT(nmethod_id), "nmethod::_compile_id"),
	ROW(AT(nmethod_original_pc), "nmethod::_orig_pc_offset"),
	ROW(AT(nmethod_state), "nmethod::_state"),
	ROW(AT(nmethod_stubs), "nmethod::_stub_offset"),
	ROW(AT(nmethod_deopt), "CompiledMethod::_deopt_handler_begin",
	    "nmethod::_deopt_handler_offset"),
	ROW(AT(nmethod_deopt_mh), "CompiledMethod::_deopt_mh_handler_begin",
	    "nmethod::_deopt_mh_handler_offset"),
	ROW(AT(nmethod_scopes), "CompiledMethod::_scopes_data_begin",
	    "nmethod::_scopes_data_offset"),
	ROW(AT(nmethod_places), "nmethod::_scopes_pcs_offset"),
	ROW(AT(nmethod_places_end), "nmethod::_dependencies_offset", .until = 21),
	ROW(AT(nmethod_metadata), "nmethod::_metadata_offset", .until = 21),
	ROW(AT(nmethod_immutable), "nmethod::_immutable_data", .since = 25),
	ROW(AT(nmethod_immutable_size), "nmethod::_immutable_data_size", .since = 25),
	ROW(AT(place_size), "PcDesc"),
	ROW(AT(place_pc), "PcDesc::_pc_offset"),
	ROW(AT(place_scope), "PcDesc::_scope_decode_offset"),
	ROW(AT(queue_buffer), "StubQueue::_stub_buffer"),
	ROW(AT(queue_end), "StubQueue::_queue_end"),
	ROW(AT(codelet_size), "InterpreterCodelet::_size"),
	ROW(AT(codelet_name), "InterpreterCodelet::_description"),
	ROW(AT(method_constants), "Method::_constMethod"),
	ROW(AT(method_flags), "Method::_access_flags"),
	ROW(AT(const_size), "ConstMethod"),
	ROW(AT(const_total), "ConstMethod::_constMethod_size"),
	ROW(AT(const_pool), "ConstMethod::_constants"),
	ROW(AT(const_flags), "ConstMethod::_flags", "ConstMethod::_flags._flags"),
	ROW(AT(const_code_size), "ConstMethod::_code_size"),
	ROW(AT(const_name), "ConstMethod::_name_index"),
	ROW(AT(pool_size), "ConstantPool"),
	ROW(AT(pool_holder), "ConstantPool::_pool_holder"),
	ROW(AT(pool_length), "ConstantPool::_length"),
	ROW(AT(pool_source), "ConstantPool::_source_file_name_index"),
	ROW(AT(symbol_length), "Symbol::_length"),
	ROW(AT(symbol_body), "Symbol::_body"),
	ROW(AT(class_name), "Klass::_name"),
	ROW(AT(class_super), "Klass::_super"),
	ROW(AT(class_shape), "Klass::_layout_helper"),
	ROW(AT(class_pool), "InstanceKlass::_constants"),
	ROW(AT(class_fields), "InstanceKlass::_fields", "InstanceKlass::_fieldinfo_stream"),
	ROW(AT(class_loader_data), "Klass::_class_loader_data"),
	ROW(AT(loader_object), "ClassLoaderData::_class_loader"),
	ROW(AT(loader_is_hidden), "ClassLoaderData::_has_class_mirror_holder"),
	ROW(AT(list_length), "ThreadsList::_length"),
	ROW(AT(list_threads), "ThreadsList::_threads"),
	ROW(AT(thread_os), "JavaThread::_osthread", "Thread::_osthread"),
	ROW(AT(thread_object), "JavaThread::_threadObj"),
	ROW(AT(thread_stack_base), "JavaThread::_stack_base"),
	ROW(AT(thread_stack_size), "JavaThread::_stack_size"),
	ROW(AT(thread_anchor), "JavaThread::_anchor"),
	ROW(AT(thread_entering), "JavaThread::_current_pending_monitor"),
	ROW(AT(thread_waiting), "JavaThread::_current_waiting_monitor"),
	ROW(AT(thread_owner_id), "JavaThread::_monitor_owner_id", .since = 25),
	ROW(AT(thread_locks), "JavaThread::_lock_stack", .since = 21),
	ROW(AT(os_tid), "OSThread::_thread_id"),
	ROW(AT(anchor_sp), "JavaFrameAnchor::_last_Java_sp"),
	ROW(AT(anchor_fp), "JavaFrameAnchor::_last_Java_fp"),
	ROW(AT(locks_top), "LockStack::_top", .since = 21),
	ROW(AT(locks_base), "LockStack::_base[0]", .since = 21),
	ROW(AT(monitor_object), "ObjectMonitor::_object"),
	ROW(AT(monitor_owner), "ObjectMonitor::_owner"),
	ROW(AT(monitor_stack_locker), "ObjectMonitor::_stack_locker", .since = 25),
	ROW(AT(flag_size), "JVMFlag"),
	ROW(AT(flag_name), "JVMFlag::_name"),
	ROW(AT(flag_value), "JVMFlag::_addr"),
	ROW(AT(heap_collections), "CollectedHeap::_total_collections"),
	ROW(AT(header_class_shift), "markWord::klass_shift", .since = 25),
#undef ROW
};

struct reading {
	struct memory *memory;
	struct hotspot_layout *layout;
	bool found[ARRAY_SIZE(wanted)];
};

char *hotspot_text(struct memory *memory, uint64_t address, char *buffer, size_t size)
{
	// In a core, each read of a constant goes to the file, so first try it all at once.
	bool had_failed = memory->failed;
	if (memory_read(memory, address, buffer, size)) {
		buffer[size - 1] = '\0';
		return buffer;
	}
	memory->failed = had_failed;
	return memory_string(memory, address, buffer, size);
}

static uint64_t read_export(struct memory *memory, const char *name)
{
	uint64_t address = exports_find(memory->module->image, name).start.v;
	return address ? memory_word(memory, address + memory->module->bias) : 0;
}

struct hotspot_tables hotspot_tables_find(struct memory *memory)
{
	static const struct {
		const char *name;
		unsigned value;
	} form[] = {
		{ "gHotSpotVMStructEntryArrayStride", FIELD_BYTES },
		{ "gHotSpotVMStructEntryFieldNameOffset", FIELD_NAME },
		{ "gHotSpotVMStructEntryIsStaticOffset", FIELD_IS_STATIC },
		{ "gHotSpotVMStructEntryOffsetOffset", FIELD_OFFSET },
		{ "gHotSpotVMStructEntryAddressOffset", FIELD_ADDRESS },
		{ "gHotSpotVMTypeEntryArrayStride", TYPE_BYTES },
		{ "gHotSpotVMTypeEntrySizeOffset", TYPE_SIZE },
		{ "gHotSpotVMLongConstantEntryArrayStride", CONSTANT_BYTES },
	};
	for (size_t i = 0; i < ARRAY_SIZE(form); i++) {
		if (read_export(memory, form[i].name) != form[i].value)
			return (struct hotspot_tables){ 0 };
	}
	return (struct hotspot_tables){ read_export(memory, "gHotSpotVMStructs"),
					read_export(memory, "gHotSpotVMTypes"),
					read_export(memory, "gHotSpotVMLongConstants") };
}

static void offer(struct reading *reading, const char *name, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		const struct wanted *row = &wanted[i];
		if (strcmp(name, row->name) != 0 &&
		    (!row->other_name || strcmp(name, row->other_name) != 0))
			continue;
		bool is_static = row->member >= offsetof(struct hotspot_layout, statics);
		reading->found[i] = is_static == (value > MAX_OFFSET);
		if (reading->found[i])
			memcpy((char *)reading->layout + row->member, &value, sizeof(value));
	}
}

static void read_fields(struct reading *reading, uint64_t entry)
{
	struct memory *memory = reading->memory;
	for (int i = 0; i < MAX_ENTRIES && memory_word(memory, entry); i++, entry += FIELD_BYTES) {
		char type[48];
		char field[80];
		char name[sizeof(type) + sizeof(field) + 2];
		snprintf(name, sizeof(name), "%s::%s",
			 hotspot_text(memory, memory_word(memory, entry), type, sizeof(type)),
			 hotspot_text(memory, memory_word(memory, entry + FIELD_NAME), field,
				      sizeof(field)));
		bool is_static = memory_uint(memory, entry + FIELD_IS_STATIC, 4);
		offer(reading, name,
		      memory_word(memory, entry + (is_static ? FIELD_ADDRESS : FIELD_OFFSET)));
	}
}

static void read_numbers(struct reading *reading, uint64_t entry, unsigned stride, unsigned offset)
{
	struct memory *memory = reading->memory;
	for (int i = 0; i < MAX_ENTRIES && memory_word(memory, entry); i++, entry += stride) {
		char name[48];
		hotspot_text(memory, memory_word(memory, entry), name, sizeof(name));
		offer(reading, name, memory_word(memory, entry + offset));
	}
}

static const char *find_fault(const struct reading *reading)
{
	const struct hotspot_layout *layout = reading->layout;
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!reading->found[i] && layout->major >= wanted[i].since &&
		    (!wanted[i].until || layout->major <= wanted[i].until))
			return wanted[i].name;
	}
	const struct hotspot_offsets *at = &layout->at;
	if (MAX(at->place_pc, at->place_scope) + 4 > at->place_size)
		return "PcDesc";
	if (at->nmethod_id + 4 > at->nmethod_size)
		return "nmethod";
	return at->header_class_shift < 64 ? NULL : "markWord::klass_shift";
}

const char *hotspot_layout_read(struct memory *memory, struct hotspot_tables tables,
				struct hotspot_layout *ret)
{
	*ret = (struct hotspot_layout){ 0 };
	struct reading reading = { .memory = memory, .layout = ret };
	read_fields(&reading, tables.fields);
	read_numbers(&reading, tables.types, TYPE_BYTES, TYPE_SIZE);
	read_numbers(&reading, tables.constants, CONSTANT_BYTES, 8);
	ret->major = (unsigned)memory_uint(memory, ret->statics.major, 4);
	return find_fault(&reading);
}
