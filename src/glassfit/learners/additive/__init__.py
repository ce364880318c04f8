"""The additive model's learner: g(E y) = β₀ + Σ fⱼ(xⱼ) + Σ fⱼₖ(xⱼ, xₖ). Start at learner.py."""
