#include "ui/commands/saving.h"

#include "resolve/base/scoped.h"

static void save_batch(void *context, const struct batch *batch)
{
	struct saving *saving = context;
	if (saving->error)
		return;
	writer_add_batch(saving->writer, saving->profile, batch);
	// A recording that is refused all captures must not take the place of an earlier one.
	if (saving->is_live && batch->stats.methods && arrlen(saving->profile->threads))
		saving->error = output_publish(saving->output);
}

struct error *saving_open(struct saving *ret, struct output *output, struct profile *profile,
			  const struct sampler_settings *live)
{
	*ret = (struct saving){ .output = output, .profile = profile, .is_live = live };
	struct error *error = output_begin(output);
	if (error)
		return error;
	ret->writer = writer_create(
		output->stream,
		(struct writer_settings){ .namer = profile->namer,
					  .with_commands = !live || live->with_commands,
					  .is_exact = !live });
	profile->observer = (struct profile_observer){ ret, save_batch };
	return NULL;
}

struct error *saving_finish(struct saving *saving)
{
	if (saving->error && !saving->output->temporary && saving->error->code != EPIPE)
		return error_new(saving->error->code, "%s. What it holds so far can be loaded",
				 saving->error->message);
	if (saving->error)
		return TAKE(saving->error);
	writer_finish(saving->writer);
	return output_commit(saving->output);
}

void saving_close(struct saving *saving)
{
	writer_destroy(TAKE(saving->writer));
	error_destroy(TAKE(saving->error));
}
