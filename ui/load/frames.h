// The frames and modules of a JSON dump.
#pragma once

#include "sampler/dump/snapshot.h"
#include "ui/load/fields.h"

void modules_read(struct field modules, struct snapshot *snapshot);
void modules_release(struct snapshot *snapshot);

// Where @snapshot lists a module that was read into it.
struct absent_file *modules_listing(const struct snapshot *snapshot, const struct module *module);

// The modules come first. One that only a frame mentions is added.
void frames_read(struct field frames, struct snapshot *snapshot, struct trace *trace);
// The same for a trace of one frame, which is not in an array.
void frames_read_one(struct field frame, struct snapshot *snapshot, struct trace *trace);
void frames_release(struct trace *trace);
