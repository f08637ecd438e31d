"""Accounts, backups, retention, deletion and the demo."""
