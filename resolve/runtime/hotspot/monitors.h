// What a Java thread waits for: a monitor, a lock of java.util.concurrent, or another thread.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

struct runtime_wait hotspot_describe_wait(struct runtime *runtime, pid_t tid, uint64_t futex,
					  const struct trace *trace);
