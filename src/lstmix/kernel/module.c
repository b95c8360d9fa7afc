/* The module `_native`. It checks every array, then works without Python's lock. _native.pyi has the shapes. */

#include <Python.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

#define MAX_ARRAYS 8
#define CAPSULE "lstmix.vocabulary"

/* ---- Arrays ---- */

/* The buffer protocol's letters for it, and its size. */
typedef struct {
    const char *formats;
    Py_ssize_t size;
} Type;

static const Type BOOL = {"?", 1}, FLOAT32 = {"f", 4}, FLOAT64 = {"d", 8}, INT32 = {"il", 4}, INT64 = {"lq", 8};

/* The buffers that one call holds. After the first failure, `open_array` and `require` do nothing. */
typedef struct {
    Py_buffer views[MAX_ARRAYS];
    int count;
    bool has_failed;
} Call;

typedef struct {
    void *data;
    size_t shape[4];
} Array;

static bool require(Call *call, bool holds, const char *rule) {
    if (!holds && !call->has_failed) {
        PyErr_SetString(PyExc_ValueError, rule);
        call->has_failed = true;
    }
    return !call->has_failed;
}

static Array open_array(Call *call, PyObject *object, Type type, int n_dimensions, int flags) {
    Array array = {0};
    Py_buffer *view = &call->views[call->count];
    if (call->has_failed || PyObject_GetBuffer(object, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | flags)) {
        call->has_failed = true;
        return array;
    }
    call->count++;
    const char *format = view->format ? view->format : "B";
    bool is_type = strlen(format) == 1 && strchr(type.formats, *format) && view->itemsize == type.size;
    require(call, is_type, "an array has the wrong type");
    require(call, view->ndim == n_dimensions, "an array has the wrong number of dimensions");
    if (call->has_failed || !require(call, (uintptr_t)view->buf % type.size == 0, "an array is not aligned"))
        return array;
    array.data = view->buf;
    for (int i = 0; i < n_dimensions; i++) array.shape[i] = view->shape[i];
    return array;
}

