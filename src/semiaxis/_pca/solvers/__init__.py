"""The solvers. Each yields ever finer attempts, until the caller finds one resolved."""
