// What a JSON dump says of a process's runtime, and its tasks.
#pragma once

#include "resolve/runtime/merge.h"
#include "sampler/dump/snapshot.h"
#include "ui/load/fields.h"

void restore_runtime(const struct field *process, struct snapshot *snapshot);

// Make a restored @snapshot show what --frames asks for.
void restore_choose_frames(struct snapshot *snapshot, enum frames_mode mode);
