"""A fitted formula, with all that its results are worked out from."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.linear.summary import Summary
from glassfit.model.specification import Estimate, JointTest
from glassfit.stats.clusters import BiasReduced
from glassfit.stats.covariance import NO_TEST, Covariance
from glassfit.stats.likelihoods import (
    IteratedLikelihood,
    NegativeBinomialLikelihood,
    criteria,
    least_squares_statistics,
)
from glassfit.workflows.regress.clustering import Errors
from glassfit.workflows.regress.estimation.inference import RowInfluence
from glassfit.workflows.regress.estimation.irls import GlmFit, Observations
from glassfit.workflows.regress.formula.atoms import Factor
from glassfit.workflows.regress.formula.design import FormulaDesign, TermColumns
from glassfit.workflows.regress.options import RegressOptions
from glassfit.workflows.regress.response import Response
from glassfit.workflows.regress.sample import EstimationSample

ALL_TERMS = "all terms"


@dataclass(frozen=True, eq=False)
class Analysis:
    """The fit has only the coefficients that are not aliased, at these `places` of the design."""

    options: RegressOptions
    sample: EstimationSample
    response: Response
    design: FormulaDesign
    places: Ints
    aliases: dict[int, list[int]]  # by place: the columns that make up each aliased one
    influence: RowInfluence
    errors: Errors
    _tests: dict[tuple[TermColumns, ...], JointTest] = field(default_factory=dict)

    @property
    def covariance(self) -> Covariance:
        return self.errors.covariance

    @property
    def data(self) -> Observations:
        return self.influence.data

    @property
    def fit(self) -> GlmFit:
        return self.influence.fit

    @cached_property
    def theta(self) -> Floats:
        """The coefficient of every column of the design, which is 0 where it is aliased."""
        theta = np.zeros(len(self.design.names))
        theta[self.places] = self.fit.theta
        return theta

    @cached_property
    def entangled(self) -> set[int]:
        """The places of the coefficients that cannot be read on their own."""
        tied = {place for j, others in self.aliases.items() for place in (j, *others)}
        return tied.union(self.places[self.fit.undetermined].tolist())

    @cached_property
    def constant(self) -> Floats | None:
        """The coefficients that give 1 in every row, if there are any.

        A formula may have no intercept and yet span one, as all the levels of a category do.
        """
        if self.design.intercept:
            return np.eye(1, len(self.places)).ravel()
        return self.influence.constant

    def estimate(self, name: str, value: float, stderr: float, gradient: Floats) -> Estimate:
        """Return it with its test and interval. `gradient` is its own by the coefficients."""
        covariance, clusters, own = self.covariance, self.sample.clusters, None
        if isinstance(covariance, BiasReduced) and np.isfinite(stderr) and gradient.any():
            assert clusters is not None
            unseen = self.influence.unseen_variance(gradient, clusters)
            own = covariance.df_of(gradient[None], unseen)
        df = covariance.df if own is None else own
        row = Summary(
            title="", names=(name,), estimates=np.array([value]), stderr=np.array([stderr]), df=df
        )
        p_value, lower, upper = np.ravel([row.p_values, row.lower, row.upper]).tolist()
        return Estimate(name, value, stderr, p_value, lower, upper, own)

    @cached_property
    def coefficients(self) -> dict[int, Estimate]:
        """The estimates, keyed by their positions in the design."""
        stderr = np.where(self.fit.undetermined, np.nan, self.covariance.measured_stderr())
        names, theta = tuple(self.design.names[j] for j in self.places.tolist()), self.fit.theta
        table = Summary(
            title="", names=names, estimates=theta, stderr=stderr, df=self.covariance.df
        )
        figures = np.array([theta, stderr, table.p_values, table.lower, table.upper]).T.tolist()
        found = [Estimate(name, *row) for name, row in zip(names, figures, strict=True)]
        if isinstance(self.covariance, BiasReduced):
            for j in np.flatnonzero(np.isfinite(stderr)).tolist():
                value, error = figures[j][:2]
                found[j] = self.estimate(names[j], value, error, np.eye(1, len(theta), j)[0])
        pairs = zip(self.places.tolist(), found, strict=True)
        return {place: estimate for place, estimate in pairs if place or self.design.intercept}

    @cached_property
    def unmeasured(self) -> list[int]:
        """The places of the finite estimates whose error the residuals cannot tell."""
        return [int(j) for j in self.places[~self.covariance.measures() & ~self.fit.undetermined]]

    def joint_tests(self) -> list[JointTest]:
        """A term is tested with its interactions, so that no reference level changes the answer.

        So is a column with several terms, such as x and x², so that its origin changes nothing.
        """
        blocks, groups = self.design.blocks, []
        for block in blocks:
            if block.width > 1 or any(isinstance(atom, Factor) for atom in block.atoms):
                groups.append((block, *filter(block.is_within, blocks)))
        groups += [tuple(readers) for readers in self.design.readers.values() if len(readers) > 1]
        tests = [self.test(*group) for group in dict.fromkeys(groups)]
        if self.constant is not None and len(blocks) > 1:
            tests.append(replace(self.test(*blocks), term=ALL_TERMS, including=()))
        return [test for test in tests if test.df]

    def test(self, *blocks: TermColumns) -> JointTest:
        """Test that these terms have no effect, beyond standing in for an intercept."""
        if blocks not in self._tests:
            wanted = np.concatenate([self.design.places[block] for block in blocks])
            tested = np.isin(self.places, wanted)
            constant, found = self.constant, NO_TEST
            # If they stand in for an intercept, they have no effect where they give a constant.
            spanned = None if constant is None or constant[~tested].any() else constant
            df = int(tested.sum()) - (spanned is not None)
            if df and not self.fit.undetermined[tested].any():
                if spanned is None:
                    found = self.covariance.wald_of(self.fit.theta, tested)
                else:
                    found = self.covariance.wald_beyond(self.fit.theta, tested, spanned)
            first, *others = (block.label for block in blocks)
            self._tests[blocks] = JointTest(
                first, tuple(others), df, found.statistic, found.p_value, found.df
            )
        return self._tests[blocks]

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
        parameters = data.parameters + family.more_parameters
        return figures | criteria(likelihood, parameters, data.n)

    def _explained(self) -> dict[str, float]:
        """R² is measured from the mean, unless the terms cannot give a constant: then from 0."""
        data, centred = self.data, self.constant is not None
        y = data.y - data.offset
        tss = float(data.w @ (y - (np.average(y, weights=data.w) if centred else 0)) ** 2)
        rss, log_weight = (
            float(data.w @ self.fit.score**2),
            float(data.counts @ np.log(data.weights)),
        )
        parameters = data.parameters
        return least_squares_statistics(rss, tss, data.n, parameters, log_weight, centred)
