"""A fitted formula, with all that its results are worked out from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassfit.linear.summary import Summary
from glassfit.model.specification import Estimate, JointTest
from glassfit.numerics.arrays import Floats, Ints
from glassfit.regression.estimation.inference import Covariance, Influence
from glassfit.regression.estimation.irls import Fit, Observations
from glassfit.regression.formula.atoms import Factor
from glassfit.regression.formula.design import Block, Design
from glassfit.regression.options import RegressOptions
from glassfit.regression.response import Response
from glassfit.regression.sample import Sample
from glassfit.stats.likelihoods import (
    IteratedLikelihood,
    NegativeBinomialLikelihood,
    criteria,
    least_squares_statistics,
)

ALL_TERMS = "all terms"


@dataclass(frozen=True, eq=False)
class Analysis:
    """The fit has only the coefficients that are not aliased, at these `places` of the design."""

    options: RegressOptions
    sample: Sample
    response: Response
    design: Design
    places: Ints
    aliases: dict[int, list[int]]  # by place: the columns that make up each aliased one
    influence: Influence
    covariance: Covariance

    @property
    def data(self) -> Observations:
        return self.influence.data

    @property
    def fit(self) -> Fit:
        return self.influence.fit

    @cached_property
    def theta(self) -> Floats:
        """For every place: 0 where it is aliased."""
        theta = np.zeros(len(self.design.names))
        theta[self.places] = self.fit.theta
        return theta

    @cached_property
    def entangled(self) -> set[int]:
        """The places of the coefficients that cannot be read on their own."""
        tied = {place for j, others in self.aliases.items() for place in (j, *others)}
        return tied.union(self.places[self.fit.undetermined].tolist())

    def estimates(self, names: Iterable[str], values: Floats, stderr: Floats) -> list[Estimate]:
        df = self.covariance.df
        table = Summary(title="", names=tuple(names), estimates=values, stderr=stderr, df=df)
        figures = np.column_stack([values, stderr, table.p_values, table.lower, table.upper])  # type: ignore[list-item]
        return [Estimate(n, *row) for n, row in zip(table.names, figures.tolist(), strict=True)]

    @cached_property
    def coefficients(self) -> dict[int, Estimate]:
        """By place."""
        stderr = np.where(self.fit.undetermined, np.nan, self.covariance.stderr())
        found = self.estimates((self.design.names[j] for j in self.places), self.fit.theta, stderr)
        pairs = zip(self.places.tolist(), found, strict=True)
        return {place: estimate for place, estimate in pairs if place or self.design.intercept}

    def joint_tests(self) -> list[JointTest]:
        """A term is tested with its interactions, so that no reference level changes the answer."""
        blocks, tests = self.design.blocks, []
        for block in blocks:
            categorical = any(isinstance(atom, Factor) for atom in block.atoms)
            if (categorical or block.width > 1) and not self._holds_the_intercept(block):
                tests.append(self._test(block.label, block, *filter(block.is_within, blocks)))
        if self.design.intercept and len(blocks) > 1:
            tests.append(self._test(ALL_TERMS, *blocks))
        return [test for test in tests if test.df]

    def _holds_the_intercept(self, block: Block) -> bool:
        return not any(block.contrasted) and all(isinstance(a, Factor) for a in block.atoms)

    def _test(self, name: str, *blocks: Block) -> JointTest:
        wanted = np.concatenate([self.design.places[block] for block in blocks])
        tested = np.flatnonzero(np.isin(self.places, wanted))
        figures = np.nan, np.nan
        if len(tested) and not self.fit.undetermined[tested].any():
            figures = self.covariance.wald(self.fit.theta, tested)
        including = () if name == ALL_TERMS else tuple(block.label for block in blocks[1:])
        return JointTest(name, including, len(tested), *figures)

    def statistics(self) -> dict[str, float]:
        data, family, clusters = self.data, self.fit.family, self.sample.clusters
        figures: dict[str, float] = {"rows": len(data.y)}
        if "count" in self.sample.jobs:
            figures["observations"] = data.n
        if clusters is not None:
            figures["clusters"] = int(clusters.max()) + 1
        figures["df_residual"] = data.df
        if not isinstance(family, IteratedLikelihood):
            return figures | self._explained()
        figures["deviance"] = float(data.w @ family.deviance_at(data.y, self.fit.eta))
        if family.dispersed:
            figures["dispersion"] = self.influence.dispersion
        if isinstance(family, NegativeBinomialLikelihood):
            figures["theta"] = family.theta
        likelihood = family.log_likelihood(data.y, self.fit.eta, data.weights, data.counts)
        parameters = data.predictors.parameters + family.more_parameters
        return figures | criteria(likelihood, parameters, data.n)

    def _explained(self) -> dict[str, float]:
        data, centred = self.data, self.design.intercept
        y = data.y - data.offset
        tss = data.w @ (y - (np.average(y, weights=data.w) if centred else 0)) ** 2
        rss, log_weight = data.w @ self.fit.score**2, data.counts @ np.log(data.weights)
        parameters = data.predictors.parameters
        return least_squares_statistics(rss, tss, data.n, parameters, log_weight, centred)
