"""Table 3's models in words, grouped and in the order that a reader needs."""

GROUPS = {
    "The paper's model": {"parcus": "PARCUS"},
    "With one part changed": {
        "parcus-no-highlights": "No highlights",
        "parcus-no-logic": "No logical features",
        "parcus-phi": "Matches only",
        "parcus-avg": "Tokens averaged",
        "parcus-kmeans": "K-means prototypes",
        "parcus-bilinear": "Bilinear similarity",
    },
    "Baselines on frozen vectors": {
        "linear": "Linear, token by token",
        "mlp": "Perceptron, token by token",
        "mlp-highlights": "Perceptron with highlights",
        "nbow": "Mean vector",
        "nbow2": "Weighted mean vector",
        "dan": "Deep averaging network",
    },
    "Other systems": {
        "bert-finetune": "Fine-tuned BERT",
        "regexp": "Regular expression",
        "regexp-masked": "Regular expression, masked",
        "ngram-logreg": "Regression on n-grams",
        "svm-rationales": "SVM with highlights",
        "loglinear-rationales": "Log-linear with highlights",
        "babble-labble": "Babble Labble's rules",
        "babble-labble-full": "Babble Labble in full",
    },
    "Not in the paper": {
        "bow-logreg": "Regression on words",
        "boe-tfidf": "Sum weighted by tf-idf",
        "cnn": "Convolutional network",
    },
}
IN_WORDS = {model: name for group in GROUPS.values() for model, name in group.items()}


def grouped(models: list[str]) -> dict[str, list[str]]:
    """A model that has no name here joins the last group."""
    groups = {title: [x for x in group if x in models] for title, group in GROUPS.items()}
    groups["Not in the paper"] += [model for model in models if model not in IN_WORDS]
    return {title: own for title, own in groups.items() if own}
