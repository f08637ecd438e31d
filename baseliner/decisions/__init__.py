"""From scores and costs to a threshold."""
