// The bottom line: hints on keys, or a prompt.
#pragma once

#include "sampler/profile/query.h"
#include "ui/live/terminal/pen.h"

// The first key of a binding's @label, and then @word. Once one does not fit, no more are drawn.
void footer_draw_hint(struct pen *pen, const char *label, const char *word);

void footer_draw_prompt(struct pen *pen, const char *label, const char *typed, bool no_match);

// Apply a key that was pressed at a prompt. Esc clears the text.
void footer_edit(struct phrase *typed, int key);
