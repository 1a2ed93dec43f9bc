// The input is blocks without their checksums and compression, which mutation would never get
// right: each a byte for its kind, two for its size, and its message. An input that starts like a
// real file is read as one too.
#include "sampler/profile/difference.h"
#include "sampler/saved/playback.h"
#include "tests/fuzz/fuzz.h"
#include "ui/report/profile/formats.h"

#define MAX_EXPORTED_LENGTH (600 * SECOND) // Some exports rightly take longer for more.

static int make_file(struct cursor input)
{
	int fd = memfd_create("recording", 0);
	FILE *stream = fdopen(dup(fd), "w");
	if (signature_is_near(input.bytes)) {
		fwrite(input.bytes.data, 1, input.bytes.size, stream);
	} else {
		struct block_writer writer;
		block_writer_open(&writer, stream);
		while (proto_has_more(&input)) {
			enum block_kind kind = (enum block_kind)cursor_uint(&input, 1);
			uint64_t size = cursor_uint(&input, 2);
			size = MIN(size, input.bytes.size - input.offset);
			struct proto message = { 0 };
			if (size && !input.failed)
				memcpy(arraddnptr(message.bytes, size), cursor_take(&input, size),
				       size);
			block_write(&writer, kind, &message, 0);
		}
		block_writer_release(&writer);
	}
	fclose(stream);
	return fd;
}

static void export_all(struct profile *profile)
{
	FILE *sink = fopen("/dev/null", "w");
	struct profile_snapshot *snapshot = profile_snapshot_take(profile);
	struct difference difference = difference_compute(&(struct difference_request){
		.names = { "a", "b" }, .snapshots = { snapshot, snapshot }, .with_nodes = true });
	vec_each(function, difference.functions)
		assert(!function->self.is_significant && !function->total.is_significant);
	difference_write_text(sink, &difference);
	difference_write_flamegraph(sink, &difference);
	difference_release(&difference);
	profile_snapshot_drop(snapshot);
	struct tally *tally = tally_whole(profile, false);
	for (const struct profile_format *format = profile_formats; format->name; format++) {
		if (!format->is_recording || profile->stats.elapsed <= MAX_EXPORTED_LENGTH)
			format->write(sink, &(struct profile_report){ .tally = tally });
	}
	tally_destroy(tally);
	fclose(sink);
}

static void play(struct saved_file *const *files, size_t count, struct span part,
		 const char *pattern)
{
	struct playback playback;
	struct error *error = playback_open(files, count, part, &playback);
	playback.thread_pattern = pattern;
	struct profile profile;
	profile_open(&profile, NULL);
	profile.timeline.limits = TIMELINE_WHOLE;
	struct batch_source source = playback_source(&playback);
	if (!error && profile_collect(&profile, &source) && !playback.error) {
		assert(profile.stats.finished && profile.sums.total.cpu <= profile.sums.total.wall);
		export_all(&profile);
	}
	profile_release(&profile);
	playback_release(&playback);
	error_destroy(error);
}

FUZZ(input)
{
	// Its size chooses between one file and a sum, all and a part, and all threads and some.
	size_t count = 1 + input->bytes.size % 2;
	struct span part = input->bytes.size / 2 % 2 ? (struct span){ SECOND / 2, SECOND / 2 * 3 }
						     : (struct span){ 0, NEVER };
	struct saved_sites sites = { 0 };
	struct saved_file files[2];
	struct error *error = NULL;
	size_t opened = 0;
	while (!error && opened < count)
		error = saved_file_open(make_file(*input), "file", &sites, &files[opened++]);
	if (!error)
		play((struct saved_file *[]){ &files[0], &files[1] }, count, part,
		     input->bytes.size / 4 % 2 ? "w*" : NULL);
	error_destroy(error);
	while (opened)
		saved_file_close(&files[--opened]);
	saved_sites_release(&sites);
}
