"""The default last step: a small neural network."""

import math

import numpy as np
from sklearn.neural_network import MLPClassifier

_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_UPDATES = 4, 50, 100


def default_network() -> MLPClassifier:
    return MLPClassifier(
        (64,), alpha=0.5, learning_rate_init=3e-3, tol=0.01, n_iter_no_change=2, random_state=0
    )


def fit_network(table: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    """The weights of both layers, and then their offsets.

    It trains for a set time, and averages the later weights, which takes out the steps' noise. Only
    these arrays are kept, so that a saved model does not depend on scikit-learn's version.
    """
    network = default_network().set_params(batch_size=min(len(table), 256))
    n_epochs = math.ceil(_LEAST_UPDATES * network.batch_size / len(table))
    random, classes, history = np.random.RandomState(0), np.unique(codes), []
    for _ in range(min(max(n_epochs, _LEAST_EPOCHS), _MOST_EPOCHS)):
        # With one seed, every epoch would take the rows in the same order.
        network.set_params(random_state=random.randint(2**31 - 1))
        network.partial_fit(table, codes, classes=classes)
        history.append([weights.copy() for weights in network.coefs_ + network.intercepts_])
    later = history[len(history) // 2 :]
    return [np.mean(values, axis=0) for values in zip(*later, strict=True)]


def network_scores(network: list[np.ndarray], table: np.ndarray) -> np.ndarray:
    """Each class's log probability, but for a constant."""
    first, second, first_offsets, second_offsets = network
    hidden = table @ first
    hidden += first_offsets
    scores = np.maximum(hidden, 0, out=hidden) @ second + second_offsets
    return scores * np.array([-0.5, 0.5], scores.dtype) if scores.shape[1] == 1 else scores
