"""The papers that the reports cite."""

FCP = (
    "“Forward Composition Propagation for Explainable Neural Reasoning” by Grau, Nápoles, Bello, "
    "Salgueiro and Jastrzebska"
)
CVT = (
    "“A copula-based visualization technique for a neural network” by Kubo, Komori, Okuyama and "
    "Tokieda"
)
