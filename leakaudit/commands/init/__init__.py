"""A first leakaudit.yaml for a table: the likely roles, and the file that proposes them."""
