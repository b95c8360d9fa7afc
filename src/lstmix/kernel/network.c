/* Compiles vectorized.h for each instruction set, and chooses among them at run time. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

/* Texts that advance together, so that a panel of weights is fetched once for them all. */
#define N_SLOTS 12
#define STEPS_AHEAD 3
#define CACHE_LINE 64
/* Sums in floats that advance together: enough to hide the wait for each product. */
#define N_SUMS 8
/* Adding this to a small float leaves the nearest whole number in its lowest bits. */
#define ROUNDER 0x1.8p23f

/* The parts of a slot's memory. Each has room for a float for every unit. */
enum { MAXIMA, STATE, CELL, ROUNDED_STATE, N_PARTS };

/* Otherwise GCC loads a weight anew for each row that it multiplies. */
#ifdef __x86_64__
#define KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define KEEP_IN_REGISTER(vector) (void)(vector)
#endif

typedef uint32_t Pair __attribute__((may_alias));

/* A text on its way through the LSTM. `token` is the next to be read. */
typedef struct {
    size_t text;
    size_t token;
    size_t n_left;
} Slot;

/* Asks for the gates of a later token. A rare word's take longer to come than one text's step does. */
static inline __attribute__((always_inline)) void prefetch(const Recurrence *job, Slot slot, size_t n_steps) {
    if (n_steps >= slot.n_left) return;
    size_t token = job->is_backward ? slot.token - n_steps : slot.token + n_steps;
    const float *coming = job->gates + job->texts.ids[token] * job->gates_stride;
    for (size_t gate = 0; gate < job->weights.width; gate += CACHE_LINE / sizeof(float))
        __builtin_prefetch(coming + gate, 0, 2);
}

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
#define ADD_PRODUCTS(sum, a, b) ((sum) + (Bits)_mm256_madd_epi16((__m256i)(a), (__m256i)(b)))
#define QUAD_ROWS 2
#define ADD_QUADS(sum, a, b) ADD_PRODUCTS(sum, _mm256_maddubs_epi16((__m256i)(a), (__m256i)(b)), _mm256_set1_epi16(1))
#define ROTATED(x, n) _mm256_permutevar8x32_ps(x, (__m256i)((Ints){0, 1, 2, 3, 4, 5, 6, 7} + (n)))
#define STORE_BYTES(to, x) \
    _mm_storel_epi64((__m128i *)(to), _mm256_castsi256_si128(_mm256_permutevar8x32_epi32( \
        _mm256_shuffle_epi8((__m256i)(x), _mm256_set1_epi32(0x0C080400)), (__m256i)(Ints){0, 4})))
#include "vectorized.h"

#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512vnni")))
#define LANES 16
#define TILE_ROWS 3
#define LARGER _mm512_max_ps
#define SMALLER _mm512_min_ps
#define ADD_PRODUCTS(sum, a, b) ((Bits)_mm512_dpwssd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b)))
#define QUAD_ROWS 6
#define ADD_QUADS(sum, a, b) ((Bits)_mm512_dpbusd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b)))
#define ROTATED(x, n) _mm512_permutexvar_ps((__m512i)((Ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + (n)), x)
#define STORE_BYTES(to, x) _mm_storeu_si128((__m128i *)(to), _mm512_cvtepi32_epi8((__m512i)(x)))
#include "vectorized.h"
#endif

const Routines *routines_for(int lanes) {
#ifdef __x86_64__
    if (lanes == 16 && __builtin_cpu_supports("avx512vnni")) return &routines_avx512;
    if (lanes == 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &routines_avx2;
#endif
    return lanes == 4 ? &routines_baseline : NULL;
}
