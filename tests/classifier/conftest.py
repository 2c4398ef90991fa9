import pytest

from parcus import ParcusClassifier


@pytest.fixture(scope="session")
def data(sample):
    """Texts, labels and highlights."""
    train = sample.train[:20]
    labels = [("bad", "good")[example.label] for example in train]
    return [e.text for e in train], labels, [list(e.highlights) for e in train]


@pytest.fixture(scope="session")
def topics():
    """Model-written texts, each with a list of labels, and highlights by class."""
    phrases = {
        "billing": ["my invoice is wrong", "I was charged twice", "please refund the fee"],
        "delivery": ["the parcel is late", "the courier never came", "where is my package"],
        "login": ["I forgot my password", "my account is locked", "I can't sign in"],
    }
    rows = [{name: [phrase]} for name, own in phrases.items() for phrase in own]
    rows += [rows[i] | rows[(i + step) % 9] for i in range(9) for step in (3, 4)]
    texts = [" and ".join(own for [own] in row.values()) for row in rows]
    rows += [{}] * 3
    return [*texts, "hello there", "thanks a lot", "good morning"], list(map(list, rows)), rows


@pytest.fixture
def new(tiny):
    return lambda **settings: ParcusClassifier(tiny, random_state=0, **settings)


@pytest.fixture(scope="session")
def real(data):
    """With the default encoder."""
    return ParcusClassifier().fit(*data)
