// Shortens a command line to what tells it from others of its program.
#pragma once

// Such as "cc1 … parser.c", if all of it would take more than @width. The caller frees it.
char *short_command(const char *command, int width);
