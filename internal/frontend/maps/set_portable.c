// The kernels for any processor, in vectors of 4 floats.
#include <math.h>
#define NAME maps_portable
#define TARGET
#define LANES 4
#define SQUARE_ROOT(squares) ({ const vec s = squares; (vec){sqrtf(s[0]), sqrtf(s[1]), sqrtf(s[2]), sqrtf(s[3])}; })
#include "kernels.h"
