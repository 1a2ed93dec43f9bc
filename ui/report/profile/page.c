#include "ui/report/profile/page.h"

#include <string.h>

#include "ui/report/json.h"

// The assembler copies the files in, so that no tool has to run on the build's host.
#define FILE_TEXT(file) ".incbin \"ui/report/profile/flamegraph/" file "\"\n"
#define EMBED(name, texts)                                                                         \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n.balign 16\n" #name    \
		":\n" texts ".byte 0\n.popsection");                                               \
	extern const char name[]

// Each script's top level may use those before it.
#define SCRIPTS                                                                                    \
	"dom, format, profile, tree, owners, tally, spans, times, difference, search, router, "    \
	"scene, layout, graph, table, details, controls, lanes, timeline, stalls, page"

EMBED(flamegraph_html, FILE_TEXT("page.html"));
EMBED(flamegraph_css, FILE_TEXT("page.css"));
EMBED(flamegraph_js, ".irp script, " SCRIPTS "\n" FILE_TEXT("\\script\\().js") ".endr\n");

// A script element ends at "</script" even inside a string.
static int write_without_markup(const char *json, size_t size, void *stream)
{
	for (size_t i = 0; i < size; i++) {
		if (json[i] == '<')
			fputs("\\u003c", stream);
		else
			fputc(json[i], stream);
	}
	return 0;
}

void page_write_member(FILE *stream, const char *key, json_t *value)
{
	fprintf(stream, "\"%s\":", key);
	json_dump_callback(value, write_without_markup, stream,
			   JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	fputs(",\n", stream);
	json_decref(value);
}

json_t *page_frame(const char *name, const char *module, const char *file, const char *kind)
{
	json_t *frame = json_pack("{ss}", "name", name);
	json_put_text(frame, "module", module);
	json_put_text(frame, "file", file);
	json_put_text(frame, "kind", kind);
	return frame;
}

static const char *after(const char *mark)
{
	return strstr(flamegraph_html, mark) + strlen(mark);
}

static void copy_until(FILE *stream, const char *page, const char *mark)
{
	fwrite(page, 1, (size_t)(strstr(page, mark) - page), stream);
}

void page_begin(FILE *stream)
{
	copy_until(stream, flamegraph_html, "@STYLE@");
	fputs(flamegraph_css, stream);
	copy_until(stream, after("@STYLE@"), "@PROFILE@");
	fputc('{', stream);
}

void page_end(FILE *stream)
{
	fputc('}', stream);
	copy_until(stream, after("@PROFILE@"), "@SCRIPTS@");
	fputs(flamegraph_js, stream);
	fputs(after("@SCRIPTS@"), stream);
}