static PyObject *finish(Call *call, bool had_memory) {
    while (call->count) PyBuffer_Release(&call->views[--call->count]);
    if (call->has_failed) return NULL;
    return had_memory ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static void check_lengths(Call *call, Array lengths, size_t n_tokens) {
    for (size_t i = 0; i < lengths.shape[0]; i++) {
        int64_t length = ((int64_t *)lengths.data)[i];
        if (!require(call, length > 0 && (uint64_t)length <= n_tokens, "a length is out of range")) break;
        n_tokens -= length;
    }
    require(call, n_tokens == 0, "the lengths do not add up to the tokens");
}

/* Also gives `n_tokens`. Every id must be below `n_ids`. */
static Texts open_texts(Call *call, PyObject *ids_object, PyObject *lengths_object, size_t n_ids, size_t *n_tokens) {
    Array ids = open_array(call, ids_object, INT32, 1, 0);
    Array lengths = open_array(call, lengths_object, INT64, 1, 0);
    Texts texts = {ids.data, lengths.data, lengths.shape[0]};
    *n_tokens = ids.shape[0];
    check_lengths(call, lengths, *n_tokens);
    bool is_in_range = true;
    for (size_t i = 0; i < *n_tokens; i++) is_in_range &= texts.ids[i] >= 0 && (size_t)texts.ids[i] < n_ids;
    require(call, is_in_range, "an id is out of range");
    return texts;
}

/* ---- The network ---- */

/* A matrix's panels are as wide as the instruction set that it was laid out for. */
static const Routines *routines_of(Call *call, size_t panel_width) {
    bool is_panel = panel_width % PANEL_VECTORS == 0 && panel_width <= 16 * PANEL_VECTORS;
    const Routines *routines = is_panel ? routines_for(panel_width / PANEL_VECTORS) : NULL;
    require(call, routines, "this processor has no routines for panels of that width");
    return routines;
}

static PyObject *panel_widths(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyObject *widths = PyList_New(0);
    for (int lanes = 16; widths && lanes >= 4; lanes /= 2) {
        if (!routines_for(lanes)) continue;
        PyObject *width = PyLong_FromLong(lanes * PANEL_VECTORS);
        if (!width || PyList_Append(widths, width)) Py_CLEAR(widths);
        Py_XDECREF(width);
    }
    return widths;
}

static PyObject *affine(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *objects[4];
    if (!PyArg_ParseTuple(arguments, "OOOO", &objects[0], &objects[1], &objects[2], &objects[3])) return NULL;
    Call call = {.count = 0};
    Array inputs = open_array(&call, objects[0], FLOAT32, 2, 0);
    Array panels = open_array(&call, objects[1], FLOAT32, 3, 0);
    Array bias = open_array(&call, objects[2], FLOAT32, 1, 0);
    Array out = open_array(&call, objects[3], FLOAT32, 2, PyBUF_WRITABLE);
    const Routines *routines = routines_of(&call, panels.shape[2]);
    Matrix weights = {panels.data, NULL, panels.shape[1], panels.shape[0] * panels.shape[2]};
    require(&call, weights.depth > 0 && inputs.shape[1] == weights.depth, "the inputs do not fit the weights");
    require(&call, bias.shape[0] == weights.width, "the bias does not fit the weights");
    if (require(&call, out.shape[0] == inputs.shape[0] && out.shape[1] == weights.width, "out has the wrong shape")) {
        Py_BEGIN_ALLOW_THREADS
        routines->affine(inputs.data, inputs.shape[0], weights, bias.data, out.data);
        Py_END_ALLOW_THREADS
    }
    return finish(&call, true);
}

static PyObject *lstm(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *objects[6];
    int is_pooled;
    if (!PyArg_ParseTuple(
            arguments, "OOOOOpO", &objects[0], &objects[1], &objects[2], &objects[3], &objects[4], &is_pooled,
            &objects[5]))
        return NULL;
    bool is_integer = objects[4] != Py_None;
    Call call = {.count = 0};
    size_t n_tokens;
    Array gates = open_array(&call, objects[0], FLOAT32, 2, 0);
    Texts texts = open_texts(&call, objects[1], objects[2], gates.shape[0], &n_tokens);
    Array panels = open_array(&call, objects[3], is_integer ? INT32 : FLOAT32, 4, 0);
    Array scales = is_integer ? open_array(&call, objects[4], FLOAT32, 1, 0) : (Array){0};
    Array out = open_array(&call, objects[5], FLOAT32, 2, PyBUF_WRITABLE);
    const Routines *routines = routines_of(&call, panels.shape[3]);
    size_t n_directions = panels.shape[0];
    size_t depth = panels.shape[2];
    size_t n_units = is_integer ? 2 * depth : depth;
    size_t n_gates = panels.shape[1] * panels.shape[3];
    require(&call, n_directions == 1 || n_directions == 2, "there must be one direction or two");
    require(&call, n_units > 0 && 4 * n_units <= n_gates && n_gates % 64 == 0, "the gates do not fit the units");
    require(&call, gates.shape[1] == n_directions * n_gates, "the gates do not fit the weights");
    require(&call, !is_integer || scales.shape[0] == gates.shape[1], "the scales do not fit the weights");
    require(&call, out.shape[0] == (is_pooled ? texts.n_texts : n_tokens), "out has the wrong number of rows");
    bool had_memory = true;
    if (require(&call, out.shape[1] == n_directions * n_units, "out has the wrong width") && n_tokens) {
        Py_BEGIN_ALLOW_THREADS
        for (size_t way = 0; way < n_directions; way++) {
            Recurrence job = {
                .texts = texts,
                .gates = (float *)gates.data + way * n_gates,
                .gates_stride = gates.shape[1],
                .weights.panels = (float *)panels.data + way * n_gates * depth,
                .weights.scales = is_integer ? (float *)scales.data + way * n_gates : NULL,
                .weights.depth = depth,
                .weights.width = n_gates,
                .n_units = n_units,
                .is_backward = way,
                .is_pooled = is_pooled,
                .out = (float *)out.data + way * n_units,
                .out_stride = out.shape[1],
            };
            had_memory &= routines->recur(&job);
        }
        Py_END_ALLOW_THREADS
    }
    return finish(&call, had_memory);
}

/* ---- The encoder ---- */

static PyObject *bert(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *objects[4];
    Py_ssize_t panel_width, inner, n_heads;
    float epsilon;
    if (!PyArg_ParseTuple(
            arguments, "OOOOnnnf", &objects[0], &objects[1], &objects[2], &objects[3], &panel_width, &inner, &n_heads,
            &epsilon))
        return NULL;
    Call call = {.count = 0};
    Array states = open_array(&call, objects[0], FLOAT32, 2, PyBUF_WRITABLE);
    Array lengths = open_array(&call, objects[1], INT64, 1, 0);
    Array panels = open_array(&call, objects[2], INT32, 2, 0);
    Array columns = open_array(&call, objects[3], FLOAT32, 2, 0);
    const Routines *routines = routines_of(&call, panel_width);
    size_t width = states.shape[1];
    check_lengths(&call, lengths, states.shape[0]);
    require(&call, routines && routines->bert, "this instruction set has no encoder");
    require(&call, width > 0 && width <= 1 << 14 && inner > 0 && inner <= 1 << 16, "a width is out of range");
    require(&call, width % 64 == 0 && inner % 64 == 0, "a width is not a whole number of panels");
    require(&call, n_heads > 0 && n_heads <= 1 << 14 && width % (16 * n_heads) == 0, "the heads do not fit the width");
    require(&call, panels.shape[1] == width * (width + inner / 2), "the panels do not fit the widths");
    require(&call, columns.shape[1] == 19 * width + 3 * (size_t)inner, "the columns do not fit the widths");
    bool had_memory = true;
    if (require(&call, columns.shape[0] == panels.shape[0], "the columns do not fit the layers") && states.shape[0]) {
        Bert job = {
            .states = states.data,
            .n_tokens = states.shape[0],
            .lengths = lengths.data,
            .n_texts = lengths.shape[0],
            .weights = {panels.data, columns.data},
            .n_layers = panels.shape[0],
            .width = width,
            .inner_width = inner,
            .n_heads = n_heads,
            .epsilon = epsilon,
        };
        Py_BEGIN_ALLOW_THREADS
        had_memory = routines->bert(&job);
        Py_END_ALLOW_THREADS
    }
    return finish(&call, had_memory);
}

/* ---- The linear model ---- */

static PyObject *add_ngrams(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *objects[8];
    Py_ssize_t n_lead_tokens;
    if (!PyArg_ParseTuple(
            arguments, "OOnOOOOOO", &objects[0], &objects[1], &n_lead_tokens, &objects[2], &objects[3], &objects[4],
            &objects[5], &objects[6], &objects[7]))
        return NULL;
    Call call = {.count = 0};
    size_t n_tokens;
    Texts texts = open_texts(&call, objects[0], objects[1], SIZE_MAX, &n_tokens);
    Array word_idf = open_array(&call, objects[2], FLOAT32, 1, 0);
    Array pair_starts = open_array(&call, objects[3], INT32, 1, 0);
    Array second_words = open_array(&call, objects[4], INT32, 1, 0);
    Array pair_idf = open_array(&call, objects[5], FLOAT32, 1, 0);
    Array weights = open_array(&call, objects[6], FLOAT32, 2, 0);
    Array logits = open_array(&call, objects[7], FLOAT32, 2, PyBUF_WRITABLE);
    Ngrams model = {
        .word_idf = word_idf.data,
        .n_words = word_idf.shape[0],
        .n_lead_tokens = n_lead_tokens,
        .pair_starts = pair_starts.data,
        .n_first_words = pair_starts.shape[0] - 1,
        .second_words = second_words.data,
        .pair_idf = pair_idf.data,
        .n_pairs = pair_idf.shape[0],
        .weights = weights.data,
        .n_labels = weights.shape[1],
    };
    require(&call, n_lead_tokens >= 0 && n_tokens <= INT32_MAX, "a number of tokens is out of range");
    require(&call, pair_starts.shape[0] > 0 && second_words.shape[0] == model.n_pairs, "the pairs do not fit");
    require(&call, weights.shape[0] == 2 * model.n_words + model.n_pairs, "the weights do not fit the features");
    bool had_memory = true;
    if (require(&call, logits.shape[0] == texts.n_texts && logits.shape[1] == model.n_labels, "logits do not fit")) {
        Py_BEGIN_ALLOW_THREADS
        had_memory = add_ngram_logits(&model, texts, logits.data);
        Py_END_ALLOW_THREADS
    }
    return finish(&call, had_memory);
}

/* ---- Probabilities ---- */

static PyObject *softmax(PyObject *Py_UNUSED(module), PyObject *object) {
    Call call = {.count = 0};
    Array logits = open_array(&call, object, FLOAT32, 2, PyBUF_WRITABLE);
    size_t n_labels = logits.shape[1];
    for (size_t text = 0; text < logits.shape[0]; text++) {
        float *row = (float *)logits.data + text * n_labels;
        float largest = -INFINITY;
        double sum = 0;
        for (size_t i = 0; i < n_labels; i++) largest = row[i] > largest ? row[i] : largest;
        for (size_t i = 0; i < n_labels; i++) sum += row[i] = expf(row[i] - largest);
        for (size_t i = 0; i < n_labels; i++) row[i] /= sum;
    }
    return finish(&call, true);
}

/* ---- Unfamiliar texts ---- */

static PyObject *damp(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *objects[6];
    float usual_rest, least, limit;
    if (!PyArg_ParseTuple(
            arguments, "OOOfffOOO", &objects[0], &objects[1], &objects[2], &usual_rest, &least, &limit, &objects[3],
            &objects[4], &objects[5]))
        return NULL;
    Call call = {.count = 0};
    size_t n_tokens;
    Array weights = open_array(&call, objects[2], FLOAT32, 2, 0);
    Texts texts = open_texts(&call, objects[0], objects[1], weights.shape[0], &n_tokens);
    Array logits = open_array(&call, objects[3], FLOAT32, 2, PyBUF_WRITABLE);
    Array damping = open_array(&call, objects[4], FLOAT32, 2, PyBUF_WRITABLE);
    Array is_novel = open_array(&call, objects[5], BOOL, 1, PyBUF_WRITABLE);
    require(&call, weights.shape[1] == 2, "a token must have two weights");
    require(&call, damping.shape[0] == texts.n_texts && damping.shape[1] == 1, "damping has the wrong shape");
    require(&call, logits.shape[0] == texts.n_texts && is_novel.shape[0] == texts.n_texts, "the rows do not fit");
    float *logit = logits.data;
    for (size_t text = 0; !call.has_failed && text < texts.n_texts; texts.ids += texts.lengths[text++]) {
        float novelty = novelty_of(texts.ids, texts.lengths[text], weights.data);
        float factor = ((float *)damping.data)[text] = damping_of(novelty, usual_rest, least);
        ((bool *)is_novel.data)[text] = novelty > limit;
        for (size_t label = 0; label < logits.shape[1]; label++) *logit++ *= factor;
    }
    return finish(&call, true);
}

static PyObject *familiarity(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *objects[2];
    if (!PyArg_ParseTuple(arguments, "OO", &objects[0], &objects[1])) return NULL;
    Call call = {.count = 0};
    Array probabilities = open_array(&call, objects[0], FLOAT32, 2, 0);
    Array out = open_array(&call, objects[1], FLOAT64, 1, PyBUF_WRITABLE);
    size_t n_labels = probabilities.shape[1];
    if (require(&call, out.shape[0] == probabilities.shape[0], "out has the wrong shape"))
        for (size_t text = 0; text < out.shape[0]; text++)
            ((double *)out.data)[text] = familiarity_of((float *)probabilities.data + text * n_labels, n_labels);
    return finish(&call, true);
}

/* ---- The tokenizer ---- */

/* Strings end to end. Each is cut to a limit, and `is_cut` says which were. */
typedef struct {
    uint32_t *characters;
    size_t *ends;
    bool *is_cut;
    size_t count;
} Strings;

static void free_strings(Strings strings) {
    free(strings.characters);
    free(strings.ends);
    free(strings.is_cut);
}

static bool copy_strings(PyObject *tuple, Py_ssize_t limit, Strings *strings) {
    size_t count = strings->count = PyTuple_Size(tuple);
    strings->ends = calloc(count + 1, sizeof(size_t));
    strings->is_cut = calloc(count + 1, sizeof(bool));
    if (!strings->ends || !strings->is_cut) return PyErr_NoMemory();
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        Py_ssize_t length = PyUnicode_GetLength(PyTuple_GetItem(tuple, i));
        if (length < 0) return false;
        strings->is_cut[i] = length > limit;
        strings->ends[i] = end += length > limit ? limit : length;
    }
    if (end >= INT32_MAX || !(strings->characters = malloc((end + 1) * sizeof(uint32_t)))) return PyErr_NoMemory();
    for (size_t i = 0, start = 0; i < count; start = strings->ends[i++]) {
        Py_ssize_t length = strings->ends[i] - start;
        PyObject *head = PyUnicode_Substring(PyTuple_GetItem(tuple, i), 0, length);
        bool is_copied = head && PyUnicode_AsUCS4(head, strings->characters + start, length, false);
        Py_XDECREF(head);
        if (!is_copied) return false;
    }
    return true;
}

