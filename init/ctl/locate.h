/* Finds bonsai, and makes sure that it is bonsai. */
#pragma once

#include "base/error.h"

/* A connected socket, or a negative errno: -EAGAIN means that it is too busy to accept just now. */
int locate_bonsai(struct error *error);
