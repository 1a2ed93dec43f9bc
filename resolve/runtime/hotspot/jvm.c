#include "resolve/runtime/hotspot/jvm.h"

#include <ctype.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "resolve/image/exports.h"

#define MAX_COPY (UINT64_C(8) << 20)
#define MAX_FLAGS 4096
#define FIRST_GC_EPOCH 2
#define FIRST_WITH_PERF_MAP 16
// To unload something and put another in its place takes a collection, and so longer than this.
#define SHORTEST_TURNOVER MILLISECOND

struct bytes jvm_copy(struct jvm *jvm, uint64_t start, uint64_t end)
{
	if (end <= start || end - start > MAX_COPY)
		return (struct bytes){ 0 };
	uint8_t *data = xmalloc(end - start);
	if (space_read(jvm->runtime.memory.space, (struct live_addr){ start }, data, end - start))
		return (struct bytes){ data, end - start };
	free(data);
	return (struct bytes){ 0 };
}

// Up to five bytes, of which each adds six bits. From JDK 20 on, none of them is zero.
uint32_t jvm_unpack(const struct jvm *jvm, struct cursor *stream)
{
	uint32_t excluded = jvm->layout.major >= 20;
	uint32_t sum = 0;
	for (unsigned i = 0; i < 5; i++) {
		uint32_t byte = (uint32_t)cursor_uint(stream, 1);
		stream->failed |= byte < excluded;
		sum += (byte - excluded) << 6 * i;
		if (byte < 192)
			break;
	}
	return stream->failed ? 0 : sum;
}

static void read_flags(struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct jvm_flags *flags = &jvm->flags;
	const struct {
		const char *name;
		bool *value;
	} wanted[] = { { "UseCompressedOops", &flags->compresses_oops },
		       { "UseCompressedClassPointers", &flags->compresses_classes },
		       { "UseCompactObjectHeaders", &flags->has_compact_headers },
		       { "UseZGC", &flags->uses_zgc },
		       { "ZGenerational", &flags->zgc_has_generations },
		       { "DebugNonSafepoints", &flags->describes_all_code } };
	flags->zgc_has_generations = layout->major >= 24;
	uint64_t flag = jvm_word(jvm, layout->statics.flags);
	uint64_t count = MIN(jvm_word(jvm, layout->statics.flag_count), MAX_FLAGS);
	for (; count--; flag += layout->at.flag_size) {
		char name[32];
		hotspot_text(&jvm->runtime.memory, jvm_word(jvm, flag + layout->at.flag_name), name,
			     sizeof(name));
		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
			if (strcmp(name, wanted[i].name) == 0)
				*wanted[i].value = jvm_uint(
					jvm, jvm_word(jvm, flag + layout->at.flag_value), 1);
		}
	}
}

// These are not in the exported tables, but the JDK's build leaves libjvm its symbols.
static void note_symbol(void *context, const char *name, struct link_range range, bool is_code)
{
	struct jvm *jvm = context;
	if (is_code)
		return;
	uint64_t address = range.start.v + jvm->runtime.memory.module->bias;
	if (strcmp(name, "_ZN14NMethodSweeper11_traversalsE") == 0)
		jvm->code_turnover.address = address;
	else if (strcmp(name, "_ZN9CodeCache9_gc_epochE") == 0)
		jvm->code_turnover = (struct turnover){ address, .count = FIRST_GC_EPOCH };
	else if (strcmp(name, "_ZN9metaspace13InternalStats17_num_arena_deathsE") == 0)
		jvm->class_turnover.address = address;
	else if (strcmp(name, "_ZN12StubCodeDesc5_listE") == 0)
		jvm->stub_list = address;
}

// The text goes on to the build, as in "17.0.15+6". JDK 8 has HotSpot's own version, "25.392-b08".
static void read_version(struct jvm *jvm)
{
	char *version = jvm->runtime.version;
	hotspot_text(&jvm->runtime.memory, jvm_word(jvm, jvm->layout.statics.release), version,
		     sizeof(jvm->runtime.version));
	size_t length = strspn(version, "0123456789.");
	bool is_old = string_starts_with(version + length, "-b") &&
		      isdigit((unsigned char)version[length + 2]);
	version[is_old ? 0 : length] = '\0';
	jvm->layout.major = is_old ? 8 : jvm->layout.major;
}

// NULL if it can be read. @fault is what its tables lack, or NULL.
static char *write_note(const struct jvm *jvm, const char *fault)
{
	unsigned major = jvm->layout.major;
	const char *map = major && major < FIRST_WITH_PERF_MAP ? "attach perf-map-agent"
							       : "run jcmd PID Compiler.perfmap";
	SCOPED(free_pointer) char *reason = NULL;
	if (jvm->runtime.memory.arch != &arch_x86_64 || (major && !hotspot_is_known(major)))
		reason = xstrdup("livestack reads JDK 17, 21 and 25 on x86_64");
	else if (fault)
		reason = xasprintf("this JVM does not describe itself as expected (%s)", fault);
	return reason ? xasprintf("Java frames are not shown: %s; start this JVM with "
				  "-XX:+PreserveFramePointer, and %s",
				  reason, map)
		      : NULL;
}

bool jvm_prepare(struct jvm *jvm)
{
	struct runtime *runtime = &jvm->runtime;
	if (jvm->is_ready || runtime->note)
		return jvm->is_ready;
	struct memory *memory = &runtime->memory;
	const char *fault = hotspot_layout_read(memory, hotspot_tables_find(memory), &jvm->layout);
	read_version(jvm);
	runtime->note = write_note(jvm, fault);
	if (runtime->note)
		return false;
	read_flags(jvm);
	exports_visit_all(memory->module->image, note_symbol, jvm);
	jvm->code_turnover.is_rough = !jvm->code_turnover.address;
	jvm->class_turnover.is_rough = !jvm->class_turnover.address;
	jvm_check(jvm);
	return jvm->is_ready = true;
}

static void read_turnover(struct jvm *jvm, struct turnover *turnover)
{
	uint64_t address = turnover->is_rough ? jvm_word(jvm, jvm->layout.statics.heap) +
							jvm->layout.at.heap_collections
					      : turnover->address;
	uint8_t bytes[4] = { 0 };
	space_read(jvm->runtime.memory.space, (struct live_addr){ address }, bytes, sizeof(bytes));
	uint32_t count = (uint32_t)load_uint(bytes, sizeof(bytes), false);
	if (count != turnover->count)
		turnover->steady_since = clock_now() - SHORTEST_TURNOVER;
	turnover->count = count;
}

void jvm_read_turnovers(struct jvm *jvm)
{
	int64_t now = clock_now();
	read_turnover(jvm, &jvm->code_turnover);
	read_turnover(jvm, &jvm->class_turnover);
	jvm->turnovers_read_at = now;
}

bool jvm_trusts(struct jvm *jvm, int64_t since)
{
	jvm->relies_on_hold |= since > jvm->sampled_at;
	return since <= jvm->sampled_at || jvm->is_held;
}
