#include "ui/report/dump/frame_cache.h"

#include "resolve/base/containers.h"
#include "resolve/base/memory_stream.h"

#define MAX_TEXT (1 << 20)

static bool look_alike(const struct frame *a, const struct frame *b)
{
	return a && a->pc.v == b->pc.v && a->site == b->site && a->module == b->module &&
	       a->via == b->via && a->exact == b->exact && a->is_plumbing == b->is_plumbing &&
	       a->folds_library == b->folds_library && a->variables == b->variables;
}

struct bytes frame_cache_get(struct frame_cache *cache, const struct frame *frame)
{
	struct cached_frame *slot = &cache->slots[frame->pc.v * UINT64_C(0x9e3779b97f4a7c15) >>
						  (64 - FRAME_CACHE_BITS)];
	if (!look_alike(slot->frame, frame)) {
		if (cache->size > MAX_TEXT)
			frame_cache_release(cache);
		if (!cache->stream)
			cache->stream = memory_stream_open(&cache->text, &cache->size);
		size_t start = cache->size;
		cache->format(cache->stream, frame, cache->context);
		if (fflush(cache->stream) != 0 || ferror(cache->stream))
			xmalloc_failed(start);
		*slot = (struct cached_frame){ frame, (uint32_t)start,
					       (uint32_t)(cache->size - start) };
	}
	return (struct bytes){ (const uint8_t *)cache->text + slot->start, slot->size };
}

void frame_cache_release(struct frame_cache *cache)
{
	if (cache->stream)
		fclose(cache->stream);
	free(cache->text);
	*cache = (struct frame_cache){ .format = cache->format, .context = cache->context };
}
