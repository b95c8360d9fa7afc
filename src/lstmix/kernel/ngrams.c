/* The linear model's logits, from TF-IDF of words, opening words and pairs. linear/ngrams.py defines them. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

#define N_SEARCHES 64

/* Counts one text's features. `places` is a hash table of places in `features`, from 1. */
typedef struct {
    uint32_t *places;
    uint32_t *features;
    float *counts;
    size_t mask;
    size_t n_features;
} Counter;

static size_t table_size(size_t n_tokens) {
    size_t size = 16;
    while (size < 4 * n_tokens) size *= 2;
    return size;
}

static void clear(Counter *counter, size_t n_tokens) {
    size_t size = table_size(n_tokens);
    memset(counter->places, 0, size * sizeof(uint32_t));
    counter->mask = size - 1;
    counter->n_features = 0;
}

static void count(Counter *counter, uint32_t feature) {
    size_t probe = (feature * 0x9E3779B97F4A7C15u) >> 32;
    uint32_t *place = &counter->places[probe & counter->mask];
    while (*place && counter->features[*place - 1] != feature) place = &counter->places[++probe & counter->mask];
    if (!*place) {
        counter->features[counter->n_features] = feature;
        counter->counts[counter->n_features] = 0;
        *place = ++counter->n_features;
    }
    counter->counts[*place - 1]++;
}

/* Adds the counted features' weights, by their sublinear counts times `idf`, scaled to unit length. */
static void add_block(Counter *counter, const float *idf, const float *weights, size_t n_labels, float *logits) {
    float *values = counter->counts;
    double squares = 0;
    for (size_t i = 0; i < counter->n_features; i++) {
        __builtin_prefetch(weights + counter->features[i] * n_labels);
        values[i] = (values[i] > 1 ? 1 + logf(values[i]) : 1) * idf[counter->features[i]];
        squares += values[i] * values[i];
    }
    float scale = 1 / sqrt(squares);
    for (size_t i = 0; i < counter->n_features; i++) {
        const float *row = weights + counter->features[i] * n_labels;
        float value = values[i] * scale;
        for (size_t label = 0; label < n_labels; label++) logits[label] += value * row[label];
    }
}

static void count_words(const Ngrams *model, Counter *counter, const int32_t *ids, size_t n_tokens) {
    clear(counter, n_tokens);
    for (size_t i = 0; i < n_tokens; i++)
        if (ids[i] > UNKNOWN_ID && (size_t)ids[i] < model->n_words) count(counter, ids[i]);
}

/* A binary search among the pairs that begin with one word. */
typedef struct {
    uint32_t place;
    uint32_t n_left;
    int32_t second;
} Search;

/* The searches take their steps in turn, so that their waits for memory overlap. */
static void count_found(const Ngrams *model, Counter *counter, Search *searches, size_t n_searches) {
    uint8_t open[N_SEARCHES];
    for (size_t i = 0; i < n_searches; i++) open[i] = i;
    for (size_t n_open = n_searches, n_kept; n_open; n_open = n_kept) {
        n_kept = 0;
        for (size_t i = 0; i < n_open; i++) {
            Search *search = &searches[open[i]];
            uint32_t half = search->n_left / 2;
            search->place += half * (model->second_words[search->place + half] <= search->second);
            search->n_left -= half;
            open[n_kept] = open[i];
            n_kept += search->n_left > 1;
        }
    }
    for (size_t i = 0; i < n_searches; i++)
        if (model->second_words[searches[i].place] == searches[i].second) count(counter, searches[i].place);
}

static void count_pairs(const Ngrams *model, Counter *counter, const int32_t *ids, size_t n_tokens) {
    clear(counter, n_tokens);
    Search searches[N_SEARCHES];
    for (size_t i = 1; i < n_tokens;) {
        size_t n_searches = 0;
        for (; i < n_tokens && n_searches < N_SEARCHES; i++) {
            int32_t first = ids[i - 1];
            if (first <= UNKNOWN_ID || ids[i] <= UNKNOWN_ID || (size_t)first >= model->n_first_words) continue;
            size_t start = model->pair_starts[first];
            size_t end = model->pair_starts[first + 1];
            searches[n_searches] = (Search){start, end - start, ids[i]};
            /* Checked here, as checking every start would cost more than a short text does. */
            n_searches += start < end && end <= model->n_pairs;
        }
        count_found(model, counter, searches, n_searches);
    }
}

bool add_ngram_logits(const Ngrams *model, Texts texts, float *logits) {
    size_t longest = 1;
    for (size_t text = 0; text < texts.n_texts; text++)
        if ((size_t)texts.lengths[text] > longest) longest = texts.lengths[text];
    Counter counter = {
        .places = malloc(table_size(longest) * sizeof(uint32_t)),
        .features = malloc(longest * sizeof(uint32_t)),
        .counts = malloc(longest * sizeof(float)),
    };
    bool has_memory = counter.places && counter.features && counter.counts;

    const size_t n_labels = model->n_labels;
    const float *lead_weights = model->weights + model->n_words * n_labels;
    const float *pair_weights = lead_weights + model->n_words * n_labels;
    const int32_t *ids = texts.ids;
    for (size_t text = 0; has_memory && text < texts.n_texts; text++) {
        size_t length = texts.lengths[text];
        count_words(model, &counter, ids, length);
        add_block(&counter, model->word_idf, model->weights, n_labels, logits);
        count_words(model, &counter, ids, length < model->n_lead_tokens ? length : model->n_lead_tokens);
        add_block(&counter, model->word_idf, lead_weights, n_labels, logits);
        count_pairs(model, &counter, ids, length);
        add_block(&counter, model->pair_idf, pair_weights, n_labels, logits);
        ids += length;
        logits += n_labels;
    }
    free(counter.places);
    free(counter.features);
    free(counter.counts);
    return has_memory;
}
