// prolong FILE ROUNDS: writes a recording of `server` that is so many times as long as FILE.
// Each round shuffles the requests' paths, so that it has as many stacks as a real one would.
#include <err.h>
#include <fcntl.h>

#include "sampler/saved/playback.h"
#include "sampler/saved/writer.h"

#define CHOICES 11 // The handlers of a stack, without the first and the last.
#define EPOCH (600 * SECOND)

struct round {
	int64_t start;
	uint64_t samples; // Before it.
	bool begins_epoch;
	uint32_t sites, stacks; // How many its epoch had before it.
	unsigned order[CHOICES];
	bool *is_handler; // A vector, by site.
};

static void shuffle_path(const struct round *round, uint32_t *frames, uint32_t depth)
{
	uint32_t first = 0;
	while (first < depth && !round->is_handler[frames[first] - 1])
		first++;
	if (first + CHOICES + 1 >= depth || !round->is_handler[frames[first + CHOICES + 1] - 1])
		return;
	uint32_t path[CHOICES];
	memcpy(path, frames + first + 1, sizeof(path));
	for (unsigned i = 0; i < CHOICES; i++)
		frames[first + 1 + i] = path[round->order[i]];
}

static void shuffle_paths(struct round *round, struct batch *batch)
{
	vec_each(site, batch->sites) {
		const char *symbol = site->naming ? site->naming->symbol : NULL;
		arrput(round->is_handler, symbol && string_has_word("decode route", symbol));
	}
	uint32_t *frames = batch->frames;
	vec_each(stack, batch->stacks) {
		shuffle_path(round, frames, stack->depth);
		frames += stack->depth;
	}
}

static void shift(struct span *span, int64_t by)
{
	if (span_length(*span))
		*span = (struct span){ span->start + by, span->end + by };
}

static void move_to_round(const struct round *round, struct batch *batch)
{
	batch->new_epoch &= round->begins_epoch;
	batch->stats.elapsed += round->start;
	batch->stats.samples += round->samples;
	vec_each(frame, batch->frames)
		*frame += round->sites;
	vec_each(wait, batch->waits)
		wait->variable += wait->variable ? round->sites : 0;
	vec_each(thread, batch->threads)
		thread->stack += thread->stack ? round->stacks : 0;
	vec_each(charge, batch->charges) {
		charge->stack += round->stacks;
		shift(&charge->span, round->start);
	}
	vec_each(stall, batch->stalls) {
		stall->stack += round->stacks;
		shift(&stall->span, round->start);
		shift(&stall->held, round->start);
	}
}

static struct round begin_round(const struct profile *profile, int64_t start, int64_t length)
{
	struct round round = { start, profile->stats.samples,
			       .begins_epoch = start % EPOCH < length };
	if (!round.begins_epoch) {
		round.sites = (uint32_t)arrlenu(profile->epoch_sites);
		round.stacks = (uint32_t)arrlenu(profile->epoch_stacks);
	}
	for (unsigned i = 0; i < CHOICES; i++) {
		unsigned other = start ? (unsigned)random() % (i + 1) : i;
		round.order[i] = round.order[other];
		round.order[other] = i;
	}
	return round;
}

static void add_round(struct profile *profile, const char *path, struct saved_sites *sites,
		      long index)
{
	struct saved_file file;
	struct playback playback;
	struct error *error = saved_file_open(open(path, O_RDONLY), path, sites, &file)
				      ?: playback_open((struct saved_file *[]){ &file }, 1,
						       (struct span){ 0, NEVER }, &playback);
	if (error)
		errx(1, "%s", error->message);
	int64_t length = roundup(file.length, file.header.grain);
	struct round round = begin_round(profile, index * length, length);
	struct batch_source source = playback_source(&playback);
	for (struct batch batch; source.take(source.context, &batch);) {
		shuffle_paths(&round, &batch);
		move_to_round(&round, &batch);
		profile_add(profile, &batch);
	}
	if (playback.error)
		errx(1, "%s", playback.error->message);
	arrfree(round.is_handler);
	playback_release(&playback);
	saved_file_close(&file);
}

struct saver {
	struct profile profile;
	struct writer *writer;
};

static void save_batch(void *context, const struct batch *batch)
{
	struct saver *saver = context;
	writer_add_batch(saver->writer, &saver->profile, batch);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "usage: prolong FILE ROUNDS");
	// The file's charges have been coarsened, and must not be made fewer again.
	struct saver saver = { .writer = writer_create(
				       stdout, (struct writer_settings){ .is_exact = true }) };
	profile_open(&saver.profile, NULL);
	saver.profile.observer = (struct profile_observer){ &saver, save_batch };
	struct saved_sites sites = { 0 };
	for (long i = 0; i < strtol(argv[2], NULL, 10); i++)
		add_round(&saver.profile, argv[1], &sites, i);
	writer_finish(saver.writer);
	writer_destroy(saver.writer);
	profile_release(&saver.profile);
	saved_sites_release(&sites);
	return fclose(stdout) != 0;
}
