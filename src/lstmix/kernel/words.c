/* The default tokenizer, for texts whose every character is in an alphabet. text/splitting.py has the rules. */

#include <string.h>

#include "kernel.h"

#define MAX_ATTRIBUTES_LENGTH 200
#define MAX_NAME_LENGTH 64
#define N_WORDS 64
#define BASE 131
#define MAX_DIGITS 8
#define IS_HASHED (UINT64_C(1) << 63)
#define MIXER UINT64_C(0x9E3779B97F4A7C15)

/* Characters may still have their kind joined to them. A piece that `continues` is listed after "##". */
typedef struct {
    const uint32_t *characters;
    size_t length;
    bool continues;
} Word;

/* A short word of ASCII is its own key, as digits to BASE. Any other has its length and a hash. */
static uint64_t key_of(Word word) {
    uint64_t sum = word.continues ? ('#' + 1) * (BASE + 1) : 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < word.length; i++) {
        uint32_t character = word.characters[i] & CODE_POINT;
        sum = sum * BASE + character + 1;
        bits |= character;
    }
    uint64_t length = word.length + 2 * word.continues;
    return length <= MAX_DIGITS && bits < 128 ? sum : IS_HASHED | length << 32 | (sum * MIXER) >> 32;
}

/* The entry's key, and so its length, is the word's. */
static bool spells(const Vocabulary *vocabulary, Entry entry, Word word) {
    const uint32_t *token = vocabulary->characters + entry.start;
    if (word.continues && (*token++ != '#' || *token++ != '#')) return false;
    for (size_t i = 0; i < word.length; i++)
        if (token[i] != (word.characters[i] & CODE_POINT)) return false;
    return true;
}

static size_t first_probe(uint64_t key) { return (key * MIXER) >> 32; }

/* The word's entry, or the free one where it belongs. */
static inline Entry *entry_of(const Vocabulary *vocabulary, Word word, uint64_t key) {
    for (size_t probe = first_probe(key);; probe++) {
        Entry *entry = &vocabulary->entries[probe & vocabulary->mask];
        if (entry->key == key ? key < IS_HASHED || spells(vocabulary, *entry, word) : !entry->key) return entry;
    }
}

void add_token(Vocabulary *vocabulary, size_t start, size_t length, int32_t id) {
    Word word = {vocabulary->characters + start, length, false};
    uint64_t key = key_of(word);
    *entry_of(vocabulary, word, key) = (Entry){key, start, id};
}

/* Counts every id, and keeps those that fit. */
typedef struct {
    int32_t *ids;
    size_t capacity;
    size_t count;
} Output;

static void emit(Output *output, int32_t id) {
    if (output->count < output->capacity) output->ids[output->count] = id;
    output->count++;
}

/* WordPiece: the longest known start, again and again. A word that cannot be spelled is one unknown token. */
static void emit_pieces(const Vocabulary *vocabulary, Word word, Output *output) {
    size_t count_before = output->count;
    size_t done = 0;
    while (done < word.length && word.length <= vocabulary->max_word_length) {
        Word piece = {word.characters + done, word.length - done, done > 0};
        const Entry *entry = entry_of(vocabulary, piece, key_of(piece));
        while (!entry->key && --piece.length) entry = entry_of(vocabulary, piece, key_of(piece));
        if (!entry->key) break;
        emit(output, entry->id);
        done += piece.length;
    }
    if (done < word.length) {
        output->count = count_before;
        emit(output, UNKNOWN_ID);
    }
}

/* Several words at once, so that their waits for memory overlap. */
static void emit_words(const Vocabulary *vocabulary, const Word *words, size_t n_words, Output *output) {
    uint64_t keys[N_WORDS];
    for (size_t i = 0; i < n_words; i++) {
        keys[i] = key_of(words[i]);
        __builtin_prefetch(&vocabulary->entries[first_probe(keys[i]) & vocabulary->mask]);
    }
    for (size_t i = 0; i < n_words; i++) {
        const Entry *entry = entry_of(vocabulary, words[i], keys[i]);
        if (vocabulary->max_word_length && (!entry->key || words[i].length > vocabulary->max_word_length))
            emit_pieces(vocabulary, words[i], output);
        else
            emit(output, entry->key ? entry->id : UNKNOWN_ID);
    }
}

/* What follows `ascii`, if the text from `at` begins so, and otherwise NULL. */
static const uint32_t *after(const char *ascii, const uint32_t *at, const uint32_t *end) {
    for (; *ascii; ascii++, at++)
        if (at == end || (*at & CODE_POINT) != (uint32_t)*ascii) return NULL;
    return at;
}

