// Lists all processes, again and again. One whose files in /proc block holds up no other.
#pragma once

#include "sampler/list/listing.h"

// One thread at a time may use it.
struct scanner;

struct scanner *scanner_create(void);

// False if some read has not returned. Then exit without running destructors.
bool scanner_try_destroy(struct scanner *scanner);

// Loads are since the last call; the first measures for a tenth of a second. Release the result.
struct listing scanner_scan(struct scanner *scanner);
