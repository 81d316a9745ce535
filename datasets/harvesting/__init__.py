"""Sites and documents to sentence pairs and monolingual text."""
