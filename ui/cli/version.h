// What --version prints.
#pragma once

#include <stdio.h>

// The version, then a line "FEATURE: ..." for each thing in which builds differ.
void version_print(FILE *stream);
