// Names the sites of saved recordings anew, where the files found now know more than was saved.
#pragma once

#include "sampler/saved/saved_sites.h"
#include "ui/cli/resolver.h"

// It waits for the namer. With --no-lines, it takes the saved lines away.
void saved_names_improve(struct saved_sites *sites, struct resolver *resolver);
