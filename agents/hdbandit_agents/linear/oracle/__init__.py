"""The optimistic action: the best one under the most favorable θ of a confidence ellipsoid."""
