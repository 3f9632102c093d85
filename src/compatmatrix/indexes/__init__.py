"""Where packages come from: uv and its settings, logins, and the lists of releases."""
