"""Score taggers on stories that they were not fitted on: given segments by accuracy, whole tales by F1."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pgm_narr import evaluation
from pgm_narr.core.errors import InputError
from pgm_narr.core.estimator import clone
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.scoring.results import Evaluation, SpanEvaluation
from pgm_narr.tagging.story import Story, whole_tales

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph

Ask = Callable[[Any, list[Story]], Sequence[Any]]  # a fitted tagger's answer for each story


def evaluate(
    tagger: Any, stories: Iterable[Story], folds: int | None = None, jobs: int = 1, scheduler: str | None = None
) -> Evaluation:
    """Cross-validate: each story's segments are labelled by a copy of the tagger that was fitted without it."""
    return evaluate_many({"": tagger}, stories, folds, jobs, scheduler)[""]


def evaluate_spans(
    tagger: Any, stories: Iterable[Story], folds: int | None = None, jobs: int = 1, scheduler: str | None = None
) -> SpanEvaluation:
    """Cross-validate: each tale's plain text is annotated by a copy of the tagger that was fitted without it."""
    scored, found = held_out(spans_of, {"": tagger}, whole_tales(stories), folds, jobs, scheduler)
    return SpanEvaluation(scored, found[""])


def evaluate_many(
    taggers: Mapping[str, Any],
    stories: Iterable[Story],
    folds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> dict[str, Evaluation]:
    """Cross-validate several taggers on the same folds."""
    stories = list(stories)
    scored, predicted = held_out(labels_of, taggers, stories, folds, jobs, scheduler)
    return {name: Evaluation(scored, predicted[name], scheme_of(taggers[name], stories)) for name in taggers}


def evaluate_fitted(tagger: Any, stories: Iterable[Story]) -> Evaluation:
    """Score a fitted tagger as it is, on given segments that it was not trained on."""
    scored = scored_stories(tagger, stories)
    return Evaluation(scored, labels_of(tagger, scored), scheme_of(tagger, scored))


def evaluate_fitted_spans(tagger: Any, stories: Iterable[Story]) -> SpanEvaluation:
    """Score a fitted tagger as it is, on whole tales that it was not trained on."""
    scored = scored_stories(tagger, whole_tales(stories))
    return SpanEvaluation(scored, spans_of(tagger, scored))


def held_out_graphs(
    tagger: Any, stories: Sequence[Story], folds: int | None = None, jobs: int = 1, scheduler: str | None = None
) -> "tuple[list[Story], list[FactorGraph]]":
    """The scored stories, and each one's graph under a copy of the tagger that was fitted without it."""
    scored, graphs = held_out(graphs_of, {"": tagger}, stories, folds, jobs, scheduler)
    return scored, graphs[""]


def held_out(
    ask: Ask,
    taggers: Mapping[str, Any],
    stories: Sequence[Story],
    folds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    ask_first: Ask | None = None,
) -> tuple[list[Story], dict[str, list[Any]]]:
    """The scored stories, and what each tagger answers for each of them when it is fitted on the other folds.

    A dict in place of a tagger holds parameters to change in the first, a text tagger, whose encoder it then shares.
    """
    for tagger in taggers.values():
        scored_stories(tagger, stories)
    train_only = [index for index, story in enumerate(stories) if not _is_scored(story)]
    run = partial(_fit_and_ask, [ask_first or ask, *[ask] * (len(taggers) - 1)], list(taggers.values()))
    answers = evaluation.cross_apply(
        run, stories, evaluation.make_folds(len(stories), folds, train_only), jobs, scheduler
    )
    by_tagger = {name: [each[column] for each in answers.values()] for column, name in enumerate(taggers)}
    return [stories[index] for index in answers], by_tagger


def _fit_and_ask(asks: list[Ask], taggers: list[Any], train: list[Story], test: list[Story]) -> list[Any]:
    first, shared = taggers[0], None
    if any(isinstance(each, dict) for each in taggers):
        taggers, shared = [{}, *taggers[1:]], clone(first).set_params(using=["knn"]).fit(train).text_model_
    fitted = (
        clone(first).set_params(**each).with_text_model(shared) if isinstance(each, dict) else clone(each).fit(train)
        for each in taggers
    )
    return list(zip(*(ask(tagger, test) for ask, tagger in zip(asks, fitted, strict=True)), strict=True))


def labels_of(tagger: Any, stories: list[Story]) -> list[list[str]]:
    return tagger.predict(stories)


def spans_of(tagger: Any, stories: list[Story]) -> list[list[Any]]:
    return [list(tagger.annotate(story.text, one_tale=True)) for story in stories]


def graphs_of(tagger: Any, stories: list[Story]) -> "list[FactorGraph]":
    return list(map(tagger.compile, stories))


def _is_scored(story: Story) -> bool:
    return any(story.labels) and not story.train_only


def scored_stories(tagger: Any, stories: Iterable[Story]) -> list[Story]:
    """The stories that have a label and are not for training only. A tagger refuses those that it has learned."""
    scored = list(filter(_is_scored, stories))
    if not scored:
        raise InputError("no segment has a label to score against; a table gives them in a column named 'label'")
    if hasattr(tagger, "refuse_learned"):
        tagger.refuse_learned(scored)
    return scored


def scheme_of(tagger: Any, stories: Iterable[Story]) -> Scheme:
    return Scheme.of(getattr(tagger, "scheme_", None) or getattr(tagger, "scheme", None) or stories)
