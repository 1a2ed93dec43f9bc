// Where HotSpot keeps things, from the tables that it exports for debuggers.
#pragma once

#include "resolve/runtime/memory.h"

// Offsets of fields, and sizes. Those that the release lacks are 0.
struct hotspot_offsets {
	uint64_t array_length, array_data; // Of a GrowableArray.
	uint64_t heap_memory, heap_map, heap_shift, space_low, space_limit;
	uint64_t block_size, block_used;
	uint64_t blob_name, blob_size, blob_frame_size;
	uint64_t blob_code, blob_code_end; // The first is a pointer; from JDK 25 on, an offset.
	uint64_t blob_mutable, blob_mutable_size, blob_relocation_size;
	uint64_t nmethod_size, nmethod_method, nmethod_id, nmethod_original_pc, nmethod_stubs,
		nmethod_state;
	uint64_t nmethod_deopt, nmethod_deopt_mh, nmethod_scopes; // As @blob_code.
	uint64_t nmethod_places, nmethod_places_end, nmethod_metadata;
	uint64_t nmethod_immutable, nmethod_immutable_size;
	uint64_t place_size, place_pc, place_scope; // Of a PcDesc.
	uint64_t queue_buffer, queue_end, codelet_size, codelet_name;
	uint64_t method_constants, method_flags;
	uint64_t const_size, const_total, const_pool, const_flags, const_code_size, const_name;
	uint64_t pool_size, pool_holder, pool_length, pool_source;
	uint64_t symbol_length, symbol_body;
	uint64_t class_name, class_super, class_shape, class_pool, class_fields;
	uint64_t class_loader_data, loader_object, loader_is_hidden;
	uint64_t list_length, list_threads;
	uint64_t thread_os, thread_object, thread_stack_base, thread_stack_size, thread_anchor;
	uint64_t thread_entering, thread_waiting, thread_owner_id, thread_locks;
	uint64_t os_tid, anchor_sp, anchor_fp, locks_top, locks_base;
	uint64_t monitor_object, monitor_owner, monitor_stack_locker;
	uint64_t flag_size, flag_name, flag_value;
	uint64_t heap_collections, header_class_shift;
};

// Addresses of variables.
struct hotspot_statics {
	uint64_t major, release;
	uint64_t code_heaps, interpreter, call_stub_return;
	uint64_t threads, flags, flag_count, heap;
	uint64_t oop_base, oop_shift, class_base, class_shift;
	uint64_t thread_class, string_class;
};

struct hotspot_layout {
	unsigned major; // As in "JDK 17"; 0 if it is not known.
	struct hotspot_offsets at;
	struct hotspot_statics statics;
};

// The three exported tables, each of which ends in a null name.
struct hotspot_tables {
	uint64_t fields, types, constants;
};

static inline bool hotspot_is_known(unsigned major)
{
	return major == 17 || major == 21 || major == 25;
}

// All zeros unless the module of @memory exports them in the usual form.
struct hotspot_tables hotspot_tables_find(struct memory *memory);

// NULL, or the name of something that the release should have and does not. @ret is set anyway.
const char *hotspot_layout_read(struct memory *memory, struct hotspot_tables tables,
				struct hotspot_layout *ret);

// A C string in the JVM's memory, cut to fit @buffer, which it returns.
char *hotspot_text(struct memory *memory, uint64_t address, char *buffer, size_t size);
