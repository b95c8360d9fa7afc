/* The matrix product and the LSTM, for vectors of LANES floats. network.c includes this once for each width.

   Every sum is taken in one order, however many rows are worked on at once. So a text's numbers do not depend
   on the other texts, to the last bit. */

#define PANEL (PANEL_VECTORS * LANES)
#define INLINE static inline __attribute__((always_inline)) TARGET
#define Floats NAMED(Floats)
#define Bits NAMED(Bits)

typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));

#ifndef LARGER
#define CHOSEN(mask, a, b) ((Floats)(((Bits)(mask) & (Bits)(a)) | (~(Bits)(mask) & (Bits)(b))))
#define LARGER(a, b) CHOSEN((a) > (b), a, b)
#define SMALLER(a, b) CHOSEN((a) < (b), a, b)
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
#ifdef __x86_64__
            if (n_rows > 1) __asm__("" : "+v"(weight)); /* Or GCC loads it anew for each row. */
#endif
            for (int row = 0; row < n_rows; row++) sums[row][v] += inputs[row * rows.stride + k] * weight;
        }
    for (int row = 0; row < n_rows; row++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            ((Floats *)(rows.out + (first + row) * weights.width + column))[v] = sums[row][v];
}

/* A caller that alternates `is_reversed` begins with the panel that is still in the cache. */
static TARGET void NAMED(product)(NAMED(Rows) rows, size_t n_rows, Matrix weights, bool is_reversed) {
    for (size_t place = 0; place < weights.width; place += PANEL) {
        size_t column = is_reversed ? weights.width - PANEL - place : place;
        size_t row = 0;
        for (; row + TILE_ROWS <= n_rows; row += TILE_ROWS) NAMED(tile)(rows, row, TILE_ROWS, weights, column);
        for (; row < n_rows; row++) NAMED(tile)(rows, row, 1, weights, column);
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
    const float rounder = 0x1.8p23f + 127; /* Adding it leaves round(x) + 127 in the lowest bits. */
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
INLINE void NAMED(advance)(const Floats *gates, size_t n_vectors, Floats *cell, Floats *state, Floats *maxima) {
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
    }
}

/* When a text ends, the next takes its slot, so that no work goes into padding. */
static TARGET bool NAMED(recur)(const Recurrence *job) {
    const size_t n_gates = job->weights.width;
    const size_t n_units = n_gates / 4;
    const size_t row_bytes = job->weights.depth * sizeof(float);
    const size_t stride = 3 * n_units; /* A slot's state, cell and maxima. */
    float *gates = aligned_alloc(CACHE_LINE, N_SLOTS * (n_gates + stride) * sizeof(float));
    if (!gates) return false;
    float *states = gates + N_SLOTS * n_gates;

    Slot slots[N_SLOTS];
    const float *starts[N_SLOTS];
    size_t n_active = 0;
    size_t next_text = 0;
    size_t next_token = 0;
    for (bool is_odd = false;; is_odd = !is_odd) {
        for (; n_active < N_SLOTS && next_text < job->texts.n_texts; n_active++, next_text++) {
            size_t length = job->texts.lengths[next_text];
            slots[n_active] = (Slot){next_text, job->is_backward ? next_token + length - 1 : next_token, length};
            next_token += length;
            float *state = states + n_active * stride;
            for (size_t unit = 0; unit < stride; unit++) state[unit] = unit < 2 * n_units ? 0 : -1;
        }
        if (!n_active) break;

        for (size_t s = 0; s < n_active; s++)
            starts[s] = job->gates + job->texts.ids[slots[s].token] * job->gates_stride;
        NAMED(product)((NAMED(Rows)){states, stride, starts, gates}, n_active, job->weights, is_odd);

        for (size_t s = n_active; s--;) {
            Slot *slot = &slots[s];
            float *state = states + s * stride;
            float *maxima = state + 2 * n_units;
            size_t token = slot->token;
            if (--slot->n_left) {
                slot->token = job->is_backward ? token - 1 : token + 1;
                const float *coming = job->gates + job->texts.ids[slot->token] * job->gates_stride;
                for (size_t gate = 0; gate < n_gates; gate += CACHE_LINE / sizeof(float))
                    __builtin_prefetch(coming + gate, 0, 2);
            }
            NAMED(advance)(
                (Floats *)(gates + s * n_gates), n_units / LANES, (Floats *)(state + n_units), (Floats *)state,
                (Floats *)maxima);
            if (!job->is_pooled) memcpy(job->out + token * job->out_stride, state, row_bytes);
            if (slot->n_left) continue;
            if (job->is_pooled) memcpy(job->out + slot->text * job->out_stride, maxima, row_bytes);
            *slot = slots[--n_active];
            memmove(state, states + n_active * stride, stride * sizeof(float));
        }
    }
    free(gates);
    return true;
}

static const Routines NAMED(routines) = {NAMED(affine), NAMED(recur)};

#undef PANEL
#undef INLINE
#undef Floats
#undef Bits
#undef LARGER
#undef SMALLER
#undef NAMED
#undef TARGET
#undef LANES
#undef TILE_ROWS
