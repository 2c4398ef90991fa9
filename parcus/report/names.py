"""Table 3's models in words, grouped and in the order that a reader needs."""

from parcus.data.registry import DATASETS

# Each model's name in a table, and in a sentence.
GROUPS = {
    "The paper's model": {"parcus": ("PARCUS", "PARCUS")},
    "With one part changed": {
        "parcus-no-highlights": ("No highlights", "PARCUS without highlights"),
        "parcus-no-logic": ("No logical features", "PARCUS without the logical features"),
        "parcus-phi": ("Matches only", "PARCUS with matches only"),
        "parcus-avg": ("Tokens averaged", "PARCUS on the mean token"),
        "parcus-kmeans": ("K-means prototypes", "PARCUS with k-means prototypes"),
        "parcus-bilinear": ("Bilinear similarity", "PARCUS with bilinear similarity"),
    },
    "Baselines on frozen vectors": {
        "linear": ("Linear, token by token", "the linear model"),
        "mlp": ("MLP, token by token", "the MLP"),
        "mlp-highlights": ("MLP with highlights", "the MLP with highlights"),
        "nbow": ("Mean vector (NBOW)", "NBOW"),
        "nbow2": ("Weighted mean vector (NBOW2)", "NBOW2"),
        "dan": ("Deep averaging network", "the deep averaging network"),
    },
    "Other systems": {
        "bert-finetune": ("Fine-tuned BERT", "fine-tuned BERT"),
        "regexp": ("Regular expression", "the regular expression"),
        "regexp-masked": ("Regular expression, masked", "the masked regular expression"),
        "ngram-logreg": ("Logistic regression on n-grams", "the logistic regression on n-grams"),
        "svm-rationales": ("SVM with highlights", "the SVM with highlights"),
        "loglinear-rationales": ("Log-linear with highlights", "the log-linear model"),
        "babble-labble": ("Babble Labble's rules", "Babble Labble's rules"),
        "babble-labble-full": ("Babble Labble in full", "Babble Labble in full"),
    },
    "Not in the paper": {
        "bow-logreg": ("Logistic regression on words", "the logistic regression on words"),
        "boe-tfidf": ("Sum weighted by tf-idf", "the sum weighted by tf-idf"),
        "cnn": ("Convolutional network", "the convolutional network"),
    },
}
IN_TABLE = {model: names[0] for group in GROUPS.values() for model, names in group.items()}
IN_SENTENCE = {model: names[1] for group in GROUPS.values() for model, names in group.items()}


def grouped(models: list[str]) -> dict[str, list[str]]:
    """A model that has no name here joins the last group."""
    groups = {heading: [x for x in group if x in models] for heading, group in GROUPS.items()}
    groups["Not in the paper"] += [model for model in models if model not in IN_TABLE]
    return {heading: group for heading, group in groups.items() if group}


def title(dataset: str) -> str:
    """A user's file is known by its file name."""
    return DATASETS[dataset].title if dataset in DATASETS else dataset
