#include "resolve/image/fdes.h"

#include "tests/fuzz/fuzz.h"

FUZZ(input)
{
	struct image *image = open_image(input->bytes);
	if (!image)
		return;
	Elf *elf = elf_begin(image->fd, ELF_C_READ, NULL);
	// Without sections, .eh_frame is found through its header.
	for (int with_sections = 0; with_sections < 2; with_sections++) {
		struct link_range *fdes = fdes_list(image, with_sections ? elf : NULL);
		vec_each(fde, fdes)
			assert(fde_look_up(image, fde->start).start.v <= fde->start.v);
		vec_each(fde, fdes)
			assert(fde->start.v < fde->end.v && fdes_find(fdes, fde->start));
		arrfree(fdes);
	}
	elf_end(elf);
	image_destroy(image);
}
