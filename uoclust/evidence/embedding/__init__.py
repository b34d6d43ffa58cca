"""The default method: a Dirichlet process over points, with its scale inferred from the input."""
