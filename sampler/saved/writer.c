#include "sampler/saved/writer.h"

#include <sys/utsname.h>

#include "sampler/saved/schema.h"
#include "sampler/saved/site_writer.h"

#define WEIGHT_UNIT MICROSECOND
#define BASE_BITS 16

struct written_stack {
	const struct stack *stack;
	uint32_t number;
	UT_hash_handle hh;
};

struct written_thread {
	struct thread_status status;
	UT_hash_handle hh;
};

// What is forgotten when an epoch begins.
struct written_epoch {
	struct written_stack *stacks; // A hash map.
	size_t frames;
	// By a hash of some outermost sites, a stack that has them; or NULL.
	const struct written_stack *bases[1 << BASE_BITS];
	struct written_thread *threads; // A hash map.
	struct recording_stats stats;
	struct strings strings;
};

struct writer {
	bool with_commands;
	struct block_writer blocks;
	struct site_writer sites;
	struct written_epoch *epoch; // NULL before the first batch.
	struct proto batch;
};

struct writer *writer_create(FILE *stream, struct namer *namer, bool with_commands)
{
	struct writer *writer = XCNEW(struct writer);
	writer->with_commands = with_commands;
	writer->sites.namer = namer;
	block_writer_open(&writer->blocks, stream);
	return writer;
}

static void end_epoch(struct written_epoch *epoch)
{
	if (!epoch)
		return;
	hash_release(epoch->stacks, free);
	hash_release(epoch->threads, free);
	strings_release(&epoch->strings);
	free(epoch);
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	end_epoch(writer->epoch);
	site_writer_release(&writer->sites);
	block_writer_release(&writer->blocks);
	free(writer);
}

static void write_header(struct writer *writer, const struct recording_stats *stats)
{
	struct utsname system = { 0 };
	uname(&system);
	struct saved_header header = { .release = LIVESTACK_VERSION,
				       .host = stats->hosts ?: system.nodename,
				       .started_at = stats->started_at,
				       .period = stats->period,
				       .weight_unit = WEIGHT_UNIT,
				       .span_unit = SPAN_GRAIN,
				       .cpu_only = stats->cpu_only };
	struct proto message = { 0 };
	fields_put(&message, header_fields, &header, NULL);
	block_write(&writer->blocks, BLOCK_HEADER, &message);
}

static void put_wait(struct writer *writer, struct proto *message, const struct wait *wait)
{
	struct proto nested = { 0 };
	if (wait->variable)
		proto_put_number(&nested, WAIT_VARIABLE,
				 site_writer_number(&writer->sites, wait->variable));
	fields_put(&nested, wait_fields, wait, NULL);
	proto_put_nested(message, FIELD_OF_WAIT, &nested);
}

// Without the "[incomplete]" that the profile has added.
static uint32_t own_depth(const struct stack *stack)
{
	return stack->depth - (stack->kind == STACK_SHORT);
}

static uint32_t count_shared(const struct stack *a, const struct stack *b)
{
	uint32_t count = 0;
	while (count < MIN(own_depth(a), own_depth(b)) &&
	       a->sites[own_depth(a) - 1 - count] == b->sites[own_depth(b) - 1 - count])
		count++;
	return count;
}

// An earlier stack that is likely to share the most outer sites with @added, or NULL.
static const struct written_stack *find_base(struct written_epoch *epoch,
					     const struct written_stack *added)
{
	const struct stack *stack = added->stack;
	const struct written_stack *base = NULL;
	uint64_t hash = 0;
	for (uint32_t shared = 1; shared <= own_depth(stack); shared++) {
		const struct site *site = stack->sites[own_depth(stack) - shared];
		hash = (hash ^ hash >> 29 ^ (site->id + 1)) * UINT64_C(0x9e3779b97f4a7c15);
		const struct written_stack **slot = &epoch->bases[hash >> (64 - BASE_BITS)];
		const struct stack *other = *slot && *slot != added ? (*slot)->stack : NULL;
		if (other && own_depth(other) >= shared &&
		    other->sites[own_depth(other) - shared] == site)
			base = *slot;
		*slot = added;
	}
	return base;
}

static void put_stack(struct writer *writer, const struct written_stack *added)
{
	const struct stack *stack = added->stack;
	const struct written_stack *base = find_base(writer->epoch, added);
	uint32_t shared = base ? count_shared(stack, base->stack) : 0;
	struct proto message = { 0 };
	struct proto sites = { 0 };
	fields_put(&message, stack_fields, stack, NULL);
	if (stack->wait)
		put_wait(writer, &message, stack->wait);
	proto_put_number(&message, STACK_BASE, shared ? base->number : 0);
	proto_put_number(&message, STACK_SHARED, shared);
	for (uint32_t i = 0; i < own_depth(stack) - shared; i++)
		proto_append(&sites, site_writer_number(&writer->sites, stack->sites[i]));
	proto_put_nested(&message, STACK_SITES, &sites);
	proto_put_nested(&writer->batch, BATCH_STACK, &message);
	writer->epoch->frames += own_depth(stack) + 1;
}

// NULL gives 0.
static uint32_t stack_number(struct writer *writer, const struct stack *stack)
{
	if (!stack)
		return 0;
	struct written_epoch *epoch = writer->epoch;
	struct written_stack *written;
	HASH_FIND_PTR(epoch->stacks, &stack, written);
	if (!written) {
		written = XNEW(struct written_stack);
		*written = (struct written_stack){ .stack = stack,
						   .number = HASH_COUNT(epoch->stacks) + 1 };
		HASH_ADD_PTR(epoch->stacks, stack, written);
		put_stack(writer, written);
	}
	return written->number;
}

