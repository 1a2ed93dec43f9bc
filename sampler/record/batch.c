#include "sampler/record/batch.h"

#include "resolve/base/containers.h"

void batch_release(struct batch *batch)
{
	strings_release(&batch->strings);
	vec_each(module, batch->modules) {
		image_drop(module->is_held ? module->image : NULL);
		image_unrefer(module->image);
	}
	arrfree(batch->modules);
	arrfree(batch->sites);
	arrfree(batch->waits);
	arrfree(batch->frames);
	arrfree(batch->stacks);
	arrfree(batch->threads);
	arrfree(batch->charges);
	arrfree(batch->stalls);
	arrfree(batch->tasks);
}

void stats_copy_strings(struct recording_stats *stats, struct strings *pool)
{
	stats->approximate = strings_add(pool, stats->approximate);
	stats->hosts = strings_add(pool, stats->hosts);
	stats->biased = strings_add(pool, stats->biased);
	stats->warning = strings_add(pool, stats->warning);
}

void wait_copy_strings(struct wait *wait, struct strings *pool)
{
	wait->syscall = strings_add(pool, wait->syscall);
	wait->object = strings_add(pool, wait->object);
	wait->brief = strings_add(pool, wait->brief);
}

const char *command_copy(struct command_copier *copier, const char *command)
{
	if (command != copier->original)
		copier->copy = strings_add(copier->pool, command);
	copier->original = command;
	return copier->copy;
}
