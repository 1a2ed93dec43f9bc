#include "ui/live/terminal/screen.h"

#include <curses.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define ESCAPE_DELAY_MS 25

static SCREEN *terminal;
static FILE *keyboard;

struct error *screen_check(void)
{
	int found;
	const char *name = getenv("TERM");
	bool known = setupterm(NULL, STDOUT_FILENO, &found) == OK;
	bool addressable = known && tigetstr("cup");
	if (known)
		del_curterm(cur_term);
	if (addressable)
		return NULL;
	return error_new(ENOTTY,
			 "cannot draw on a terminal of type '%s'; set TERM=xterm, or write a "
			 "report with -o -",
			 name ? name : "");
}

void screen_leave(void)
{
	if (terminal && !isendwin())
		endwin();
}

static void leave_and_die(int number)
{
	screen_leave();
	raise(number);
}

void screen_open(void)
{
	static const int crashes[] = { SIGSEGV, SIGABRT, SIGILL, SIGFPE };
	// Standard input may be a pipe, as with "pgrep x | xargs livestack -p".
	keyboard = isatty(STDIN_FILENO) ? NULL : fopen("/dev/tty", "re");
	// curses would install handlers of its own for these, which arrive by descriptor here.
	struct sigaction on_suspend;
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_IGN }, &on_suspend);
	terminal = newterm(NULL, stdout, keyboard ? keyboard : stdin);
	sigaction(SIGTSTP, &on_suspend, NULL);
	atexit(screen_leave);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i],
			  &(struct sigaction){ .sa_handler = leave_and_die,
					       .sa_flags = (int)SA_RESETHAND },
			  NULL);
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
}

void screen_close(void)
{
	screen_leave();
	delscreen(TAKE(terminal));
	if (keyboard)
		fclose(TAKE(keyboard));
}

void screen_resize(void)
{
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

int screen_rows(void)
{
	return LINES;
}

int screen_columns(void)
{
	return COLS;
}

int screen_key_fd(void)
{
	return fileno(keyboard ? keyboard : stdin);
}

int screen_take_key(void)
{
	int key = getch();
	return key == ERR ? -1 : key;
}

void screen_clear(void)
{
	erase();
}

void screen_show(void)
{
	refresh();
}