/* The rest of a tag, from the end of its name: any attributes, perhaps "/", and ">". */
static const uint32_t *after_attributes(const uint32_t *at, const uint32_t *end) {
    const uint32_t *attributes = after(" ", at, end);
    if (attributes) {
        at = attributes;
        while (at < end && at - attributes < MAX_ATTRIBUTES_LENGTH && *at != (SYMBOL | '<') && *at != (SYMBOL | '>'))
            at++;
    }
    const uint32_t *rest = after(">", at, end);
    return rest ? rest : after("/>", at, end);
}

/* What follows a piece of HTML that counts as a space, or NULL if none begins at `at`. */
static const uint32_t *after_debris(const uint32_t *at, const uint32_t *end) {
    static const char *const names[] = {"br", "p", "div", "span", "b", "i", "em", "strong", "li", "ul", "a"};
    if (*at != (SYMBOL | '<')) return after("&nbsp;", at, end);
    at += after("</", at, end) ? 2 : 1;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const uint32_t *rest = after(names[i], at, end);
        if (rest && (rest = after_attributes(rest, end))) return rest;
    }
    return NULL;
}

static const uint32_t *after_letters(const uint32_t *at, const uint32_t *end) {
    while (at < end && *at & LETTER) at++;
    return at;
}

/* Letters, with one apostrophe at most. */
static const uint32_t *after_word(const uint32_t *at, const uint32_t *end) {
    at = after_letters(at, end);
    return end - at > 1 && at[0] == (SYMBOL | '\'') && at[1] & LETTER ? after_letters(at + 1, end) : at;
}

static bool is_one_of(const char *symbols, uint32_t character) {
    for (; *symbols; symbols++)
        if (character == (SYMBOL | *symbols)) return true;
    return false;
}

/* What follows a run of letters and `symbols`. */
static const uint32_t *after_run(const char *symbols, const uint32_t *at, const uint32_t *end) {
    while (at < end && (*at & LETTER || is_one_of(symbols, *at))) at++;
    return at;
}

/* What follows an e-mail address, or NULL if none begins at the letter `at`. */
static const uint32_t *after_address(const uint32_t *at, const uint32_t *end) {
    if ((*at & CODE_POINT) > 'z' || (*at & CODE_POINT) == '_') return NULL;
    const uint32_t *name_end = after_run(".+-", at, end - at > MAX_NAME_LENGTH ? at + MAX_NAME_LENGTH : end);
    const uint32_t *found = NULL;
    const uint32_t *part = after("@", name_end, end);
    for (int n_parts = 1; part; n_parts++) {
        const uint32_t *part_end = after_run("-", part, end);
        if (part_end == part) break;
        if (n_parts > 1) found = part_end;
        part = after(".", part_end, end);
    }
    return found;
}

/* The text's new end, or NULL if it has a character outside the alphabet, or out of its place. */
static const uint32_t *normalize(const Vocabulary *vocabulary, uint32_t *text, size_t length, bool *has_at_sign) {
    const uint32_t *alphabet = vocabulary->alphabet;
    uint32_t previous = 0;
    uint32_t *end = text;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = text[i] < vocabulary->alphabet_size ? alphabet[text[i]] : 0;
        if (!character) return NULL;
        if (character == DROPPED) continue;
        if (character & (MARK | JOINER) && !(previous & (character & MARK ? EMOJI : EMOJI | MARK))) return NULL;
        if (character == (SYMBOL | '@')) *has_at_sign = true;
        *end++ = previous = character;
    }
    return end;
}

size_t encode_text(
    const Vocabulary *vocabulary, uint32_t *text, size_t length, int32_t *ids, size_t max_ids, bool *is_cut) {
    bool has_at_sign = false;
    const uint32_t *end = normalize(vocabulary, text, length, &has_at_sign);
    if (!end) return 0;
    Output output = {ids, max_ids, 0};
    Word words[N_WORDS];
    size_t n_words = 0;
    const uint32_t *next;
    for (const uint32_t *at = text; at < end && output.count <= max_ids; at = next) {
        if (*at & LETTER) {
            next = has_at_sign ? after_address(at, end) : NULL;
            if (!next) next = after_word(at, end);
        } else if (*at & SPACE) {
            next = at + 1;
            continue;
        } else if ((next = after_debris(at, end))) {
            continue;
        } else {
            next = at + 1;
            if (next < end && *next & MARK) next++;
        }
        words[n_words++] = (Word){at, next - at, false};
        if (n_words < N_WORDS) continue;
        emit_words(vocabulary, words, n_words, &output);
        n_words = 0;
    }
    emit_words(vocabulary, words, n_words, &output);
    if (!output.count) emit(&output, UNKNOWN_ID);
    *is_cut |= output.count > max_ids;
    return output.count < max_ids ? output.count : max_ids;
}
