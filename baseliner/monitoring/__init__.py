"""From a batch to drift, estimates and alerts."""
