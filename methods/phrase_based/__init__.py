"""Table and language-model combination (Sánchez-Cartagena et al. 2017)."""
