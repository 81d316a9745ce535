"""Fetch sites, keep their pages, and make a domain of them."""
