"""Methods that adapt with in-domain monolingual text (Jin et al. 2020)."""
