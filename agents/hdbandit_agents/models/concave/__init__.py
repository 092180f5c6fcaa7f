"""A Gaussian process whose prior mean is concave: the model behind `Auto`'s search.

With u a setting's offset from the start, and S a diagonal matrix of the knobs' shares, a score is

    −curvature · uᵀSu  +  ⟨slopes, u⟩  +  matérn(u)  +  level(time)  +  noise.

The first two terms are a bowl with an unknown peak. The Matérn process, in the metric of S, is all
that a bowl misses, and the level is a random walk. A few inducing points stand for the Matérn
process, so the whole is a Bayesian linear regression on features.

| Module | Its job |
|---|---|
| `basis` | The hyperparameters, and the features that they give |
| `evidence` | Fits the hyperparameters by marginal likelihood |
| `posterior` | The weights of the features: predictions and draws |
| `surface` | Climbs one function of the posterior |
"""
