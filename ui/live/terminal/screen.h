// The terminal, through curses.
#pragma once

#include "resolve/base/error.h"

// Whether curses knows the terminal. It is left as it is.
struct error *screen_check(void);

// Set the locale first. Until screen_close(), a crash or an exit restores the terminal too.
void screen_open(void);
void screen_close(void);

// Give the terminal back to the shell; the next screen_show() takes it again.
void screen_leave(void);
void screen_resize(void);

int screen_rows(void);
int screen_columns(void);

// The descriptor that keys come from, and the next of them or -1.
int screen_key_fd(void);
int screen_take_key(void);

void screen_clear(void);
void screen_show(void);
