"""Matching two whole sets: several starts on a summary, ranked by evidence, then refined.

One EM run finds the nearest optimum, which is the wrong one after a large turn, among many
outliers, or where half the shape is missing. Runs on a hundred points are cheap enough to try each
of those explanations.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any

import numpy as np

from crossface.geometry.affine import about, apply, cells, rotation
from crossface.registration.frgls.displacement import displaced
from crossface.registration.frgls.em import Fit, Model, solve
from crossface.registration.frgls.shape_context import matches

WIDTH = 1.5
_MODEL = Model(smoothness=2.0, tolerance=5e-4, iterations=50, learn_outliers=True, momentum=0.5)
_WHOLE = 400  # sets up to this size are searched as they are
_SUMMARY = 128
_SEARCH_RANK = 32  # the basis is ordered by importance, so a search can do with its first columns
# Evidence, in nats per point, that a turned start must gain. A symmetric shape then stays unturned.
_TURN_MARGIN = 0.1
_HOPELESS = 0.6  # and by which an unturned one is too far behind to be worth refining


def is_turned(pose: np.ndarray) -> bool:
    """Whether a pose turns the axes by more than about 30 degrees, whatever its stretch."""
    left, _, right = np.linalg.svd(pose[:, :-1])
    return bool(np.trace(left @ right) < len(pose) - 0.27)


@dataclass(frozen=True)
class Candidate:
    pose: np.ndarray  # affine, applied to the moving points before the bend
    fit: Fit

    @property
    def turned(self) -> bool:
        return is_turned(self.pose)

    @property
    def score(self) -> float:
        return self.fit.evidence - self.turned * (_TURN_MARGIN + 10 / len(self.fit.moved))


def search(
    moving: np.ndarray, fixed: np.ndarray, basis: np.ndarray, given: np.ndarray
) -> list[Candidate]:
    """The best unturned fit of two normalised sets and, if there is a better one, the best turned.

    `given` is the pose in which the user supplied them.
    """
    largest = max(len(moving), len(fixed))
    limit = largest if largest <= _WHOLE else _SUMMARY
    summary = _Problem.summary(moving, fixed, basis[:, :_SEARCH_RANK], limit)
    found: list[Candidate] = []
    for candidate in summary.candidates(given, found):
        found.append(candidate)
        if summary.is_exact(candidate.fit):
            break
    # A summary may be too coarse to tell a turn, so close rivals go on to finer ones.
    straight, turned = _best(c for c in found if not c.turned), [c for c in found if c.turned]
    while True:
        top = _best([straight, *turned]).score
        limit *= 4
        final = limit >= largest / 2
        problem = _Problem.summary(moving, fixed, basis, largest if final else limit)
        rivals = [c for c in turned if c.score >= top - 2 * _TURN_MARGIN]
        turned = [problem.refine(c) for c in _different(rivals, straight)]
        if turned and straight.score < top - _HOPELESS:
            straight, *turned = sorted(turned, key=lambda c: -c.score)
        else:
            straight = problem.refine(straight)
        if final:
            best = _best([straight, *turned])
            return [straight] if best is straight else [straight, best]


def _different(candidates: list[Candidate], known: Candidate) -> Iterator[Candidate]:
    """Without those whose bend undid their turn, and so ended where a better one did."""
    seen = [known]
    for candidate in sorted(candidates, key=lambda c: -c.score):
        better = (other for other in seen if other.score >= candidate.score)
        if all(np.abs(candidate.fit.moved - other.fit.moved).mean() > 0.1 for other in better):
            seen.append(candidate)
            yield candidate


def _best(candidates: Iterable[Candidate]) -> Candidate:
    return max(candidates, key=lambda candidate: candidate.score)


@dataclass(frozen=True)
class _Problem:
    moving: np.ndarray
    fixed: np.ndarray
    basis: np.ndarray
    model: Model

    @classmethod
    def summary(
        cls, moving: np.ndarray, fixed: np.ndarray, basis: np.ndarray, limit: int
    ) -> _Problem:
        """Means of equal cells, which keep a set's density better than a random sample does."""
        sources, rows = cell_means(limit, moving, basis)
        (targets,) = cell_means(limit, fixed)
        # Detail finer than a cell is lost, and fitting it would only chase the cells' borders.
        lost = np.mean(moving.var(0) - sources.var(0) + fixed.var(0) - targets.var(0))
        return cls(sources, targets, rows, replace(_MODEL, least_variance=max(2 * lost, 1e-9)))

    def candidates(self, given: np.ndarray, found: list[Candidate]) -> Iterator[Candidate]:
        """Fits from ever less likely starts. `found` holds those that were yielded so far."""
        same, ratio = np.eye(*given.shape), given[0, 0]
        yield self._run(same)
        yield self._guided(same)
        if self.model.least_variance < 1e-8:
            yield self._exclusive(same, variance=0.05)
        if 1 / 3 < ratio < 3 and abs(ratio - 1) > 0.1:
            # Perhaps they share a unit, and one is only a part of the other.
            yield self._exclusive(same * ratio, variance=0.1)
            yield self._guided(same * ratio)
            yield self._run(given, variance=0.01)
        brief = replace(self.model, iterations=8)
        turns = [self._run(turn @ same, brief, variance=0.15) for turn in self._turns()]
        for turn in sorted(turns, key=lambda c: -c.score)[: 2 + len(turns) // 7]:
            yield self._run(turn.pose, **_state(turn.fit))
        if self.model.least_variance < 1e-8 and len(self.fixed) != len(self.moving):
            yield from self._occluded(found)

    def _occluded(self, found: list[Candidate]) -> Iterator[Candidate]:
        """Starts that take the smaller set for one side of the larger, under any stretch."""
        brief = replace(self.model, exclusive=True, iterations=15)
        starts = [self._run(pose, brief, variance=0.04) for pose in self._sides()]
        for start in sorted(starts, key=lambda c: c.fit.variance)[:3]:
            yield self._exclusive(start.pose, **_state(start.fit))
            yield self._guided(start.pose, start.fit.coefficients)
        for _ in range(3):
            best = _best(found)
            yield self._guided(best.pose, best.fit.coefficients)
            yield self._exclusive(best.pose, coefficients=best.fit.coefficients, variance=0.02)
            if _best(found).score < best.score + 0.01:
                break

    def _sides(self) -> Iterator[np.ndarray]:
        """Poses that give a side of the larger set the smaller's mean and spread."""
        sets, dimensions = [self.moving, self.fixed], self.moving.shape[1]
        larger, count = int(len(self.fixed) > len(self.moving)), min(map(len, sets))
        for direction in filter(any, product((-1, 0, 1), repeat=dimensions)):
            parts = list(sets)
            parts[larger] = sets[larger][np.argsort(sets[larger] @ direction)[:count]]
            source, target = (np.cov(p.T) + 1e-3 * np.eye(dimensions) for p in parts)
            root = _root(source)
            stretch = np.linalg.solve(root, np.linalg.solve(root, _root(root @ target @ root)).T)
            for linear in (np.eye(dimensions) * np.sqrt(target.trace() / source.trace()), stretch):
                yield about(linear, *(part.mean(axis=0) for part in parts))

    def refine(self, candidate: Candidate) -> Candidate:
        state = _state(candidate.fit)
        missing = self.basis.shape[1] - len(state["coefficients"])
        state["coefficients"] = np.pad(state["coefficients"], ((0, missing), (0, 0)))
        model = replace(
            self.model, outlier_weight=candidate.fit.outlier_weight, tolerance=1e-4, momentum=0.8
        )
        return self._run(candidate.pose, replace(model, iterations=80), **state)

    def is_exact(self, fit: Fit) -> bool:
        """Whether nearly every point of the smaller set has a partner far closer than chance."""
        partners = (1 - fit.outlier_weight) * len(self.fixed)
        return fit.variance < 1e-5 and partners > 0.95 * min(len(self.moving), len(self.fixed)) > 30

    def _run(self, pose: np.ndarray, model: Model | None = None, **state: Any) -> Candidate:
        start = apply(pose, self.moving)
        return Candidate(pose, solve(start, self.fixed, self.basis, model or self.model, **state))

    def _exclusive(self, pose: np.ndarray, **state: Any) -> Candidate:
        fit = self._run(pose, replace(self.model, exclusive=True), **state).fit
        # Evidence is comparable only under one model.
        plain = replace(self.model, outlier_weight=fit.outlier_weight, iterations=0)
        return self._run(pose, plain, **_state(fit))

    def _guided(self, pose: np.ndarray, coefficients: np.ndarray | None = None) -> Candidate:
        """Shape-context matches as mixing weights, matched afresh as the shapes converge."""
        model = Model(smoothness=_MODEL.smoothness, iterations=6, match_confidence=0.9)
        start = apply(pose, self.moving)
        for _ in range(3):
            moved = start if coefficients is None else displaced(start, self.basis, coefficients)
            match = matches(moved, self.fixed)
            fit = self._run(pose, model, match=match, coefficients=coefficients).fit
            coefficients = fit.coefficients
        return self._exclusive(pose, **_state(fit))

    def _turns(self) -> list[np.ndarray]:
        """Even steps in the plane. In space, the 24 rotations that align the principal axes."""
        if self.moving.shape[1] == 2:
            return [rotation(degrees) for degrees in range(45, 360, 45)]
        source, target = (np.linalg.eigh(np.cov(p.T))[1] for p in (self.moving, self.fixed))
        target = target * np.linalg.det(source @ target)
        swaps = (
            np.diag(signs)[list(axes)]
            for axes in permutations(range(3))
            for signs in product((1, -1), repeat=3)
        )
        return [target @ swap @ source.T for swap in swaps if np.linalg.det(swap) > 0]


def _root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values) @ vectors.T


def _state(fit: Fit) -> dict[str, Any]:
    return {"coefficients": fit.coefficients, "variance": fit.variance}


def cell_means(limit: int, points: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    if len(points) <= limit:
        return [points, *others]
    order, starts = cells(points, limit)
    counts = np.diff(starts, append=len(points))[:, None]
    return [np.add.reduceat(rows[order], starts) / counts for rows in (points, *others)]
