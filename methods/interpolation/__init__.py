"""Neural analogues of phrase-table and language-model combination."""
