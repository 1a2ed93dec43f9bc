#include "sampler/follow/findings.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"

#define MAX_BYTES ((size_t)64 << 20)
#define PATIENCE SECOND // With a taker that makes no progress.
#define PROCESS_BYTES ((size_t)512 << 10) // Roughly what a struct process holds.

struct findings {
	pthread_mutex_t lock;
	pthread_cond_t put, taken;
	struct finding *first, **end;
	size_t bytes;
	size_t files, max_files; // That are kept open for what is queued.
	int64_t full_since; // 0 unless a put is waiting.
	bool closed, stalled;
	uint64_t dropped;
};

static size_t size_of(const struct finding *finding)
{
	if (finding->kind != FINDING_CALL)
		return finding->kind == FINDING_CRASH ? PROCESS_BYTES : sizeof(*finding);
	const struct call *call = &finding->call;
	size_t size = sizeof(*finding) + arrcap(call->modules) * sizeof(struct module) +
		      arrcap(call->thread.trace.frames) * sizeof(struct frame);
	for (unsigned i = 0; i < call->argument_count; i++)
		size += call->arguments[i].text ? strlen(call->arguments[i].text) : 0;
	return size;
}

struct findings *findings_create(void)
{
	struct findings *findings = XCNEW(struct findings);
	pthread_mutex_init(&findings->lock, NULL);
	pthread_cond_init(&findings->put, NULL);
	clock_cond_init(&findings->taken);
	findings->end = &findings->first;
	findings->max_files = descriptor_limit() / 16;
	return findings;
}

void findings_destroy(struct findings *findings)
{
	findings_close(findings);
	for (struct finding *finding; (finding = findings_take(findings));)
		finding_destroy(finding);
	free(findings);
}

void findings_put(struct findings *findings, struct finding *finding)
{
	pthread_mutex_lock(&findings->lock);
	while ((findings->bytes > MAX_BYTES || findings->files > findings->max_files) &&
	       !findings->stalled) {
		findings->full_since = clock_now();
		if (!clock_cond_wait(&findings->taken, &findings->lock,
				     findings->full_since + PATIENCE))
			findings->stalled = true;
	}
	findings->full_since = 0;
	if (findings->stalled) {
		findings->dropped++;
		finding_destroy(finding);
	} else {
		findings->bytes += size_of(finding);
		findings->files += finding->files_opened;
		*findings->end = finding;
		findings->end = &finding->next;
		pthread_cond_signal(&findings->put);
	}
	pthread_mutex_unlock(&findings->lock);
}

void findings_put_notice(struct findings *findings, struct error *notice)
{
	struct finding *finding = finding_create(FINDING_NOTICE);
	finding->notice = notice;
	findings_put(findings, finding);
}

struct finding *findings_take(struct findings *findings)
{
	pthread_mutex_lock(&findings->lock);
	while (!findings->first && !findings->closed)
		pthread_cond_wait(&findings->put, &findings->lock);
	struct finding *finding = findings->first;
	if (finding) {
		findings->first = finding->next;
		if (!findings->first)
			findings->end = &findings->first;
		findings->bytes -= size_of(finding);
		findings->files -= finding->files_opened;
		findings->stalled = false;
		pthread_cond_signal(&findings->taken);
	}
	pthread_mutex_unlock(&findings->lock);
	return finding;
}

void findings_close(struct findings *findings)
{
	pthread_mutex_lock(&findings->lock);
	findings->closed = true;
	pthread_cond_signal(&findings->put);
	pthread_mutex_unlock(&findings->lock);
}

bool findings_pile_up(struct findings *findings)
{
	pthread_mutex_lock(&findings->lock);
	bool many = findings->bytes > MAX_BYTES / 2 ||
		    (findings->full_since && clock_now() - findings->full_since > PATIENCE / 2);
	pthread_mutex_unlock(&findings->lock);
	return many;
}

uint64_t findings_count_dropped(struct findings *findings)
{
	pthread_mutex_lock(&findings->lock);
	uint64_t dropped = findings->dropped;
	pthread_mutex_unlock(&findings->lock);
	return dropped;
}
