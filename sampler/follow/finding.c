#include "sampler/follow/finding.h"

#include "resolve/base/containers.h"

struct finding *finding_create(enum finding_kind kind)
{
	struct finding *finding = XCNEW(struct finding);
	finding->kind = kind;
	return finding;
}

void finding_destroy(struct finding *finding)
{
	if (!finding)
		return;
	switch (finding->kind) {
	case FINDING_CALL:
		for (unsigned i = 0; i < finding->call.argument_count; i++)
			free(finding->call.arguments[i].text);
		trace_release(&finding->call.thread.trace);
		vec_each(module, finding->call.modules)
			image_drop(module->image);
		arrfree(finding->call.modules);
		break;
	case FINDING_CRASH:
		snapshot_release(&finding->crash.snapshot);
		process_destroy(finding->crash.process);
		break;
	case FINDING_NOTICE:
		error_destroy(finding->notice);
		break;
	}
	epoch_drop(finding->epoch);
	free(finding);
}