static void free_vocabulary(Vocabulary *vocabulary) {
    free(vocabulary->characters);
    free(vocabulary->entries);
    free(vocabulary->alphabet);
    free(vocabulary);
}

static void free_capsule(PyObject *capsule) { free_vocabulary(PyCapsule_GetPointer(capsule, CAPSULE)); }

/* Takes over the tokens' characters. */
static PyObject *new_vocabulary(Strings *tokens, const int32_t *ids, Array alphabet, size_t max_word_length) {
    size_t size = 2;
    while (size < 2 * tokens->count) size *= 2;
    Vocabulary *vocabulary = malloc(sizeof(Vocabulary));
    if (!vocabulary) return PyErr_NoMemory();
    *vocabulary = (Vocabulary){
        .characters = tokens->characters,
        .entries = calloc(size, sizeof(Entry)),
        .mask = size - 1,
        .alphabet = calloc(alphabet.shape[0] + 1, sizeof(uint32_t)),
        .alphabet_size = alphabet.shape[0],
        .max_word_length = max_word_length,
    };
    tokens->characters = NULL;
    bool has_memory = vocabulary->entries && vocabulary->alphabet;
    PyObject *capsule = has_memory ? PyCapsule_New(vocabulary, CAPSULE, free_capsule) : PyErr_NoMemory();
    if (!capsule) {
        free_vocabulary(vocabulary);
        return NULL;
    }
    for (size_t i = 0; i < alphabet.shape[0]; i++) vocabulary->alphabet[i] = ((uint32_t *)alphabet.data)[i];
    for (size_t i = 0, start = 0; i < tokens->count; start = tokens->ends[i++])
        add_token(vocabulary, start, tokens->ends[i] - start, ids[i]);
    return capsule;
}

