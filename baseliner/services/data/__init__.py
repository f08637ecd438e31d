"""Projects, uploads, datasets and the schema."""
