"""Floors, controls, ceilings and the baselines that reviewers ask for."""
