#include "ui/load/recordings.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "ui/cli/message.h"
#include "ui/report/profile/formats.h"

struct error *recordings_check_output(const struct options *options)
{
	struct stat64 output;
	if (!options->output || stat64(options->output, &output) < 0 || !S_ISREG(output.st_mode) ||
	    (arrlen(options->files) == 1 && options->format && options->format->is_recording))
		return NULL;
	vec_each(path, options->files) {
		struct stat64 input;
		if (stat64(*path, &input) == 0 && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return error_new(EINVAL,
					 "-o would replace %s, a recording that is to be read; "
					 "choose another name",
					 *path);
	}
	return NULL;
}

struct error *recordings_add(struct recordings *recordings, struct input *input)
{
	if (!input_is_recording(input)) {
		return error_new(
			EINVAL, "%s %s; make one with livestack -p PID -o FILE" RECORDING_EXTENSION,
			input->name,
			!input->start_size     ? "is empty, and no recording"
			: input_is_dump(input) ? "is a dump of one instant, not a recording"
					       : "is no recording");
	}
	int fd;
	struct error *error = input_make_seekable(input, &fd);
	if (error)
		return error;
	arrput(recordings->files, XNEW(struct saved_file));
	return saved_file_open(fd, input->name, &recordings->sites, arrlast(recordings->files));
}

struct error *recordings_add_paths(struct recordings *recordings, const char **paths, size_t first)
{
	struct error *error = NULL;
	for (size_t i = first; !error && i < arrlenu(paths); i++) {
		struct input input;
		error = input_open(paths[i], &input) ?: recordings_add(recordings, &input);
		input_close(&input);
	}
	return error;
}

// The file before that at @index with the same content, or NULL.
static const struct saved_file *find_original(const struct recordings *recordings, size_t index)
{
	const struct saved_file *file = recordings->files[index];
	while (index--) {
		if (recordings->files[index]->fingerprint == file->fingerprint)
			return recordings->files[index];
	}
	return NULL;
}

void recordings_drop_copies(struct recordings *recordings)
{
	for (size_t i = 0; i < arrlenu(recordings->files); i++) {
		struct saved_file *file = recordings->files[i];
		const struct saved_file *original = find_original(recordings, i);
		if (!original)
			continue;
		if (strcmp(file->name, original->name) == 0)
			message("%s is given twice; it is counted once", file->name);
		else
			message("%s is the same recording as %s; it is counted once", file->name,
				original->name);
		saved_file_close(file);
		free(file);
		arrdel(recordings->files, i);
		i--;
	}
}

static double seconds(int64_t time)
{
	return (double)time / (double)SECOND;
}

static struct error *check_ending(const struct playback *playback,
				  const struct playback_track *track)
{
	const struct saved_file *file = track->file;
	int64_t end = track->offset + file->length;
	if (end >= playback->part.end)
		return NULL;
	if (file->damaged_at)
		return error_new(EINVAL,
				 "%s is damaged at byte %" PRIu64 "; get it again, or load what "
				 "comes before the damage with --to %" PRId64 "ms",
				 file->name, file->damaged_at, MAX(end / MILLISECOND, 1));
	if (file->is_cut)
		message("%s is cut off after %.2f s; all before that is loaded", file->name,
			seconds(file->length));
	return NULL;
}

struct error *recordings_play(const struct recordings *recordings, size_t first, size_t count,
			      struct playback *ret)
{
	const struct options *options = recordings->options;
	struct error *error = playback_open(recordings->files + first, count, options->part, ret);
	ret->thread_pattern = options->sampling.thread_pattern;
	for (size_t i = 0; !error && i < count; i++)
		error = check_ending(ret, &ret->tracks[i]);
	if (!error && options->part.start && playback_length(ret) <= 0)
		return error_new(ERANGE, "%s ends after %.2f s; give an earlier --from",
				 count > 1 ? "the last recording" : ret->tracks[0].file->name,
				 seconds(ret->length));
	return error;
}

bool recordings_choose_cpu(const struct recordings *recordings)
{
	const struct saved_file *without_waits = NULL;
	bool any_with_waits = false;
	vec_each(file, recordings->files) {
		without_waits = (*file)->header.cpu_only ? *file : without_waits;
		any_with_waits |= !(*file)->header.cpu_only;
	}
	bool asked = recordings->options->sampling.cpu_only;
	if (without_waits && any_with_waits && !asked)
		message("%s was recorded with --cpu, so only CPU time is counted",
			without_waits->name);
	return asked || without_waits;
}

void recordings_release(struct recordings *recordings)
{
	vec_each(file, recordings->files) {
		saved_file_close(*file);
		free(*file);
	}
	arrfree(recordings->files);
	saved_sites_release(&recordings->sites);
}