static void put_status(struct writer *writer, const struct recording_stats *stats)
{
	struct written_epoch *epoch = writer->epoch;
	struct proto message = { 0 };
	fields_put(&message, status_fields, stats, &epoch->stats);
	proto_put_nested(&writer->batch, BATCH_STATUS, &message);
	epoch->stats = *stats;
	stats_copy_strings(&epoch->stats, &epoch->strings);
}

// What has changed of a thread, if anything has.
static void put_thread(struct writer *writer, struct thread_status status)
{
	struct written_epoch *epoch = writer->epoch;
	struct written_thread *written;
	HASH_FIND(hh, epoch->threads, &status.thread, sizeof(status.thread), written);
	if (!written) {
		written = XCNEW(struct written_thread);
		written->status.thread = status.thread;
		HASH_ADD(hh, epoch->threads, status.thread, sizeof(status.thread), written);
	}
	const struct thread_status *before = &written->status;
	status.command = writer->with_commands && status.command
				 ? strings_add(&epoch->strings, status.command)
				 : before->command;
	wait_copy_strings(&status.wait, &epoch->strings);

	struct proto message = { 0 };
	proto_put_number(&message, FIELD_OF_THREAD, status.thread);
	size_t unchanged = arrlenu(message.bytes);
	fields_put(&message, thread_fields, &status, before);
	if (status.stack != before->stack)
		proto_put_any_number(&message, FIELD_OF_STACK, stack_number(writer, status.stack));
	if (memcmp(&status.wait, &before->wait, sizeof(status.wait)) != 0)
		put_wait(writer, &message, &status.wait);
	if (arrlenu(message.bytes) > unchanged)
		proto_put_nested(&writer->batch, BATCH_THREAD, &message);
	arrfree(message.bytes);
	written->status = status;
}

static void put_stall(struct writer *writer, const struct recorded_stall *stall)
{
	struct proto message = { 0 };
	fields_put(&message, stall_fields, stall, NULL);
	proto_put_number(&message, FIELD_OF_STACK, stack_number(writer, stall->stack));
	put_wait(writer, &message, &stall->wait);
	proto_put_nested(&writer->batch, BATCH_STALL, &message);
}

static void put_tasks(struct writer *writer, const struct task_summary *summary)
{
	struct proto message = { 0 };
	fields_put(&message, tasks_fields, summary, NULL);
	proto_put_number(&message, FIELD_OF_STACK, stack_number(writer, summary->stack));
	proto_put_nested(&writer->batch, BATCH_TASKS, &message);
}

static int compare_charges(const void *left, const void *right)
{
	const struct charge *a = left;
	const struct charge *b = right;
	int order = COMPARE(a->thread, b->thread);
	return order ? order : COMPARE(a->span.start, b->span.start);
}

static int64_t in_weight_units(int64_t time)
{
	return (MAX(time, 0) + WEIGHT_UNIT / 2) / WEIGHT_UNIT;
}

// Each number is stored as its distance from what is likely, so that most are small.
static void put_charges(struct writer *writer, struct interval *interval)
{
	struct proto columns[COLUMN_COUNT] = { 0 };
	uint32_t thread = 0;
	int64_t time = 0;
	vec_sort(interval->charges, compare_charges);
	vec_each(charge, interval->charges) {
		if (charge == interval->charges || charge->thread != thread)
			time = interval->stats.elapsed / SPAN_GRAIN;
		int64_t start = charge->span.start / SPAN_GRAIN;
		int64_t length = span_length(charge->span) / SPAN_GRAIN;
		int64_t wall = in_weight_units(charge->weight.wall);
		int64_t cpu = MIN(in_weight_units(charge->weight.cpu), wall);
		proto_append(&columns[COLUMN_THREAD], charge->thread - thread);
		proto_append(&columns[COLUMN_STACK], stack_number(writer, charge->stack));
		proto_append(&columns[COLUMN_START], zigzag_encode(start - time));
		proto_append(&columns[COLUMN_LENGTH], (uint64_t)length);
		proto_append(&columns[COLUMN_WALL],
			     zigzag_encode(wall - length * SPAN_GRAIN / WEIGHT_UNIT));
		proto_append(&columns[COLUMN_CPU], !cpu		 ? CPU_NONE
						   : cpu == wall ? CPU_ALL
								 : (uint64_t)cpu + 1);
		thread = charge->thread;
		time = start + length;
	}
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		proto_put_nested(&writer->batch, BATCH_FIRST_COLUMN + i, &columns[i]);
}

void writer_add(struct writer *writer, struct interval *interval)
{
	if (!writer->epoch)
		write_header(writer, &interval->stats);
	proto_put_number(&writer->batch, BATCH_END, (uint64_t)interval->stats.elapsed);
	if (!writer->epoch || interval->new_epoch ||
	    writer->epoch->frames > SAVED_MAX_EPOCH_FRAMES / 2) {
		end_epoch(writer->epoch);
		writer->epoch = XCNEW(struct written_epoch);
		proto_put_number(&writer->batch, BATCH_NEW_EPOCH, true);
	}
	put_status(writer, &interval->stats);
	vec_each(status, interval->threads)
		put_thread(writer, *status);
	vec_each(stall, interval->stalls)
		put_stall(writer, stall);
	proto_put_number(&writer->batch, BATCH_LISTS_TASKS, interval->lists_tasks);
	vec_each(summary, interval->tasks)
		put_tasks(writer, summary);
	put_charges(writer, interval);
	site_writer_flush(&writer->sites, &writer->blocks, false);
	block_write(&writer->blocks, BLOCK_BATCH, &writer->batch);
}

void writer_finish(struct writer *writer)
{
	site_writer_flush(&writer->sites, &writer->blocks, true);
	block_write(&writer->blocks, BLOCK_END, &(struct proto){ 0 });
}
