"""The same networks, batches and epochs as the peers. The answer is the training score."""

import warnings
from functools import partial
from itertools import pairwise

import numpy as np

import glassfit
from benchmarks import fashion_mnist
from benchmarks.case import Case, Peer

ROWS, FEATURES, EPOCHS, RATE, ALPHA = 20_000, 20, 20, 0.001, 1e-4
IMAGES, IMAGE_BATCH, JUDGED = 60_000, 64, 1000


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, FEATURES)).astype(np.float32)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + rng.normal(scale=0.3, size=ROWS)
    return X, (y / y.std()).astype(np.float32)


def images():
    X, y = fashion_mnist.load("train")
    return X[:IMAGES], y[:IMAGES]


def scored(estimator, X, y, epochs, **settings):
    """Train for exactly so many epochs, which both libraries warn of."""
    fixed = {"learning_rate": "constant", "learning_rate_init": RATE, "early_stopping": False}
    model = estimator(max_iter=epochs, n_iter_no_change=epochs, random_state=0, **fixed, **settings)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y).score(X[:JUDGED], y[:JUDGED])


def our_mlp(X, y, **shape):
    return scored(glassfit.MLPRegressor, X, y, EPOCHS, **shape)


def scikit_learn_mlp(X, y, **shape):
    from sklearn.neural_network import MLPRegressor

    return scored(MLPRegressor, X, y, EPOCHS, **shape)


def torch_trained(model, loss, X, y, batch_size, epochs):
    import torch

    decay = ALPHA / batch_size
    optimizer = torch.optim.Adam(model.parameters(), RATE, weight_decay=decay, fused=True)
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(batch_size):
            optimizer.zero_grad()
            loss(model(X[rows]), y[rows]).backward()
            optimizer.step()
    with torch.no_grad():
        return model.eval()(X[:JUDGED]).numpy()


def torch_mlp(X, y, hidden_layer_sizes, batch_size):
    import torch
    from torch import nn

    torch.manual_seed(0)
    linear = [nn.Linear(*shape) for shape in pairwise([FEATURES, *hidden_layer_sizes, 1])]
    model = nn.Sequential(*[part for layer in linear for part in (layer, nn.ReLU())][:-1])
    tensors = torch.from_numpy(X), torch.from_numpy(y[:, None])
    predicted = torch_trained(model, nn.MSELoss(), *tensors, batch_size, EPOCHS)[:, 0]
    return 1 - np.mean((predicted - y[:JUDGED]) ** 2) / y[:JUDGED].var()


def our_convnet(X, y):
    return scored(glassfit.ConvNetClassifier, X, y, epochs=1, batch_size=IMAGE_BATCH)


def torch_convnet(X, y):
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(7 * 7 * 64, 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, 10)),
    ).to(memory_format=torch.channels_last)  # its faster layout on a CPU
    pixels = torch.tensor(X[:, None], dtype=torch.float32)
    tensors = (pixels - pixels.mean()) / pixels.std(), torch.tensor(y, dtype=torch.int64)
    sums = torch_trained(model, nn.CrossEntropyLoss(), *tensors, IMAGE_BATCH, epochs=1)
    return np.mean(sums.argmax(axis=1) == y[:JUDGED])


def mlp_case(name, width, batch_size, target):
    shape = {"hidden_layer_sizes": (width, width), "batch_size": batch_size}
    peers = {"scikit-learn": scikit_learn_mlp, "PyTorch": torch_mlp}
    return Case(
        name,
        f"MLP ({width}, {width}), batches of {batch_size}, {ROWS:,} × {FEATURES}, {EPOCHS} epochs",
        table,
        partial(our_mlp, **shape),
        tuple(Peer(peer, partial(run, **shape), 0.03, target) for peer, run in peers.items()),
        flops=ROWS * EPOCHS * (4 * FEATURES * width + 6 * width * (width + 1)),
        precision="float32",
    )


CASES = [
    mlp_case("mlp-small", 64, batch_size=32, target=5),
    mlp_case("mlp-wide", 256, batch_size=200, target=1.5),
    Case(
        "convnet",
        f"convolutional net, one epoch of Fashion-MNIST, {IMAGES:,} images",
        images,
        our_convnet,
        (Peer("PyTorch", torch_convnet, 0.05, 1.2),),
        flops=IMAGES * (4 * 28 * 28 * 9 * 32 + 6 * (14 * 14 * 9 * 32 * 64 + 7 * 7 * 64 * 128)),
        precision="float32",
    ),
]
