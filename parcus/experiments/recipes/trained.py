"""A run that keeps its best model's weights, so that readers can query PARCUS without training."""

from dataclasses import dataclass

import torch

from parcus.data.example import Example
from parcus.data.spouse_groups import text_groups
from parcus.experiments.decisions import pack_decisions
from parcus.experiments.recipes.grid_search import GridSearch
from parcus.experiments.trial import Outcome, Trial, labels_of
from parcus.models.parcus import Parcus
from parcus.training.search import decide

QUOTED_TEXTS, QUOTED_WORDS = 2, 4  # per group and per text: the data's terms allow no sentences


@dataclass(frozen=True)
class Trained(GridSearch):
    """Keeps the best run on validation, and the token vectors of some `sentences`."""

    sentences: tuple[str, ...] = ()

    def run(self, trial: Trial) -> Outcome:
        parts, configs = trial.parts, self.configs()
        models = self.fit(trial, self.training_texts(trial), [(config, 0) for config in configs])
        validation_logits = self.logits(trial, models, parts.validation)
        best = trial.select(parts.validation, validation_logits, self.thresholds)
        model = models[best.place]
        logits = self.logits(trial, [model], parts.test)
        decisions = decide(logits, best.threshold)

        weights = dict(model.state_dict())
        encoded = trial.encoder.encode(self.sentences)
        details: dict[str, object] = {"sentences": {x.text: x.offsets.tolist() for x in encoded}}
        weights |= {f"sentence:{tokens.text}": torch.tensor(tokens.vectors) for tokens in encoded}
        if trial.benchmark.relevant_lines and isinstance(model, Parcus):
            is_wrong = decisions[0] != labels_of(parts.test)
            details["groups"] = self._groups(trial, model, is_wrong.tolist())
        return Outcome(
            score=trial.score(parts.test, decisions[0]),
            validation=best.score,
            chosen=configs[best.place] | {"threshold": best.threshold},
            details=details,
            logits=logits,
            decisions=decisions,
            weights=weights,
        )

    def _groups(self, trial: Trial, model: Parcus, is_wrong: list[bool]) -> list[dict[str, object]]:
        """Which test texts each group has, and the strongest votes in its first errors."""
        test = trial.parts.test
        records: list[dict[str, object]] = []
        for name, is_member in text_groups(test).items():
            errors = [row for row, wrong in enumerate(is_wrong) if wrong and is_member[row]]
            # Neighbouring rows are often one text with other pairs of names.
            spaced = errors[:: max(1, len(errors) // QUOTED_TEXTS)][:QUOTED_TEXTS]
            votes = [{"row": row, "votes": _top_votes(trial, model, test[row])} for row in spaced]
            records.append({"name": name, "members": pack_decisions(is_member), "errors": votes})
        return records


@torch.no_grad()
def _top_votes(trial: Trial, model: Parcus, example: Example) -> dict[str, float]:
    """The wordpieces with the largest total vote for the last class, before the sentence mask."""
    text = trial.texts([example])
    logits = model.token_logits(text.vectors)
    ids, positions = text.ids.unique(return_inverse=True)
    votes = torch.zeros(len(ids)).index_add(0, positions, logits[:, -1] - logits[:, 0])
    top = votes.topk(min(QUOTED_WORDS, len(ids)))
    words = map(trial.encoder.tokenizer.id_to_token, ids[top.indices].tolist())
    return {word: round(vote, 2) for word, vote in zip(words, top.values.tolist(), strict=True)}