static PyObject *vocabulary(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuple, *objects[2];
    Py_ssize_t max_word_length;
    if (!PyArg_ParseTuple(arguments, "O!OOn", &PyTuple_Type, &tuple, &objects[0], &objects[1], &max_word_length))
        return NULL;
    Call call = {.count = 0};
    Array ids = open_array(&call, objects[0], INT32, 1, 0);
    Array alphabet = open_array(&call, objects[1], INT32, 1, 0);
    require(&call, max_word_length >= 0, "the longest word's length is negative");
    require(&call, ids.shape[0] == (size_t)PyTuple_Size(tuple), "there must be an id for each token");
    Strings tokens = {0};
    bool is_ready = !call.has_failed && copy_strings(tuple, PY_SSIZE_T_MAX, &tokens);
    PyObject *capsule = is_ready ? new_vocabulary(&tokens, ids.data, alphabet, max_word_length) : NULL;
    free_strings(tokens);
    Py_XDECREF(finish(&call, true));
    return capsule;
}

static PyObject *encoded(const Vocabulary *vocabulary, Strings texts, size_t max_ids) {
    /* A token takes a character at least, but a blank text has a token too. */
    size_t n_characters = texts.count ? texts.ends[texts.count - 1] : 0;
    int32_t *ids = malloc((n_characters + texts.count + 1) * sizeof(int32_t));
    int64_t *lengths = malloc((texts.count + 1) * sizeof(int64_t));
    PyObject *result = NULL;
    if (ids && lengths) {
        size_t n_ids = 0;
        Py_BEGIN_ALLOW_THREADS
        for (size_t i = 0, start = 0; i < texts.count; start = texts.ends[i++]) {
            uint32_t *text = texts.characters + start;
            lengths[i] = encode_text(vocabulary, text, texts.ends[i] - start, ids + n_ids, max_ids, &texts.is_cut[i]);
            n_ids += lengths[i];
        }
        Py_END_ALLOW_THREADS
        result = Py_BuildValue(
            "NNN", PyByteArray_FromStringAndSize((char *)ids, n_ids * sizeof(int32_t)),
            PyByteArray_FromStringAndSize((char *)lengths, texts.count * sizeof(int64_t)),
            PyByteArray_FromStringAndSize((char *)texts.is_cut, texts.count * sizeof(bool)));
    } else {
        PyErr_NoMemory();
    }
    free(ids);
    free(lengths);
    return result;
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *tuple;
    Py_ssize_t max_characters, max_ids;
    if (!PyArg_ParseTuple(arguments, "OO!nn", &capsule, &PyTuple_Type, &tuple, &max_characters, &max_ids)) return NULL;
    const Vocabulary *vocabulary = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!vocabulary) return NULL;
    if (max_characters < 1 || max_ids < 1) return PyErr_Format(PyExc_ValueError, "the limits must be 1 or more");
    Strings texts = {0};
    PyObject *result = copy_strings(tuple, max_characters, &texts) ? encoded(vocabulary, texts, max_ids) : NULL;
    free_strings(texts);
    return result;
}

static PyMethodDef functions[] = {
    {"panel_widths", panel_widths, METH_NOARGS, NULL},
    {"affine", affine, METH_VARARGS, NULL},
    {"lstm", lstm, METH_VARARGS, NULL},
    {"bert", bert, METH_VARARGS, NULL},
    {"add_ngrams", add_ngrams, METH_VARARGS, NULL},
    {"softmax", softmax, METH_O, NULL},
    {"damp", damp, METH_VARARGS, NULL},
    {"familiarity", familiarity, METH_VARARGS, NULL},
    {"vocabulary", vocabulary, METH_VARARGS, NULL},
    {"encode", encode, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
