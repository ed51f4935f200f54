"""`decide` mode: blind evidence, a sealed vote that code counts, and one verdict."""
