"""The default last step: a small neural network."""

import math

import numpy as np
from sklearn.neural_network import MLPClassifier

_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_UPDATES = 4, 50, 100


def default_network() -> MLPClassifier:
    return MLPClassifier(
        (64,), alpha=0.5, learning_rate_init=3e-3, tol=0.01, n_iter_no_change=2, random_state=0
    )


def fit_network(table: np.ndarray, codes: np.ndarray) -> MLPClassifier:
    """Train for a set time, and average the later weights, which takes out the steps' noise."""
    network = default_network().set_params(batch_size=min(len(table), 256))
    n_epochs = math.ceil(_LEAST_UPDATES * network.batch_size / len(table))
    random, classes, history = np.random.RandomState(0), np.unique(codes), []
    for _ in range(min(max(n_epochs, _LEAST_EPOCHS), _MOST_EPOCHS)):
        # With one seed, every epoch would take the rows in the same order.
        network.set_params(random_state=random.randint(2**31 - 1))
        network.partial_fit(table, codes, classes=classes)
        history.append([weights.copy() for weights in network.coefs_ + network.intercepts_])
    later = history[len(history) // 2 :]
    for weights, *values in zip(network.coefs_ + network.intercepts_, *later, strict=True):
        weights[...] = np.mean(values, axis=0)
    return network
