from undrawn_figures import no_figures  # noqa: F401
