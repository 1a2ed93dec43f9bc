#include "resolve/runtime/go/program.h"

bool go_open_table(const struct image *image, struct gotab *ret)
{
	Elf *elf = image_begin_elf(image);
	bool found = gotab_open(image, elf, ret);
	elf_end(elf);
	return found;
}
