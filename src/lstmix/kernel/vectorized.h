/* The matrix product and the LSTM, for vectors of LANES floats. network.c includes this once for each width.

   Every sum is taken in one order, however many rows are worked on at once. So a text's numbers do not depend
   on the other texts, to the last bit. */

#define PANEL (PANEL_VECTORS * LANES)
#define INLINE static inline __attribute__((always_inline)) TARGET
#define Floats NAMED(Floats)
#define Bits NAMED(Bits)
#define Ints NAMED(Ints)
#define Shorts NAMED(Shorts)

typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint16_t Shorts __attribute__((vector_size(2 * LANES), aligned(4), may_alias));

#ifndef LARGER
#define CHOSEN(mask, a, b) ((Floats)(((Bits)(mask) & (Bits)(a)) | (~(Bits)(mask) & (Bits)(b))))
#define LARGER(a, b) CHOSEN((a) > (b), a, b)
#define SMALLER(a, b) CHOSEN((a) < (b), a, b)
/* Each lane of `a` and `b` is a pair of int16. */
#define HIGH(pairs) ((Bits)((Ints)(pairs) >> 16))
#define ADD_PRODUCTS(sum, a, b) ((sum) + HIGH(a) * HIGH(b) + HIGH((a) << 16) * HIGH((b) << 16))
#endif

/* Rows of a product: out[row] = starts[row] + inputs[row] x weights. */
typedef struct {
    const float *inputs;
    size_t stride;
    const float *const *starts;
    float *out;
} NAMED(Rows);

