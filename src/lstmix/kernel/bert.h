/* A BERT's layers in int8, for vectors of LANES floats. vectorized.h includes this where there is ADD_QUADS.

   Each token is rounded by its own range, and a product in integers is exact. So a text's numbers do not depend
   on the other texts, to the last bit. */

#define QUAD_PANEL (QUAD_VECTORS * LANES)

/* A token's numbers are `least` plus `step` times its bytes. */
typedef struct {
    uint8_t *bytes;
    float *least;
    float *step;
    size_t n_rows;
} NAMED(Rounded);

#define FOLDED(how, vector) \
    ({ \
        Floats folded = (vector); \
        for (int shift = LANES / 2; shift; shift /= 2) folded = how(folded, ROTATED(folded, shift)); \
        folded[0]; \
    })
#define SUM(a, b) ((a) + (b))

static TARGET void NAMED(round_rows)(const float *inputs, size_t stride, size_t depth, NAMED(Rounded) out) {
    for (size_t row = 0; row < out.n_rows; row++) {
        const Floats *in = (const Floats *)(inputs + row * stride);
        Floats low = in[0], high = in[0];
        for (size_t v = 0; v < depth / LANES; v += 2) {
            low = SMALLER(low, SMALLER(in[v], in[v + 1]));
            high = LARGER(high, LARGER(in[v], in[v + 1]));
        }
        float least = out.least[row] = FOLDED(SMALLER, low);
        float step = out.step[row] = (FOLDED(LARGER, high) - least) / 255 + 1e-30f;
        for (size_t v = 0; v < depth / LANES; v++)
            STORE_BYTES(out.bytes + row * depth + v * LANES, (in[v] - least) * (1 / step) + ROUNDER);
    }
}

/* x times the normal distribution's function, to within 3e-5. */
INLINE Floats NAMED(gelu)(Floats x) {
    const float scale = -2 * 1.44269504f; /* (1 + tanh(y)) / 2 = 1 / (1 + 2^(scale * y)) */
    Floats square = SMALLER(x * x, (Floats){0} + 36.0f);
    Floats y = x * ((square * (scale * -3.5151679e-4f) + scale * 3.7005646e-2f) * square + scale * 0.79750788f);
    return x / (1.0f + NAMED(power_of_two)(y));
}

/* One linear layer. It moves `weights` on to the next. */
static TARGET void NAMED(dense)(
    NAMED(Rounded) in, size_t depth, Weights *weights, size_t width, bool has_gelu, float *out, size_t stride) {
    const size_t n_quads = depth / 4;
    const size_t panel_bytes = depth * QUAD_PANEL;
    for (size_t column = 0; column < width; column += QUAD_PANEL) {
        const Floats *scales = (const Floats *)(weights->columns + column);
        const Floats *sums = (const Floats *)(weights->columns + width + column);
        const Floats *biases = (const Floats *)(weights->columns + 2 * width + column);
        /* The weights are larger than the caches, so the next panel is fetched while this one is in use. */
        uintptr_t coming = (uintptr_t)weights->panels + panel_bytes;
        const size_t pace = (QUAD_PANEL * 4 * QUAD_ROWS + in.n_rows - 1) / in.n_rows;
        for (size_t first = 0; first < in.n_rows; first += QUAD_ROWS) {
            const Bits *panel = (const Bits *)weights->panels;
            const Pair *quads = (const Pair *)(in.bytes + first * depth);
            Bits totals[QUAD_ROWS][QUAD_VECTORS] = {0};
            for (size_t k = 0; k < n_quads; k++, panel += QUAD_VECTORS, coming += pace) {
                __builtin_prefetch((const void *)coming, 0, 2);
                for (int row = 0; row < QUAD_ROWS; row++)
                    for (int v = 0; v < QUAD_VECTORS; v++) {
                        totals[row][v] = ADD_QUADS(totals[row][v], (Bits){0} + quads[row * n_quads + k], panel[v]);
                        KEEP_IN_REGISTER(totals[row][v]);
                    }
            }
            _Pragma("GCC unroll 8") for (int row = 0; row < QUAD_ROWS; row++)
                for (int v = 0; v < QUAD_VECTORS; v++) {
                    Floats total = __builtin_convertvector((Ints)totals[row][v], Floats);
                    ((Floats *)(out + (first + row) * stride + column))[v] =
                        (total * in.step[first + row] + sums[v] * in.least[first + row]) * scales[v] + biases[v];
                }
            for (size_t row = first; has_gelu && row < first + QUAD_ROWS; row++) {
                Floats *done = (Floats *)(out + row * stride + column);
                for (int v = 0; v < QUAD_VECTORS; v++) done[v] = NAMED(gelu)(done[v]);
            }
        }
        weights->panels += panel_bytes;
    }
    weights->columns += 3 * width;
}

/* out[i] = the sum over k of scalars[i * i_stride + k * k_stride] * vectors[k * stride], for N_SUMS of i. */
INLINE void NAMED(mix)(
    const float *scalars, size_t i_stride, size_t k_stride, const float *vectors, size_t stride, size_t depth,
    Floats *out) {
    Floats sums[N_SUMS] = {0};
    for (size_t k = 0; k < depth; k++)
        for (int i = 0; i < N_SUMS; i++)
            sums[i] += scalars[i * i_stride + k * k_stride] * *(const Floats *)(vectors + k * stride);
    for (int i = 0; i < N_SUMS; i++) out[i] = sums[i];
}

