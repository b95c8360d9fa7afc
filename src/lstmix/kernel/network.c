/* Compiles vectorized.h for each instruction set, and chooses among them at run time. */

#include <stdlib.h>
#include <string.h>

#include "kernel.h"

/* Texts that advance together, so that a panel of weights is fetched once for them all. */
#define N_SLOTS 12
#define CACHE_LINE 64

/* A text on its way through the LSTM. `token` is the next to be read. */
typedef struct {
    size_t text;
    size_t token;
    size_t n_left;
} Slot;

#define NAMED(name) name##_baseline
#define TARGET
#define LANES 4
#ifdef __aarch64__
#define TILE_ROWS 3
#else
#define TILE_ROWS 1 /* A row takes eight of sixteen registers. */
#endif
#include "vectorized.h"

#ifdef __x86_64__
#include <immintrin.h>

#define NAMED(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define TILE_ROWS 1
#define LARGER _mm256_max_ps
#define SMALLER _mm256_min_ps
#include "vectorized.h"

#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f")))
#define LANES 16
#define TILE_ROWS 3
#define LARGER _mm512_max_ps
#define SMALLER _mm512_min_ps
#include "vectorized.h"
#endif

const Routines *routines_for(int lanes) {
#ifdef __x86_64__
    if (lanes == 16 && __builtin_cpu_supports("avx512f")) return &routines_avx512;
    if (lanes == 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &routines_avx2;
#endif
    return lanes == 4 ? &routines_baseline : NULL;
}
