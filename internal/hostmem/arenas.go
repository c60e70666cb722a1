package hostmem

/*
#include <stdlib.h>
#include <sys/resource.h>
#ifdef __GLIBC__
#include <malloc.h>

// glibc reserves 64 MiB of address space for each thread that calls malloc, at moments that no check can foresee. Where
// the address space is limited, all threads share one arena. This runs before Go starts any of them.
__attribute__((constructor)) static void share_one_arena(void) {
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}
#endif
*/
import "C"
