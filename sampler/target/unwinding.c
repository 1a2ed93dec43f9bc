#include "sampler/target/unwinding.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define VFORK_WINDOW SECOND // For this long, every capture is checked for a vfork child's exec.

static bool is_in_place(struct process *process, const struct frame *frame)
{
	const struct module *module = frame->module;
	if (module->image && module->image->build_id_at.v && process->proc.mem_fd >= 0)
		return space_match_build_id(process->space, module->image, module->bias) ==
		       MEMORY_MATCHES;
	const struct mapping *mapping = maptree_find(
		space_maps(process->space), (struct live_addr){ frame->pc.v - !frame->exact });
	if (!mapping || !mapping->inode)
		return true;
	SCOPED(free_pointer)
	char *path = proc_handle_read_link(&process->proc,
					   proc_handle_map_file(mapping->start, mapping->end).text);
	return path && strcmp(path, mapping->path) == 0;
}

// A library may have been unloaded, and another loaded at its address, since the maps were read.
static bool modules_in_place(struct process *process, const struct trace *trace, int64_t time)
{
	vec_each(frame, trace->frames) {
		struct module *module = frame->module;
		if (!module || module->checked_at >= time || process->maps_opened_at >= time)
			continue;
		module->checked_at = clock_now();
		if (!is_in_place(process, frame)) {
			// A file that was rewritten in place looks the same in the maps.
			module->gone = module->image && !image_intact(module->image);
			return false;
		}
	}
	return true;
}

static bool has_loose_code(const struct trace *trace)
{
	vec_each(frame, trace->frames) {
		if (frame->site->kind == SITE_GENERATED)
			return true;
	}
	return false;
}

void process_unwind(struct process *process, const struct capture *capture, enum map_source source,
		    struct trace *ret)
{
	if (source == MAPS_POLLED && process->forked_by &&
	    capture->time - process->forked_by < VFORK_WINDOW && process_notice_exec(process)) {
		process_refresh(process);
		vec_clear(ret->frames);
		ret->end = END_MAPS_CHANGED;
		return;
	}
	unwinder_walk(process->unwinder, process->space, capture, ret);
	bool changed = false;
	if (source == MAPS_POLLED) {
		changed = process->proc.mem_stale || !modules_in_place(process, ret, capture->time);
		if (changed)
			process_refresh(process);
		else if ((ret->end == END_NOT_CODE || ret->end == END_NO_RULE) &&
			 process->maps_read.ran_at < capture->time)
			changed = process_refresh_if_cheap(process);
	}
	if (process->jitfile.checked_at < capture->time && has_loose_code(ret))
		changed |= jitfile_follow(&process->jitfile, &process->proc, process->space);
	if (changed)
		unwinder_walk(process->unwinder, process->space, capture, ret);
}
