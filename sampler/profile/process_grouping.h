// What --group chooses.
#pragma once

enum process_grouping {
	PER_DEFAULT, // Each view and format has its own.
	PER_PROCESS,
	PER_PROGRAM,
	PER_CONTAINER
};
