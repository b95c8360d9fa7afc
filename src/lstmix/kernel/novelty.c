/* How unlike the training texts a text is. model/novelty.py and tasks/base.py define these numbers. */

#include <math.h>

#include "kernel.h"

#define N_SUMS 8
#define MAX_BLOCK 128

/* Of the tokens' weights, which are two floats apart. It adds in NumPy's order, to give the same digits. */
static float pairwise_sum(const float *weights, const int32_t *ids, size_t n) {
    if (n > MAX_BLOCK) {
        size_t half = n / 2 - n / 2 % N_SUMS;
        return pairwise_sum(weights, ids, half) + pairwise_sum(weights, ids + half, n - half);
    }
    float s[N_SUMS] = {0};
    size_t i = 0;
    for (; i + N_SUMS <= n; i += N_SUMS)
        for (int lane = 0; lane < N_SUMS; lane++) s[lane] += weights[2 * (size_t)ids[i + lane]];
    float sum = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
    for (; i < n; i++) sum += weights[2 * (size_t)ids[i]];
    return sum;
}

float novelty_of(const int32_t *ids, size_t length, const float *weights) {
    const float *first = weights + 2 * (size_t)ids[0];
    float unseen = first[0] + pairwise_sum(weights, ids + 1, length - 1);
    return unseen / (first[1] + pairwise_sum(weights + 1, ids + 1, length - 1));
}

float damping_of(float novelty, float usual_rest, float least) {
    float left = (1 - novelty) / usual_rest;
    float damping = left * left;
    return damping < least ? least : damping > 1 ? 1 : damping;
}

double familiarity_of(const float *probabilities, size_t n_labels) {
    double largest = 0;
    double logs = 0;
    double product = 1;
    for (size_t label = 0; label < n_labels; label++) {
        double probability = probabilities[label] < 1e-30 ? 1e-30 : probabilities[label];
        largest = probability > largest ? probability : largest;
        product *= probability;
        if (product < 1e-250) { /* A logarithm is slow, so one is taken only before the product would vanish. */
            logs += log(product);
            product = 1;
        }
    }
    return log(largest) - (logs + log(product)) / n_labels;
}
