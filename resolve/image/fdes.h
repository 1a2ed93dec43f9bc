// The address ranges of the FDEs in .eh_frame: function bounds that survive stripping.
#pragma once

#include "resolve/image/image.h"

// A sorted vector, which the caller frees. @elf is a handle on @image.
struct link_range *fdes_list(const struct image *image, Elf *elf);

// NULL if no FDE covers @address.
const struct link_range *fdes_find(const struct link_range *fdes, struct link_addr address);

// Lists the FDEs only for a question that .eh_frame_hdr cannot answer.
struct fde_index {
	const struct image *image;
	Elf *elf;
	bool listed;
	struct link_range *ranges;
};

static inline struct fde_index fde_index_of(const struct image *image, Elf *elf)
{
	return (struct fde_index){ .image = image, .elf = elf };
}

void fde_index_release(struct fde_index *index);

// Empty if no FDE covers @address.
struct link_range fde_index_find(struct fde_index *index, struct link_addr address);

// The FDE that covers @address, or else the gap between FDEs that it is in.
struct link_range fde_index_stretch(struct fde_index *index, struct link_addr address);

// One FDE, with no list of them all. Empty if none covers @address, or there is no .eh_frame_hdr.
struct link_range fde_look_up(const struct image *image, struct link_addr address);

// The longest stretch between two FDEs, by .eh_frame_hdr; or an empty one.
struct link_range fdes_widest_gap(const struct image *image);
