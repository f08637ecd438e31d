"""From a typed table to cross-validated runs."""