/* One panel of `n_rows` rows. That is a constant at each call, so the sums stay in registers. */
INLINE void NAMED(tile)(NAMED(Rows) rows, size_t first, const int n_rows, Matrix weights, size_t column) {
    const Floats *panel = (const Floats *)(weights.panels + column * weights.depth);
    const float *inputs = rows.inputs + first * rows.stride;
    Floats sums[TILE_ROWS][PANEL_VECTORS];
    for (int row = 0; row < n_rows; row++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            sums[row][v] = ((const Floats *)(rows.starts[first + row] + column))[v];
    for (size_t k = 0; k < weights.depth; k++, panel += PANEL_VECTORS)
        for (int v = 0; v < PANEL_VECTORS; v++) {
            Floats weight = panel[v];
            if (n_rows > 1) KEEP_IN_REGISTER(weight);
            for (int row = 0; row < n_rows; row++) sums[row][v] += inputs[row * rows.stride + k] * weight;
        }
    for (int row = 0; row < n_rows; row++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            ((Floats *)(rows.out + (first + row) * weights.width + column))[v] = sums[row][v];
}

/* As `tile`, for a matrix in integers. */
INLINE void NAMED(integer_tile)(NAMED(Rows) rows, size_t first, const int n_rows, Matrix weights, size_t column) {
    const Bits *panel = (const Bits *)(weights.panels + column * weights.depth);
    const Pair *inputs = (const Pair *)rows.inputs + first * rows.stride;
    Bits sums[TILE_ROWS][PANEL_VECTORS] = {0};
    for (size_t k = 0; k < weights.depth; k++, panel += PANEL_VECTORS)
        for (int v = 0; v < PANEL_VECTORS; v++) {
            Bits weight = panel[v];
            if (n_rows > 1) KEEP_IN_REGISTER(weight);
            for (int row = 0; row < n_rows; row++) {
                sums[row][v] = ADD_PRODUCTS(sums[row][v], (Bits){0} + inputs[row * rows.stride + k], weight);
                KEEP_IN_REGISTER(sums[row][v]);
            }
        }
    const Floats *scales = (const Floats *)(weights.scales + column);
    for (int row = 0; row < n_rows; row++) {
        const Floats *start = (const Floats *)(rows.starts[first + row] + column);
        Floats *out = (Floats *)(rows.out + (first + row) * weights.width + column);
        for (int v = 0; v < PANEL_VECTORS; v++)
            out[v] = start[v] + scales[v] * __builtin_convertvector((Ints)sums[row][v], Floats);
    }
}

/* A caller that alternates `is_reversed` begins with the panel that is still in the cache. */
static TARGET void NAMED(product)(NAMED(Rows) rows, size_t n_rows, Matrix weights, bool is_reversed) {
    const size_t n_tiled = n_rows - n_rows % TILE_ROWS;
    for (size_t place = 0; place < weights.width; place += PANEL) {
        size_t column = is_reversed ? weights.width - PANEL - place : place;
        size_t row = 0;
        if (weights.scales) {
            for (; row < n_tiled; row += TILE_ROWS) NAMED(integer_tile)(rows, row, TILE_ROWS, weights, column);
            for (; row < n_rows; row++) NAMED(integer_tile)(rows, row, 1, weights, column);
        } else {
            for (; row < n_tiled; row += TILE_ROWS) NAMED(tile)(rows, row, TILE_ROWS, weights, column);
            for (; row < n_rows; row++) NAMED(tile)(rows, row, 1, weights, column);
        }
    }
}

static TARGET void NAMED(affine)(
    const float *inputs, size_t n_rows, Matrix weights, const float *bias, float *out) {
    const float *starts[N_SLOTS];
    for (int row = 0; row < N_SLOTS; row++) starts[row] = bias;
    for (size_t row = 0; row < n_rows; row += N_SLOTS) {
        NAMED(Rows) rows = {inputs + row * weights.depth, weights.depth, starts, out + row * weights.width};
        NAMED(product)(rows, n_rows - row < N_SLOTS ? n_rows - row : N_SLOTS, weights, false);
    }
}

/* 2 to the power x, where x is first brought within 26 of zero. Beyond that a gate is 0 or 1 in a float. */
INLINE Floats NAMED(power_of_two)(Floats x) {
    const Floats limit = (Floats){0} + 26.0f;
    const float rounder = ROUNDER + 127; /* A float's exponent is stored with 127 added. */
    x = SMALLER(x, limit);
    x = LARGER(x, -limit);
    Floats shifted = x + rounder;
    Floats rest = x - (shifted - rounder);
    /* Fitted to 2^rest from -0.5 to 0.5, with a relative error of 1e-7. */
    Floats power = rest * 1.3264727e-3f + 9.6715130e-3f;
    power = power * rest + 5.5507336e-2f;
    power = power * rest + 2.4022242e-1f;
    power = power * rest + 6.9314698e-1f;
    power = power * rest + 1.0f;
    return power * (Floats)((Bits)shifted << 23);
}

/* One step of one text. `gates` are input, forget, candidate and output, of `n_vectors` each.

   With e = exp(-x), sigmoid(x) = 1 / (1 + e) and tanh(x / 2) = (1 - e) / (1 + e). Common denominators leave
   two divisions of the five. */
INLINE void NAMED(advance)(const Floats *gates, size_t n_vectors, Floats *memory) {
    Floats *maxima = memory + MAXIMA * n_vectors;
    Floats *state = memory + STATE * n_vectors;
    Floats *cell = memory + CELL * n_vectors;
    Shorts *rounded = (Shorts *)(memory + ROUNDED_STATE * n_vectors);
    const float scale = -1.44269504f; /* exp(-x) = 2^(scale * x) */
    for (size_t v = 0; v < n_vectors; v++) {
        Floats input = 1.0f + NAMED(power_of_two)(scale * gates[v]);
        Floats forget = 1.0f + NAMED(power_of_two)(scale * gates[n_vectors + v]);
        Floats candidate = NAMED(power_of_two)(2 * scale * gates[2 * n_vectors + v]);
        Floats below = input * (1.0f + candidate);
        cell[v] = (cell[v] * below + (1.0f - candidate) * forget) / (forget * below);
    }
    for (size_t v = 0; v < n_vectors; v++) {
        Floats output = 1.0f + NAMED(power_of_two)(scale * gates[3 * n_vectors + v]);
        Floats squashed = NAMED(power_of_two)(2 * scale * cell[v]);
        state[v] = (1.0f - squashed) / (output * (1.0f + squashed));
        maxima[v] = LARGER(maxima[v], state[v]);
        rounded[v] = __builtin_convertvector((Bits)(state[v] * (float)STATE_STEPS + ROUNDER), Shorts);
    }
}

/* When a text ends, the next takes its slot, so that no work goes into padding. */
static TARGET bool NAMED(recur)(const Recurrence *job) {
    const size_t n_gates = job->weights.width;
    const size_t part = n_gates / 4;
    const size_t stride = N_PARTS * part;
    const size_t row_bytes = job->n_units * sizeof(float);
    /* Aligned by hand, as Windows has no aligned_alloc. */
    char *block = malloc(CACHE_LINE + N_SLOTS * (n_gates + stride) * sizeof(float));
    if (!block) return false;
    float *gates = (float *)(block + CACHE_LINE - (uintptr_t)block % CACHE_LINE);
    float *memories = gates + N_SLOTS * n_gates;

    Slot slots[N_SLOTS];
    const float *starts[N_SLOTS];
    const NAMED(Rows) rows = {memories + (job->weights.scales ? ROUNDED_STATE : STATE) * part, stride, starts, gates};
    size_t n_active = 0;
    size_t next_text = 0;
    size_t next_token = 0;
    for (bool is_odd = false;; is_odd = !is_odd) {
        for (; n_active < N_SLOTS && next_text < job->texts.n_texts; n_active++, next_text++) {
            size_t length = job->texts.lengths[next_text];
            slots[n_active] = (Slot){next_text, job->is_backward ? next_token + length - 1 : next_token, length};
            for (size_t step = 0; step < STEPS_AHEAD; step++) prefetch(job, slots[n_active], step);
            next_token += length;
            float *memory = memset(memories + n_active * stride, 0, stride * sizeof(float));
            for (size_t unit = 0; unit < part; unit++) memory[MAXIMA * part + unit] = -1;
        }
        if (!n_active) break;

        for (size_t s = 0; s < n_active; s++)
            starts[s] = job->gates + job->texts.ids[slots[s].token] * job->gates_stride;
        NAMED(product)(rows, n_active, job->weights, is_odd);

        for (size_t s = n_active; s--;) {
            Slot *slot = &slots[s];
            float *memory = memories + s * stride;
            size_t token = slot->token;
            prefetch(job, *slot, STEPS_AHEAD);
            if (--slot->n_left) slot->token = job->is_backward ? token - 1 : token + 1;
            NAMED(advance)((Floats *)(gates + s * n_gates), part / LANES, (Floats *)memory);
            if (!job->is_pooled) memcpy(job->out + token * job->out_stride, memory + STATE * part, row_bytes);
            if (slot->n_left) continue;
            if (job->is_pooled) memcpy(job->out + slot->text * job->out_stride, memory + MAXIMA * part, row_bytes);
            *slot = slots[--n_active];
            memmove(memory, memories + n_active * stride, stride * sizeof(float));
        }
    }
    free(block);
    return true;
}

#ifdef ADD_QUADS
#include "bert.h"
static const Routines NAMED(routines) = {NAMED(affine), NAMED(recur), NAMED(bert)};
#else
static const Routines NAMED(routines) = {NAMED(affine), NAMED(recur), NULL};
#endif

#undef PANEL
#undef INLINE
#undef Floats
#undef Bits
#undef Ints
#undef Shorts
#undef ADD_PRODUCTS
#undef LARGER
#undef SMALLER
#undef NAMED
#undef TARGET
#undef LANES
#undef TILE_ROWS
