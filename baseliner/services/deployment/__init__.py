"""Costs, promotions, scoring and exports."""
