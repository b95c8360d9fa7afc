import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.svm import LinearSVC

from lstmix.config.schema import Config
from lstmix.core.progress import Monitor
from lstmix.corpus.building import build_corpus
from lstmix.data import dataset_from
from lstmix.linear.fitting import LinearSearch
from lstmix.linear.svm import Svm
from tests.toy import toy_rows


@pytest.mark.parametrize("n_labels", [2, 3])
def test_the_folded_model_scores_as_an_svm_over_all_of_the_blocks(n_labels):
    texts, labels = toy_rows(90)
    labels = ["third" if n_labels == 3 and "today" in t else y for t, y in zip(texts, labels, strict=True)]
    corpus = build_corpus(dataset_from(texts, labels), None, Config(), Monitor())
    vectors = np.random.default_rng(0).normal(size=(len(corpus.tokenizer.vocabulary), 5)).astype(np.float32)
    search = LinearSearch(
        corpus.task,
        corpus.tokenizer,
        corpus.train,
        corpus.all_sequences,
        vectors={"vectors": vectors},
        seed=0,
    )
    learner = search.learner(search.best())
    assert learner.projections

    svm = LinearSVC(C=0.5, class_weight="balanced", tol=1e-6, max_iter=100_000)
    train, dev = (learner.features(rows.sequences).toarray() for rows in (corpus.train, corpus.dev))
    classes, scales = corpus.train.targets.argmax(1), np.ones(train.shape[1])
    if n_labels == 2:
        ngrams = train[:, : learner.svm.n_ngrams]
        bayes = MultinomialNB(alpha=3).fit(ngrams > 0, classes)
        ratios = abs(bayes.feature_log_prob_[0] - bayes.feature_log_prob_[1])
        scales[: len(ratios)] = ratios * np.linalg.norm(ngrams) / np.linalg.norm(ngrams * ratios)
    margins = svm.fit(train * scales, classes).decision_function(dev * scales)
    expected = np.stack([-margins, margins], 1) if n_labels == 2 else margins
    folded = (
        learner.fit(corpus.train).logits(corpus.dev.sequences) - learner.link.offset
    ) / learner.link.scale
    np.testing.assert_allclose(folded, expected, atol=0.03)


def test_with_all_of_the_share_naive_bayes_scores_as_scikit_learns_does():
    texts, labels = toy_rows(30)
    labels[:10] = ["third"] * 10
    task = build_corpus(dataset_from(texts, labels), None, Config(), Monitor()).task
    random = np.random.default_rng(0)
    counts = random.poisson(0.5, (30, 40)).astype(np.float32)
    sample_weight = random.uniform(0.5, 2, 30).astype(np.float32)
    targets = task.targets(labels)

    weights, bias = Svm(task, seed=0, bayes_share=1).fit(sparse.csr_matrix(counts), targets, sample_weight)

    reference = ComplementNB(alpha=0.1).fit(counts, targets.argmax(1), sample_weight)
    expected = reference.predict_joint_log_proba(counts)
    expected -= expected.mean(1, keepdims=True)
    margins = counts @ weights + bias
    np.testing.assert_allclose(margins / margins.std(), expected / expected.std(), atol=1e-3)