/* One head of one text. Its queries are overwritten by what they attend to. A lane holds a query, so that a
   softmax adds whole vectors. `room` has a vector for each of the head's numbers, and for each token. */
static TARGET void NAMED(attend)(float *queries, size_t stride, size_t width, size_t n, size_t head, Floats *room) {
    const float *keys = queries + width;
    const float *values = keys + width;
    const float scale = 1.44269504f / sqrtf(head);
    Floats *scores = room + head;
    for (size_t first = 0; first < n; first += LANES, queries += LANES * stride) {
        const size_t n_lanes = n - first < LANES ? n - first : LANES;
        for (size_t lane = 0; lane < n_lanes; lane++)
            for (size_t i = 0; i < head; i++) ((float *)room)[i * LANES + lane] = queries[lane * stride + i];
        for (size_t key = 0; key < n; key += N_SUMS)
            NAMED(mix)(keys + key * stride, stride, 1, (float *)room, LANES, head, scores + key);
        Floats largest = scores[0], total = {0};
        for (size_t key = 0; key < n; key++) largest = LARGER(largest, scores[key]);
        for (size_t key = 0; key < n; key++) total += scores[key] = NAMED(power_of_two)((scores[key] - largest) * scale);
        total = 1.0f / total;
        for (size_t lane = 0; lane < n_lanes; lane += N_SUMS)
            for (size_t i = 0; i < head; i += LANES) {
                Floats mixed[N_SUMS];
                NAMED(mix)((float *)scores + lane, 1, LANES, values + i, stride, n, mixed);
                for (size_t own = lane; own < lane + N_SUMS && own < n_lanes; own++)
                    *(Floats *)(queries + own * stride + i) = mixed[own - lane] * total[own];
            }
    }
}

/* Adds `changes` to the states, and normalises them. It moves `weights` on. */
static TARGET void NAMED(add_and_norm)(const Bert *job, const float *changes, size_t stride, Weights *weights) {
    const size_t n_vectors = job->width / LANES;
    const Floats *gains = (const Floats *)weights->columns;
    for (size_t row = 0; row < job->n_tokens; row++) {
        Floats *state = (Floats *)(job->states + row * job->width);
        Floats sum = {0}, squares = {0};
        for (size_t v = 0; v < n_vectors; v++) sum += state[v] += ((const Floats *)(changes + row * stride))[v];
        float mean = FOLDED(SUM, sum) / job->width;
        for (size_t v = 0; v < n_vectors; v++) squares += (state[v] - mean) * (state[v] - mean);
        float scale = 1 / sqrtf(FOLDED(SUM, squares) / job->width + job->epsilon);
        for (size_t v = 0; v < n_vectors; v++) state[v] = (state[v] - mean) * scale * gains[v] + gains[n_vectors + v];
    }
    weights->columns += 2 * job->width;
}

static TARGET bool NAMED(bert)(const Bert *job) {
    const size_t width = job->width, inner = job->inner_width, head = width / job->n_heads;
    /* Tiles and `mix` run past the last token. */
    const size_t n_rows = job->n_tokens + QUAD_ROWS + N_SUMS;
    /* A cache line more, or every row would fall on the same few sets of the cache. */
    const size_t stride = (inner > 3 * width ? inner : 3 * width) + CACHE_LINE / sizeof(float);
    char *block = calloc(CACHE_LINE + (head + n_rows) * sizeof(Floats) + n_rows * (5 * stride + 8), 1);
    if (!block) return false;
    Floats *room = (Floats *)(block + CACHE_LINE - (uintptr_t)block % CACHE_LINE);
    float *rows = (float *)(room + head + n_rows);
    uint8_t *bytes = (uint8_t *)(rows + n_rows * stride);
    float *least = (float *)(bytes + n_rows * stride);
    const NAMED(Rounded) rounded = {bytes, least, least + n_rows, job->n_tokens};

    Weights weights = job->weights;
    for (size_t layer = 0; layer < job->n_layers; layer++) {
        NAMED(round_rows)(job->states, width, width, rounded);
        NAMED(dense)(rounded, width, &weights, 3 * width, false, rows, stride);
        for (size_t text = 0, start = 0; text < job->n_texts; start += job->lengths[text++])
            for (size_t column = 0; column < width; column += head)
                NAMED(attend)(rows + start * stride + column, stride, width, job->lengths[text], head, room);
        NAMED(round_rows)(rows, stride, width, rounded);
        NAMED(dense)(rounded, width, &weights, width, false, rows, stride);
        NAMED(add_and_norm)(job, rows, stride, &weights);

        NAMED(round_rows)(job->states, width, width, rounded);
        NAMED(dense)(rounded, width, &weights, inner, true, rows, stride);
        NAMED(round_rows)(rows, stride, inner, rounded);
        NAMED(dense)(rounded, inner, &weights, width, false, rows, stride);
        NAMED(add_and_norm)(job, rows, stride, &weights);
    }
    free(block);
    return true;
}

#undef QUAD_PANEL
#undef QUAD_ROWS
#undef ADD_QUADS
#undef ROTATED
#undef STORE_BYTES
