#include "sampler/record/encoder.h"

#include "resolve/base/containers.h"

static uint32_t *number_of(struct numbering *numbering, uint32_t id)
{
	while (arrlenu(numbering->numbers) <= id)
		arrput(numbering->numbers, 0);
	return &numbering->numbers[id];
}

static uint32_t define_module(struct batch *batch, const struct site *site)
{
	struct batch_module module = { strings_add(&batch->strings, site->module), site->image,
				       false };
	for (size_t i = arrlenu(batch->modules); i--;) {
		if (batch->modules[i].name == module.name &&
		    batch->modules[i].image == module.image)
			return (uint32_t)i + 1;
	}
	module.is_held = image_hold(image_refer(module.image));
	arrput(batch->modules, module);
	return (uint32_t)arrlenu(batch->modules);
}

static uint32_t define_site(struct encoder *encoder, struct batch *batch, const struct site *site)
{
	uint32_t *number = number_of(&encoder->sites, site->id);
	if (*number)
		return *number;
	struct batch_site defined = { .kind = site->kind,
				      .module = define_module(batch, site),
				      .address = site->address };
	if (site->image && encoder->sites_are_named)
		defined.naming = site->naming;
	if (!site->image) {
		const struct naming *naming = site->naming;
		struct strings *pool = &batch->strings;
		defined.symbol = strings_add(pool, naming->symbol);
		defined.source = naming->frames[0];
		defined.source.function = strings_add(pool, defined.source.function);
		defined.source.file = strings_add(pool, defined.source.file);
	}
	arrput(batch->sites, defined);
	return *number = ++encoder->sites.count;
}

static uint32_t define_wait(struct encoder *encoder, struct batch *batch, const struct wait *wait)
{
	struct batch_wait defined = { *wait, wait->variable
						     ? define_site(encoder, batch, wait->variable)
						     : 0 };
	defined.wait.variable = NULL;
	wait_copy_strings(&defined.wait, &batch->strings);
	arrput(batch->waits, defined);
	return (uint32_t)arrlenu(batch->waits);
}

static uint32_t define_stack(struct encoder *encoder, struct batch *batch,
			     const struct stack *stack)
{
	uint32_t *number = encoder->number_of_stack ? encoder->number_of_stack(stack)
						    : number_of(&encoder->stacks, stack_id(stack));
	if (*number)
		return *number;
	for (uint32_t i = 0; i < stack->depth; i++)
		arrput(batch->frames, define_site(encoder, batch, stack->sites[i]));
	uint32_t wait = stack->wait ? define_wait(encoder, batch, stack->wait) : 0;
	arrput(batch->stacks,
	       ((struct batch_stack){ stack->kind, stack->state, wait, stack->depth }));
	return *number = ++encoder->stacks.count;
}

static int64_t round_time(const struct encoder *encoder, int64_t time)
{
	return (MAX(time - encoder->origin, 0) + SPAN_GRAIN / 2) / SPAN_GRAIN * SPAN_GRAIN;
}

// No span may be empty, nor end after its batch.
static struct span encode_span(const struct encoder *encoder, const struct batch *batch,
			       struct span span)
{
	int64_t last = batch->stats.elapsed / SPAN_GRAIN * SPAN_GRAIN;
	int64_t end = MAX(MIN(round_time(encoder, span.end), last), SPAN_GRAIN);
	return (struct span){ MIN(round_time(encoder, span.start), end - SPAN_GRAIN), end };
}

static int64_t length_before(const struct encoder *encoder, struct span span)
{
	int64_t length = MAX(MIN(span.end, encoder->origin) - span.start, 0);
	return (length + (SPAN_GRAIN - 1) / 2) / SPAN_GRAIN * SPAN_GRAIN;
}

struct batch batch_encode(struct encoder *encoder, const struct charge *charges,
			  const struct thread_status *threads, struct recording_stats stats)
{
	struct batch batch = { .new_epoch = !encoder->epoch_begun, .stats = stats };
	encoder->epoch_begun = true;
	stats_copy_strings(&batch.stats, &batch.strings);
	struct command_copier commands = { .pool = &batch.strings };
	arrsetcap(batch.threads, arrlenu(threads));
	arrsetcap(batch.charges, arrlenu(charges));
	uint32_t wait = 0;
	vec_each(status, threads) {
		// The threads of a pool mostly wait alike.
		if (!wait || memcmp(&status->wait, &status[-1].wait, sizeof(status->wait)) != 0)
			wait = define_wait(encoder, &batch, &status->wait);
		struct batch_thread thread = {
			*status, wait,
			status->stack ? define_stack(encoder, &batch, status->stack) : 0
		};
		thread.status.wait = (struct wait){ 0 };
		thread.status.stack = NULL;
		thread.status.command = command_copy(&commands, status->command);
		arrput(batch.threads, thread);
	}
	vec_each(charge, charges) {
		uint32_t stack = define_stack(encoder, &batch, charge->stack);
		arrput(batch.charges,
		       ((struct batch_charge){ charge->thread, stack, charge->weight,
					       encode_span(encoder, &batch, charge->span) }));
	}
	return batch;
}

void batch_encode_stalls(struct encoder *encoder, struct batch *batch,
			 const struct recorded_stall *stalls)
{
	vec_each(stall, stalls) {
		struct batch_stall defined = { .thread = stall->thread,
					       .kind = stall->kind,
					       .is_open = stall->is_open,
					       .is_cut = stall->is_cut,
					       .span = encode_span(encoder, batch, stall->span),
					       .stack = define_stack(encoder, batch, stall->stack),
					       .holder = stall->holder };
		if (stall->wait.kind)
			defined.wait = define_wait(encoder, batch, &stall->wait);
		if (stall->wait.owner_state && span_length(stall->held))
			defined.held = span_overlap(encode_span(encoder, batch, stall->held),
						    defined.span);
		if (encoder->continues) {
			defined.earlier = length_before(encoder, stall->span);
			defined.held_earlier =
				span_length(defined.held) ? length_before(encoder, stall->held) : 0;
		}
		arrput(batch->stalls, defined);
	}
}

void batch_encode_tasks(struct encoder *encoder, struct batch *batch,
			const struct task_summary *tasks)
{
	batch->lists_tasks = true;
	vec_each(summary, tasks) {
		struct batch_tasks defined = {
			*summary, summary->stack ? define_stack(encoder, batch, summary->stack) : 0
		};
		defined.summary.stack = NULL;
		arrput(batch->tasks, defined);
	}
}

void encoder_reset(struct encoder *encoder)
{
	arrfree(encoder->sites.numbers);
	arrfree(encoder->stacks.numbers);
	*encoder = (struct encoder){ 0 };
}
