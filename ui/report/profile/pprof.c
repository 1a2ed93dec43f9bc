// pprof's gzipped profile.proto. Repeated fields may be interleaved, so each string, function and
// location is written when a sample first needs it.
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/pprof_tables.h"

static void put_value_type(struct pprof *pprof, unsigned field, const char *type)
{
	struct proto message = { 0 };
	proto_put_number(&message, VALUE_TYPE_TYPE, pprof_string(pprof, type));
	proto_put_number(&message, VALUE_TYPE_UNIT, pprof_string(pprof, "nanoseconds"));
	proto_put_nested(&pprof->file.top, field, &message);
}

static void put_header(struct pprof *pprof, const struct profile_report *report)
{
	struct proto *top = &pprof->file.top;
	const char *main_type = report->cpu_only ? "cpu" : "wall";
	int64_t elapsed = report->profile->stats.elapsed;
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu");
	if (!report->cpu_only)
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "wall");
	proto_put_number(top, PROFILE_DEFAULT_SAMPLE_TYPE, pprof_string(pprof, main_type));
	put_value_type(pprof, PROFILE_PERIOD_TYPE, main_type);
	proto_put_number(top, PROFILE_PERIOD, (uint64_t)report->period);
	proto_put_number(top, PROFILE_TIME, (uint64_t)report->profile->stats.started_at);
	proto_put_number(top, PROFILE_DURATION, (uint64_t)elapsed);
}

// @kind is LABEL_STRING or LABEL_NUMBER.
static void put_label(struct pprof *pprof, struct proto *sample, const char *key, unsigned kind,
		      uint64_t value)
{
	struct proto label = { 0 };
	proto_put_number(&label, LABEL_KEY, pprof_string(pprof, key));
	proto_put_number(&label, kind, value);
	proto_put_nested(sample, SAMPLE_LABEL, &label);
}

static void put_owner(struct pprof *pprof, struct proto *sample, const struct thread_status *owner)
{
	put_label(pprof, sample, "process", LABEL_STRING,
		  pprof_string(pprof, owner->process_name.text));
	put_label(pprof, sample, "thread", LABEL_STRING, pprof_string(pprof, owner->name.text));
	put_label(pprof, sample, "pid", LABEL_NUMBER, (uint64_t)owner->pid);
	put_label(pprof, sample, "tid", LABEL_NUMBER, (uint64_t)owner->tid);
}

static void put_sample(struct pprof *pprof, const struct profile_report *report,
		       const struct profile_entry *entry)
{
	struct proto sample = { 0 }, locations = { 0 }, values = { 0 };
	const struct stack *stack = entry->key.stack;
	for (uint32_t i = 0; i < stack->depth; i++)
		proto_append(&locations, pprof_location(pprof, stack->sites[i]));
	proto_put_nested(&sample, SAMPLE_LOCATION_ID, &locations);
	proto_append(&values, (uint64_t)entry->weight.cpu);
	if (!report->cpu_only)
		proto_append(&values, (uint64_t)entry->weight.wall);
	proto_put_nested(&sample, SAMPLE_VALUE, &values);
	const struct profile_thread *owner = owner_of(report->profile, entry);
	if (owner)
		put_owner(pprof, &sample, &owner->status);
	proto_put_nested(&pprof->file.top, PROFILE_SAMPLE, &sample);
}

void profile_write_pprof(FILE *stream, const struct profile_report *report)
{
	struct pprof pprof;
	pprof_open(&pprof, stream);
	put_header(&pprof, report);
	hash_each(entry, report->profile->entries) {
		if (weight_of(entry->weight, report->cpu_only))
			put_sample(&pprof, report, entry);
		proto_file_flush(&pprof.file);
	}
	pprof_close(&pprof, report->profile->stats.name.text);
}
