#include "ui/live/terminal/footer.h"

#include <ctype.h>

#include "resolve/base/containers.h"
#include "ui/live/terminal/keys.h"

void footer_draw_hint(struct pen *pen, const char *label, const char *word)
{
	// A pair such as "+ -" is of no use without its second half.
	int length =
		(int)(ispunct((uint8_t)label[0]) && strlen(label) == 3 ? 3 : strcspn(label, " "));
	if (length + 1 + (int)strlen(word) > pen_room(pen)) {
		pen->column = pen->end;
		return;
	}
	pen_print(pen_in(pen, STYLE_KEY), "%.*s ", length, label);
	pen_print(pen_in(pen, STYLE_PLAIN), "%s", word);
	pen_cell(pen, 2, "");
}

void footer_draw_prompt(struct pen *pen, const char *label, const char *typed, bool no_match)
{
	pen_print(pen_in(pen, STYLE_KEY), "%s: ", label);
	pen_tail(pen_in(pen, STYLE_PLAIN), MIN(pen_measure(typed), pen_room(pen) - 1), typed);
	pen_cell(pen_in(pen, STYLE_INVERSE), 1, "");
	if (no_match)
		pen_print(pen_in(pen, STYLE_WARNING), "  no match");
	pen_cell(pen_in(pen, STYLE_PLAIN), 2, "");
	footer_draw_hint(pen, binding_of_action(OPEN)->label, "done");
	footer_draw_hint(pen, binding_of_action(BACK)->label, "cancel");
}

void footer_edit(struct phrase *typed, int key)
{
	size_t length = strlen(typed->text);
	const struct binding *binding = binding_of_key(key);
	if (key == KEY_ESCAPE || key == CONTROL('u')) {
		length = 0;
	} else if (key == CONTROL('h') || (binding && binding->action == BACK)) {
		while (length && (typed->text[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(typed->text)) {
		typed->text[length++] = (char)key;
	}
	typed->text[length] = '\0';
}
