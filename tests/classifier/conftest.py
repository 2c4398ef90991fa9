import pytest

from parcus import ParcusClassifier


@pytest.fixture(scope="session")
def data(sample):
    """Texts, labels and highlights."""
    train = sample.train[:20]
    labels = [("bad", "good")[example.label] for example in train]
    return [e.text for e in train], labels, [list(e.highlights) for e in train]


@pytest.fixture
def new(tiny):
    return lambda **settings: ParcusClassifier(tiny, random_state=0, **settings)


@pytest.fixture(scope="session")
def real(data):
    """With the default encoder."""
    return ParcusClassifier().fit(*data)
