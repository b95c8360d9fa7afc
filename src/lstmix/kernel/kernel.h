/* What module.c calls. None of it touches Python, and all of it trusts the sizes that module.c has checked. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNKNOWN_ID 1

/* Texts' tokens, end to end. */
typedef struct {
    const int32_t *ids;
    const int64_t *lengths;
    size_t n_texts;
} Texts;

/* ---- network.c ---- */

/* A matrix [depth, width] is stored as panels [depth, PANEL_VECTORS * lanes], one after another.

   With `scales` [width] it is in integers. Each number is then a pair of int16, from two neighbouring rows, and
   an input is a pair of states times STATE_STEPS. A column's sum is multiplied by its scale. */
#define STATE_STEPS 16384
#define PANEL_VECTORS 8

typedef struct {
    const float *panels;
    const float *scales;
    size_t depth;
    size_t width;
} Matrix;

/* One direction of one layer. `texts.ids` name rows of `gates`, which hold the inputs' share of the gates. */
typedef struct {
    Texts texts;
    const float *gates;
    size_t gates_stride;
    Matrix weights;
    size_t n_units;
    bool is_backward;
    bool is_pooled; /* A row of `out` for each text, with its maxima. Otherwise one for each token. */
    float *out;
    size_t out_stride;
} Recurrence;

/* A BERT's weights, in the order in which they are used.

   A linear layer has panels [depth / 4, QUAD_VECTORS * lanes, 4] of int8, none of them above 64 in size. In
   `columns` it has its scales, then the sums of its integers, then its biases. A norm has its gains and biases. */
#define QUAD_VECTORS 4

typedef struct {
    const int8_t *panels;
    const float *columns;
} Weights;

/* Takes `states` [n_tokens, width] through some layers, in place. */
typedef struct {
    float *states;
    size_t n_tokens;
    const int64_t *lengths;
    size_t n_texts;
    Weights weights;
    size_t n_layers;
    size_t width;
    size_t inner_width;
    size_t n_heads;
    float epsilon;
} Bert;

/* The routines for one instruction set. They are false if memory ran out. Plain vectors have no `bert`. */
typedef struct {
    void (*affine)(const float *inputs, size_t n_rows, Matrix weights, const float *bias, float *out);
    bool (*recur)(const Recurrence *job);
    bool (*bert)(const Bert *job);
} Routines;

/* Those for vectors of `lanes` floats, or NULL if this processor has none. */
const Routines *routines_for(int lanes);

/* ---- ngrams.c ---- */

/* The pairs that begin with word w are the places from pair_starts[w] up to pair_starts[w + 1]. */
typedef struct {
    const float *word_idf;
    size_t n_words;
    size_t n_lead_tokens;
    const int32_t *pair_starts;
    size_t n_first_words;
    const int32_t *second_words;
    const float *pair_idf;
    size_t n_pairs;
    const float *weights;
    size_t n_labels;
} Ngrams;

/* Adds to `logits` [n_texts, n_labels]. False if memory ran out. */
bool add_ngram_logits(const Ngrams *model, Texts texts, float *logits);

/* ---- novelty.c ---- */

/* Of one text, from `weights` [n_ids, 2]. */
float novelty_of(const int32_t *ids, size_t length, const float *weights);

float damping_of(float novelty, float usual_rest, float least);

/* Of one text's softmax. */
double familiarity_of(const float *probabilities, size_t n_labels);

/* ---- words.c ---- */

/* An alphabet gives each code point its normal form, joined to one of these. Zero is for the backend. */
#define LETTER (1u << 24)
#define SYMBOL (2u << 24)
#define SPACE (4u << 24)
/* An EMOJI is a SYMBOL too. A MARK may follow one, and is part of its token. A JOINER may follow either. */
#define EMOJI (8u << 24)
#define MARK (16u << 24)
#define JOINER (32u << 24)
#define DROPPED (64u << 24)
#define CODE_POINT (LETTER - 1)

typedef struct {
    uint64_t key; /* Zero in a free place. */
    uint32_t start;
    int32_t id;
} Entry;

/* A hash table whose size, `mask` + 1, is a power of two, and is larger than the number of tokens. */
typedef struct {
    uint32_t *characters;
    Entry *entries;
    size_t mask;
    uint32_t *alphabet;
    size_t alphabet_size;
    size_t max_word_length; /* For word pieces. Zero for whole words. */
} Vocabulary;

void add_token(Vocabulary *vocabulary, size_t start, size_t length, int32_t id);

/* Overwrites `text`, and fills `ids` with from 1 to `max_ids` ids. Returns how many, or zero if the text is
   for the backend. `is_cut` is set if there were more. */
size_t encode_text(
    const Vocabulary *vocabulary, uint32_t *text, size_t length, int32_t *ids, size_t max_ids, bool *is_cut);
